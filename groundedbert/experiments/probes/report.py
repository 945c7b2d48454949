"""Findings as a table and a plot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from groundedbert.experiments.markdown import table
from groundedbert.experiments.probes.findings import Estimate, Finding
from groundedbert.experiments.probes.representations import CHECKPOINT, PLAIN, VISUAL

_MARKS = {PLAIN: ("dimgray", "s"), CHECKPOINT: ("tab:blue", "o"), VISUAL: ("tab:orange", "^")}


def findings_table(findings: Sequence[Finding]) -> str:
    rows = [
        (each.title, *(_cell(each.estimates.get(name)) for name in _MARKS), _cell(each.gain, "+.3f"), f"{each.items:,}")
        for each in findings
    ]
    return table(("Measure", *_MARKS, "Checkpoint − plain", "Items"), rows)


def _cell(estimate: Estimate | None, form: str = ".2f") -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})" if estimate else ""


def plot(findings: Sequence[Finding], title: str, file: Path) -> None:
    figure = Figure((8, 0.42 * len(findings) + 1), dpi=100, layout="constrained")
    axes = figure.subplots()
    for offset, (name, (colour, marker)) in enumerate(_MARKS.items(), -1):
        found = {row + offset / 4: each.estimates[name] for row, each in enumerate(findings) if name in each.estimates}
        if estimates := found.values():
            axes.hlines(list(found), [each.low for each in estimates], [each.high for each in estimates], colour)
            axes.plot([each.value for each in estimates], list(found), marker, color=colour, markersize=4, label=name)
    axes.set_yticks(range(len(findings)), [each.title for each in findings])
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.axvline(0, color="lightgray", zorder=0)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(_MARKS), frameon=False)
    figure.savefig(file)
