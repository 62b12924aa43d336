"""Draw a report's figures, as PNG."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ncf.reporting.document import text

MARKERS = "osD^vP*X"
DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 1, "alpha": 0.7}
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is not a formula
    "text.usetex": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Line(NamedTuple):
    """Values by x. A value at None holds for every x."""

    ours: dict[Any, float]
    published: dict[Any, float]


@contextmanager
def _drawing(width: float, height: float, png: BytesIO) -> Iterator[Figure]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(png, format="png", dpi=110)


def dots(rows: list[tuple[str, list[float]]], measure: str) -> bytes:
    """A row for each label: its values as small dots, and their mean as a large one."""
    labels = [fill(text(label), 60, max_lines=4) for label, _ in rows]
    lines = max(label.count("\n") for label in labels)
    with _drawing(9, 0.9 + len(rows) * (0.3 + 0.15 * lines), png := BytesIO()) as figure:
        axes = figure.subplots()
        for place, (_, values) in enumerate(rows):
            axes.plot(values, [place] * len(values), ".-", color="C0", alpha=0.45)
            axes.plot(np.mean(values), place, "o", color="C0")
        axes.set_yticks(range(len(rows)), labels, fontsize=9)
        axes.set(xlabel=measure, ylim=(len(rows) - 0.5, -0.5))
    return png.getvalue()


def lines(panels: dict[str, dict[str, Line]], x_label: str, ticks: list[Any] | None = None) -> bytes:
    """A panel for each measure, with a line for each name. `ticks` are spaced evenly, as in the paper."""
    with _drawing(max(9, 3.6 * len(panels)), 4.2, png := BytesIO()) as figure:
        legend = {}
        for place, (measure, named) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), place, xlabel=text(x_label), title=measure)
            for index, (name, line) in enumerate(named.items()):
                colour, marker = f"C{index}", MARKERS[index % len(MARKERS)]
                solid: dict[str, Any] = {"marker": marker, "markersize": 5 if ticks else 3}
                for points, style in ((line.published, DASHED), (line.ours, solid)):
                    if None in points:
                        legend[name] = axes.axhline(points[None], color=colour, markevery=[], **style)
                    elif points:
                        xs = [x for x in ticks or points if x in points]
                        places = [ticks.index(x) for x in xs] if ticks else xs
                        (legend[name],) = axes.plot(places, [points[x] for x in xs], color=colour, **style)
            if ticks:
                axes.set_xticks(range(len(ticks)), list(map(text, ticks)))
            else:
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if any(line.published for named in panels.values() for line in named.values()):
            legend["published"] = Line2D([], [], color="black", **DASHED)
        names = [fill(text(name), 30, max_lines=3) for name in legend]
        figure.legend(legend.values(), names, loc="outside right upper", frameon=False)
    return png.getvalue()
