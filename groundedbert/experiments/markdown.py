"""Writing tables into a Markdown page."""

from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, or an empty text if there are no rows."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]) if lines else ""


def write_section(page: Path, name: str, content: str) -> None:
    """Puts `content` between the page's two HTML comments with that name, or at its end if it lacks them."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    before, _, rest = text.rpartition(opening)
    if not (opening in text and closing in rest):
        before, rest = text and f"{text}\n", f"{closing}\n"
    page.write_text(f"{before}{opening}\n{content}\n{closing}{rest.partition(closing)[2]}", encoding="utf-8")
