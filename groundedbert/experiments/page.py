"""Writes a grid's tables and plot into a Markdown page, and leaves the rest of the page alone."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from groundedbert.experiments.grid import Grid, Results
from groundedbert.experiments.markdown import write_section
from groundedbert.experiments.report import Outcome, outcomes, tables, title


def write_page(grid: Grid, results: Results, page: Path) -> None:
    name, content = results.folder.name, tables(grid, results)
    page.parent.mkdir(parents=True, exist_ok=True)
    if found := outcomes(grid, results):
        _plot(found, page.with_name(f"{name}.png"))
        content += f"\n\n![Each run's score as a dot, with a bar at the mean]({name}.png)"
    write_section(page, name, content)


def _plot(found: Sequence[Outcome], file: Path) -> None:
    """Each run's score as a dot, with a panel for each task on which variants are compared."""
    tasks = {outcome.task: [each for each in found if each.task == outcome.task] for outcome in found}
    panels = {task: rows for task, rows in tasks.items() if len(rows) > 1} or tasks
    heights = [len(rows) for rows in panels.values()]
    figure = Figure((7, 0.27 * sum(heights) + 0.65 * len(heights)), dpi=110, layout="constrained")
    column = figure.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    # One scale for all, so that a small difference looks small.
    span = 2 + max(max(values) - min(values) for values in map(_values, panels.values()))
    for axes, (name, rows) in zip(column, panels.items(), strict=True):
        for place, outcome in enumerate(rows):
            colour = "tab:blue" if outcome.variant.dim and not outcome.variant.control else "dimgray"
            axes.plot(outcome.values, [place] * len(outcome.values), "o", color=colour, alpha=0.7)
            if len(outcome.values) > 1:
                axes.plot(outcome.mean, place, "|", color=colour, markersize=16)
        middle = (max(_values(rows)) + min(_values(rows))) / 2
        axes.set_title(f"{title(name)} × 100", loc="left", fontsize=10)
        axes.set_yticks(range(len(rows)), [outcome.variant.title for outcome in rows])
        axes.set(xlim=(middle - span / 2, middle + span / 2), ylim=(len(rows) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file)


def _values(rows: Sequence[Outcome]) -> list[float]:
    return [value for outcome in rows for value in outcome.values]
