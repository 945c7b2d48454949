"""Tables, and their place in a page."""

from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]) if lines else ""


def write_section(page: Path, name: str, content: str) -> None:
    """Between the two comments with that name, or at the end if the page lacks them. The rest is left alone."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    before, _, rest = text.rpartition(opening)
    if not (opening in text and closing in rest):
        before, rest = text and f"{text}\n", f"{closing}\n"
    page.write_text(f"{before}{opening}\n{content}\n{closing}{rest.partition(closing)[2]}", encoding="utf-8")
