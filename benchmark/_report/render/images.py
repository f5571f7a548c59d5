"""Figures as PDF and PNG, in one style."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_DOTS_PER_INCH = 200
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "text.usetex": False,
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{
        f"{axis}tick.major.{key}": size
        for axis in "xy"
        for key, size in (("size", 2.5), ("pad", 2), ("width", 0.6))
    },
}


@dataclass(frozen=True)
class Image:
    png: bytes
    pdf: bytes
    inches: float  # Its width.


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def rendered(draw: Callable[[], Figure]) -> Image:
    """The same results give the same bytes, whatever the user's own Matplotlib settings."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with _styled():
        figure = draw()
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Image(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


def as_figure(draw: Callable[[], Figure]) -> Figure:
    with _styled():
        figure = draw()
        figure.draw_without_rendering()  # Ticks are made on first use, and take the style of that moment.
    return figure
