"""The critical-difference diagram."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from benchmark._analysis.numbers import printed
from benchmark._analysis.statistics import cliques
from benchmark._report.figures import style

Ranked = tuple[str, float]  # A title and a mean rank.


def draw_ranks(
    rows: Sequence[Ranked], difference: float, width: float = style.COLUMN, ours: str = ""
) -> Figure:
    """One line for each method under a shared axis of ranks, which stays legible with twenty methods."""
    rows = sorted(rows, key=lambda row: row[1])
    count, ranks = len(rows), [rank for _, rank in rows]
    labels = [f"{style.short(title, 24)} ({printed(rank)})" for title, rank in rows]
    bars = cliques(ranks, difference)
    top, bottom = -1.2 - 0.45 * len(bars), count - 0.4
    height, left = 0.135 * (bottom - top), min(1.95, 0.15 + 0.064 * max(map(len, labels)))
    figure = Figure(figsize=(width, height + 0.45))
    axes = figure.add_axes(
        (left / width, 0.05 / (height + 0.45), 0.97 - left / width, height / (height + 0.45))
    )
    for i, rank in enumerate(ranks):
        axes.plot((0.5, rank, rank), (i, i, top), color="black", linewidth=0.6)
        axes.plot(rank, i, markersize=4, color="black", marker="o")
    for level, (first, last) in enumerate(bars):
        y = top + 0.55 + 0.45 * level
        axes.plot((ranks[first], ranks[last]), (y, y), color="black", linewidth=2.2, solid_capstyle="round")
    axes.set_yticks(range(count), labels)
    for label, (title, _) in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_fontweight("bold" if title == ours else "normal")
    axes.set_xticks(range(1, count + 1, 1 + count // 11))
    axes.set(xlim=(0.5, count + 0.3), ylim=(bottom, top), xlabel=f"Mean rank (CD = {difference:.2f})")
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.tick_params("y", length=0)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure
