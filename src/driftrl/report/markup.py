"""Pieces of the page. Each takes plain text and escapes it, other than what is named `html`."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

from driftrl.evaluation.summary import html_table
from driftrl.report.tables import Table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f23; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h1, h2, h3, p, li, summary, figcaption { overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; line-height: 1.25; }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 2px solid #d0d7de; font-size: 1.3rem; }
a { color: #005a8e; }
figure { margin: 1.25rem 0; overflow-x: auto; }
figcaption, .aside { color: #555; font-size: .875rem; }
img { max-width: 100%; max-height: 90vh; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #e1e4e8; }
th { border-bottom: 2px solid #8c959f; vertical-align: bottom; overflow-wrap: anywhere; }
td { white-space: nowrap; }
tr > :first-child, .prose td, .prose th { text-align: left; white-space: normal; }
tr > :first-child { min-width: 10rem; overflow-wrap: anywhere; }
details { border-bottom: 1px solid #e1e4e8; padding: .3rem 0; }
summary { cursor: pointer; }
.warning { background: #fff6e0; border-left: 4px solid #e69f00; padding: .5rem .5rem .5rem 2rem; }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def document(title: str, html: Iterable[str]) -> str:
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<link rel="icon" href="data:,">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, *html, "</html>\n"])


def contents(titles: list[str]) -> str:
    items = (
        f'<li><a href="#experiment-{number}">{escape(title)}</a></li>'
        for number, title in enumerate(titles, 1)
    )
    return f"<nav><ol>{''.join(items)}</ol></nav>"


def heading(number: int, title: str) -> str:
    return f'<h2 id="experiment-{number}">{escape(title)}</h2>'


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def bullets(texts: Iterable[str], kind: str) -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return items and f'<ul class="{kind}">{items}</ul>'


def details(summary: str, html: Iterable[str], is_open: bool) -> str:
    inside = "\n".join(html)
    return f"<details{' open' * is_open}><summary>{escape(summary)}</summary>\n{inside}</details>"


def table(content: Table) -> str:
    caption = f"<figcaption>{escape(content.caption)}</figcaption>"
    kind = ' class="prose"' * content.is_prose
    return f"<figure{kind}>{caption}{html_table(content.rows, content.bold)}</figure>"


def image(png: bytes, title: str, files: list[str]) -> str:
    source = f"data:image/png;base64,{b64encode(png).decode()}"
    caption = escape(f"{title}. Saved as {' and '.join(files)}.")
    return (
        f'<figure><img alt="{escape(title)}" src="{source}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )
