import io
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.data.tables.sources import Layout, TaskTable, read_inputs
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.scored_files import ResultWriter
from groundedbert.kinds.classifier.scoring import ScoredRow, Scorer, Tally, measure
from inference.management.base import ProjectCommand, add_layout_arguments, checkpoint_folder, with_flags

_MOST_LABELS_IN_A_MATRIX = 12


class Command(ProjectCommand):
    help = "Scores a file and writes CSV: its columns, the label, a probability for each class, and any row's error."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("task", type=str.lower, help="such as cola, mnli, or a task of your own")
        parser.add_argument("file", help="a GLUE, CSV, TSV, XLSX or JSON file, or one sentence on each line")
        parser.add_argument("--model", help="a checkpoint's name or folder; default: the task's default")
        parser.add_argument("--truncate", action="store_true", help="cut overlong sentences and premises")
        parser.add_argument("--output", type=Path, help="a new file for the result, in the input's own format")
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        folder, output = checkpoint_folder(options["task"], options["model"]), options["output"]
        inputs = read_inputs(options["file"], CheckpointConfig.read(folder).require_labels(), Layout.of(options))
        size = measure(inputs.table)
        writer = ResultWriter(inputs, size.width, options["truncate"])
        if output:
            _check_output(output, writer.suffix)
        elif isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # The locale's encoding may lack the file's letters.
        scorer = Scorer(Predictor.load(folder), inputs, options["truncate"])
        try:
            with tqdm(total=size.rows, desc="Scoring", leave=False, disable=None) as bar:
                scored = scorer.rows(progress=lambda done: bar.update(done - bar.n))
                if output:
                    _save_whole(writer, output, scored)
                else:
                    writer.write_plain(self.stdout, scored)
            self.stdout.flush()
        except BrokenPipeError:  # As under `| head`. Python's own flush at exit would fail on the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            self._summarize(inputs, scorer.tally)

    def _summarize(self, inputs: TaskTable, tally: Tally) -> None:
        labels = inputs.task.label_names
        totals = ", ".join(f"{count:,} {label}" for label, count in zip(labels, tally.verdicts, strict=True))
        self.stderr.write(f"Judged {inputs.describe()}: {totals}.", style_func=str)
        if tally.failed:
            self.stderr.write(f"{tally.failed} of {tally.rows} rows were not scored. The error column says why.")
        if tally.label_problem:
            self.stderr.write(f"Some gold labels are not counted. {with_flags(tally.label_problem)}")
        if scores := confusion_scores(inputs.task, tally.confusion):
            figures = ", ".join(f"{name} {value}" for name, value in scores.items())
            lines = [f"{figures}, on {tally.labelled:,} of {tally.rows:,} rows"]
            rows = [("gold \\ verdict", labels), *zip(labels, tally.confusion, strict=True)]
            width = max(15, *(len(label) + 1 for label in labels))
            if len(labels) <= _MOST_LABELS_IN_A_MATRIX:
                lines += ["".join(f"{cell:>{width}}" for cell in (name, *cells)) for name, cells in rows]
            self.stderr.write("\n".join(lines), style_func=str)


def _check_output(output: Path, suffix: str) -> None:
    if output.exists():
        raise CommandError(f"{output} exists already. Name a new file.")
    if (output.suffix.lower() == ".xlsx") != (suffix == ".xlsx"):
        raise CommandError(f"The result has the input's format, so name a {suffix} file.")


def _save_whole(writer: ResultWriter, output: Path, scored: Iterable[ScoredRow]) -> None:
    """Writes under another name first, so that an interrupted run leaves no file that looks finished."""
    try:
        with tempfile.TemporaryDirectory(prefix=".scoring-", dir=output.parent) as folder:
            writer.save(partial := Path(folder, output.name), scored)
            partial.rename(output)
    except OSError as error:
        raise CommandError(f"Cannot write {output}: {error.strerror}.") from error
