"""Where a figure is drawn: on a new page of a given width, or on the caller's own axes."""

from collections.abc import Mapping, Sequence
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from driftrl.core.errors import InputError
from driftrl.report.style import AS_TYPED, Plot, folded

_SCREEN_WIDTH, _WIDEST_PRINT, _WIDEST_COLUMN = 9.0, 7.5, 5.0
_PRINT_POINTS, _SCREEN_POINTS = 9, 12
_CHARACTER_EMS = 0.48
# It matches the Times of most journals, and takes a third as long to embed as Matplotlib's default.
_TYPEFACE = ["STIXGeneral", "DejaVu Sans"]


class Canvas:
    """The caller's axes keep the caller's font sizes, and get the legend inside them."""

    def __init__(self, ax: Axes | Sequence[Axes] | None, width: float | None, mathtext: bool):
        if ax is not None and width is not None:
            raise InputError("give ax or width, not both: your axes already have a size")
        if width is not None and not (isinstance(width, Real) and 2 <= width <= 50):
            raise InputError(f"width must be in inches, from 2 to 50, not {width!r}")
        self._given = None if ax is None else list(np.ravel(np.array(ax, object)))
        if not all(isinstance(each, Axes) for each in self._given or ()):
            raise InputError(f"ax must be Matplotlib axes, or a list of them, not {ax!r:.60}")
        if self._given:
            width = self._given[0].bbox.width / self._given[0].figure.dpi
        self.width, self._mathtext = width or _SCREEN_WIDTH, mathtext
        self.is_narrow = self.width <= _WIDEST_COLUMN
        self._points = _PRINT_POINTS if self.width <= _WIDEST_PRINT else _SCREEN_POINTS
        self.text: dict[str, Any] = AS_TYPED | {"parse_math": mathtext}
        if not self._given:
            self.text.update(fontsize=self._points, fontfamily=_TYPEFACE, math_fontfamily="stix")
        self.marker_size = 3.5 if self.is_narrow else 5.0
        self.line_width = 1.1 if self.width <= _WIDEST_PRINT else 1.5
        self.axes: list[Axes] = []

    @property
    def figure(self) -> Figure:
        return self.axes[0].figure.figure

    def grid(self, count: int) -> int:
        """Make room for panels side by side. Returns the number of columns."""
        columns = 1 if self.is_narrow else min(count, 3)
        height = 0.66 * self.width if self.is_narrow else 0.45 * self.width / columns**0.4
        self._panels(count, [height] * ceil(count / columns), columns)
        return columns

    def stack(self, shares: Sequence[float]) -> None:
        """Make room for panels above each other, with one horizontal axis."""
        self._panels(len(shares), [0.1 * self._points * share for share in shares], 1)
        for axes in self.axes[:-1]:
            axes.tick_params(labelbottom=False)

    def _panels(self, count: int, heights: Sequence[float], columns: int) -> None:
        if self._given is not None:
            if len(self._given) != count:
                raise InputError(
                    f"this figure has {count} panels, so ax must list {count} axes, "
                    f"not {len(self._given)}"
                )
            self.axes = self._given
            return
        figure = Plot(self.width, sum(heights))
        places = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        self.axes = [figure.add_subplot(places[number]) for number in range(count)]
        for axes in self.axes:
            self.style_ticks(axes)

    def style_ticks(self, axes: Axes) -> None:
        if not self._given:
            axes.tick_params(labelsize=self._points, labelfontfamily=_TYPEFACE)
            axes.locator_params(nbins=5)

    def label(self, text: str, room: int) -> str:
        """A user's words, folded at `room` characters. A formula is never broken."""
        if not (self._mathtext and "$" in text):
            return folded(text, room)
        try:
            MathTextParser("path").parse(text)
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"the label {text!r} is not valid mathtext: {cause}") from None
        return text

    def characters(self, inches: float) -> int:
        return int(inches * 72 / (_CHARACTER_EMS * self._points))

    def legend(self, entries: Mapping[str, Artist], note: str = "") -> None:
        """Below the panels, where it costs a column no width."""
        handle = 6  # characters
        room = max(12, self.characters(self.width) - handle)
        labels = [self.label(label, room) for label in entries]
        look: dict[str, Any] = {
            "frameon": False,
            "handlelength": 2.2,
            "columnspacing": 1.2,
            "title": note or None,
        }
        if self._given:
            legend = self.axes[0].legend(entries.values(), labels, **look)
        else:
            longest = max(len(line) for label in labels for line in label.splitlines() or [""])
            columns = max(1, min(len(labels), (room + handle) // (longest + handle)))
            legend = self.figure.legend(
                entries.values(),
                labels,
                loc="outside lower center",
                ncols=columns,
                borderpad=0,
                labelspacing=0.3,
                fontsize=self._points,
                **look,
            )
            lines = ceil(sum(label.count("\n") + 1 for label in labels) / columns) + bool(note)
            self.figure.set_figheight(self.figure.get_figheight() + lines * self._points / 50)
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(**self.text)
