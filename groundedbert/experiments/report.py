"""A grid's finished cells, as Markdown tables."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from scipy.stats import ttest_ind

from groundedbert.experiments.grid import Grid, Results, Variant
from groundedbert.experiments.markdown import table
from groundedbert.tasks.builtin import ALL_TASKS

_TITLES = {"cola": "CoLA", "mnli": "MNLI", "mcc": "MCC", "f1": "F1", "pearson": "Pearson"}


@dataclass(frozen=True)
class Outcome:
    """One variant on one task."""

    task: str
    variant: Variant
    values: tuple[float, ...]
    """The task's metric × 100, for each finished seed."""
    examples: int
    note: str

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    def __str__(self) -> str:
        if len(self.values) == 1:
            return f"{self.mean:.1f}, one run"
        return f"{self.mean:.1f} ± {statistics.stdev(self.values):.1f} ({', '.join(f'{v:.1f}' for v in self.values)})"


def title(name: str) -> str:
    task = ALL_TASKS[name]
    return f"{_TITLES.get(name, task.title)}, {_TITLES.get(task.metric, task.metric)}"


def outcomes(grid: Grid, results: Results) -> list[Outcome]:
    finished = defaultdict(list)
    for cell in grid.cells:
        if scores := results.get(cell.name, grid.settings(cell)):
            finished[cell.run.task, cell.variant, int(scores["examples"]), cell.run.note].append(scores)
    return [
        Outcome(task, grid.variants[variant], tuple(100 * run[ALL_TASKS[task].metric] for run in runs), count, note)
        for (task, variant, count, note), runs in finished.items()
    ]


def tables(grid: Grid, results: Results) -> str:
    found, rows = outcomes(grid, results), []
    for name in dict.fromkeys(outcome.task for outcome in found):
        of_task = [outcome for outcome in found if outcome.task == name]
        plain = next((outcome for outcome in of_task if not outcome.variant.dim), None)
        for outcome in of_task:
            data = f"{outcome.examples:,}" + (f"; {outcome.note}" if outcome.note else "")
            heading = (title(name), data) if outcome is of_task[0] else ("", "")
            rows.append((heading[0], outcome.variant.title, outcome, _gain(outcome, plain), heading[1]))
    parts = [table(("Task", "Variant", "Score × 100", "Against plain", "Examples scored"), rows)]
    parts += _photo_tables(grid, results)
    if waiting := [cell.name for cell in grid.cells if not results.get(cell.name, grid.settings(cell))]:
        parts.append(f"Not run: {', '.join(waiting)}.")
    return "\n\n".join(filter(None, parts))


def _gain(outcome: Outcome, plain: Outcome | None) -> str:
    """The difference from the plain encoder's mean, with Welch's 95% interval if both have several seeds."""
    if plain is None or outcome is plain:
        return ""
    gain = f"{outcome.mean - plain.mean:+.1f}"
    if min(len(set(outcome.values)), len(set(plain.values))) < 2:
        return gain
    low, high = ttest_ind(outcome.values, plain.values, equal_var=False).confidence_interval()
    return f"{gain} ({low:+.1f} to {high:+.1f})"


def _photo_tables(grid: Grid, results: Results) -> Iterator[str]:
    found: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for each in grid.measurements:
        if scores := results.get(each.name, each.settings):
            found[grid.variants[each.variant].title][each.kind] = scores
    sets = {"retrieval": "Test photos"} | ({"coco": "COCO val"} if grid.coco else {})
    yield table(
        ("Retrieval, one run each", *(f"{name}: R@1 / 5 / 10" for name in sets.values())),
        ((title, *(_recalls(kinds.get(kind)) for kind in sets)) for title, kinds in found.items()),
    )
    columns, rows = ("attention", "other words", "most confident box", "chance"), []
    for title, kinds in found.items():
        if boxes := kinds.get("boxes"):
            ratio = boxes["attention"] / (boxes["chance"] or math.nan)
            rows.append((title, *(boxes[column] for column in columns), f"{ratio:.1f}"))
    yield table(("On the named object's box, %", *map(str.capitalize, columns), "Attention ÷ chance"), rows)


def _recalls(scores: dict[str, float] | None) -> str:
    return " / ".join(f"{scores[f'R@{k}']:.1f}" for k in (1, 5, 10)) if scores else "not run"
