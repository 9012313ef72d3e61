"""HTML from the package's templates, which escape all text that they are given."""

from functools import cache
from typing import Any


@cache
def macros_of(template: str) -> Any:
    """A template's macros, as functions. What one returns, another takes as HTML."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("driftrl"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).module
