"""Writes a grid's tables and plot into a Markdown page, and leaves the rest of the page alone."""

from pathlib import Path

from groundedbert.experiments.grid import Grid, Results
from groundedbert.experiments.markdown import write_section
from groundedbert.experiments.plot import plot
from groundedbert.experiments.report import outcomes, tables


def write_page(grid: Grid, results: Results, page: Path) -> None:
    name, content = results.folder.name, tables(grid, results)
    page.parent.mkdir(parents=True, exist_ok=True)
    if found := outcomes(grid, results):
        plot(found, page.with_name(f"{name}.png"))
        content += f"\n\n![Each run's score as a dot, with a bar at the mean]({name}.png)"
    write_section(page, name, content)
