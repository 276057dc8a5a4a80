"""The look of the pictures, and the few kinds that several reports share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.words import printable

# Okabe and Ito's colours, which most kinds of colour blindness tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
GREY = "#b4bab6"
STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.usetex": False,
    "text.parse_math": True,
}
MOST_POINTS = 400
# Beyond so many marks, a picture is smaller as pixels.
MOST_SHAPES = 1000


def label(name: Any) -> str:
    """A user's text, shortened, and never read as mathematics."""
    text = printable(str(name)).replace("\n", " ")
    return (text if len(text) <= 28 else f"{text[:27]}\u2026").replace("$", r"\$")


def spaced(count: int, most: int = MOST_POINTS) -> NDArray[np.int64]:
    """Evenly spaced places, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.int64))


def legend(axes: Any, marks: Sequence[Any], names: Sequence[Any], **where: Any) -> None:
    axes.legend(marks, list(map(label, names)), **where)


def bars(axes: Any, names: Sequence[Any], values: Any, unit: str, most: int = 12) -> None:
    """The largest values by name, the largest on top."""
    sizes: Floats = np.abs(np.asarray(values, dtype=np.float64))
    sizes = sizes * (sizes > 1e-12 * sizes.max(initial=0))
    order = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))].tolist()
    drawn = axes.barh(range(len(order)), [values[place] for place in order], color=COLOURS[0], height=0.7)
    axes.bar_label(drawn, fmt=lambda value: f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}", padding=3)
    axes.set_yticks(range(len(order)), [label(names[place]) for place in order])
    axes.set_ylim(max(len(order), 4) - 0.4, -0.6)
    axes.margins(x=0.15)
    more = np.count_nonzero(sizes) - len(order)
    axes.set_xlabel(unit + f" ({more:,} smaller ones are not shown)" * bool(more))


def histogram(axes: Any, values: Any, unit: str, **options: Any) -> None:
    finite = np.asarray(values)[np.isfinite(values)]
    options.setdefault(
        "range", (finite.min(), finite.max() + 1e-9 * (1 + abs(finite.max()))) if len(finite) else (0, 1)
    )
    axes.stairs(*np.histogram(finite, bins=50, range=options["range"]), fill=True)
    axes.set(xlabel=unit, ylabel="rows", yscale=options.get("yscale", "linear") if len(finite) else "linear")
