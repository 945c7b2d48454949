"""Writes a grid's tables and plot into a Markdown page, and leaves the rest of the page alone."""

from pathlib import Path

from groundedbert.experiments.grid import Grid, Results
from groundedbert.experiments.plot import plot
from groundedbert.experiments.report import outcomes, tables


def write_page(grid: Grid, results: Results, page: Path) -> None:
    """Between the two comments that name the grid, or at the end if the page lacks them."""
    name, content = results.folder.name, tables(grid, results)
    page.parent.mkdir(parents=True, exist_ok=True)
    if found := outcomes(grid, results):
        plot(found, page.with_name(f"{name}.png"))
        content += f"\n\n![Each run's score as a dot, with a bar at the mean]({name}.png)"
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    before, _, rest = text.rpartition(opening)
    if not (opening in text and closing in rest):
        before, rest = text and f"{text}\n", f"{closing}\n"
    page.write_text(f"{before}{opening}\n{content}\n{closing}{rest.partition(closing)[2]}", encoding="utf-8")
