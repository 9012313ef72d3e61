"""The look that all figures share. Matplotlib is slow to import, so import this module lazily."""

import io
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, StrMethodFormatter

# Okabe and Ito's colours for colour-blind readers, less the yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^vPX<>"
_LONGEST_LABEL = 4  # lines
_LEGEND_WIDTH = 32
_LEAST_TERSE = 10_000
MOST_LINES = 14
# Users' labels are never mathematics, whatever their Matplotlib settings say.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Publishers refuse the default Type 3 fonts.
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)

    def settle(self) -> None:
        """Fix the layout, which each save would otherwise work out again with a trial drawing."""
        if engine := self.get_layout_engine():
            engine.execute(self)
        with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            self.set_layout_engine(None)

    def rendered(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        # With no date in it, a figure that has not changed is the same file.
        undated = {"metadata": {"CreationDate": None}}
        options = undated if kind == "pdf" else {"pil_kwargs": {"compress_level": 3}}
        dots_per_inch = max(120, 900 // self.get_figwidth())
        self.savefig(buffer, format=kind, dpi=dots_per_inch, **options)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.rendered("png")

    def add_legend(self, entries: Mapping[str, Artist]) -> None:
        labels = [folded(label, _LEGEND_WIDTH) for label in entries]
        legend = self.legend(
            entries.values(), labels, loc="outside right center", frameon=False, handlelength=4
        )
        for text in legend.get_texts():
            text.set(**AS_TYPED)
        needed = 0.5 + sum(0.28 + 0.17 * label.count("\n") for label in labels)
        self.set_figheight(max(self.get_figheight(), needed))


def line_style(number: int) -> dict[str, Any]:
    """No two of the first 63 share both colour and marker, so colour is never the only cue."""
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 5,
    }


def tidy(axes: Axes, is_terse: bool = False, sides: str = "xy") -> None:
    for side in sides:
        axis = getattr(axes, f"{side}axis")
        is_long = is_terse and max(map(abs, axis.get_data_interval())) >= _LEAST_TERSE
        axis.set_major_formatter(
            FuncFormatter(terse) if is_long else StrMethodFormatter("{x:,.10g}")
        )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)


def terse(value: float, _: object = None) -> str:
    """Such as 25k, for a narrow column."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.10g}{suffix}"
    return f"{value:z.10g}"


def folded(label: str, width: int) -> str:
    """Lines break between a specification's parameters where they can."""
    return textwrap.fill(re.sub(r",(?=[^\d\s])", ", ", label), width, max_lines=_LONGEST_LABEL)
