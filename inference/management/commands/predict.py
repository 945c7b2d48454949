import os
import sys
from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from groundedbert.data.scoring import Scorer, Tally, count_rows, write_csv
from groundedbert.data.sources import Layout, read_inputs
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.predictor import Predictor
from groundedbert.tasks import TASKS, Task
from inference.management.base import ProjectCommand, add_layout_arguments, checkpoint_folder


class Command(ProjectCommand):
    help = "Scores a file and writes CSV: its columns, the label, a probability for each class, and any row's error."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("task", choices=TASKS)
        parser.add_argument("file", help="a GLUE, CSV, TSV, XLSX or JSONL file, or one sentence on each line")
        parser.add_argument("--model", help="a checkpoint's name or folder; default: the task's default")
        parser.add_argument("--truncate", action="store_true", help="cut overlong sentences and premises")
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        task = TASKS[options["task"]]
        inputs = read_inputs(options["file"], task, Layout(options["columns"], options["labels"]))
        total = count_rows(inputs)
        scorer = Scorer(Predictor.load(checkpoint_folder(task, options["model"])), inputs, options["truncate"])
        try:
            with tqdm(total=total, desc="Scoring", leave=False, disable=None) as bar:
                write_csv(self.stdout, scorer.rows(progress=lambda done: bar.update(done - bar.n)))
            self.stdout.flush()
        except BrokenPipeError:  # As under `| head`. Python's own flush at exit would fail on the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            self._summarize(task, scorer.tally)

    def _summarize(self, task: Task, tally: Tally) -> None:
        if tally.failed:
            self.stderr.write(f"{tally.failed} of {tally.rows} rows were not scored. The error column says why.")
        if tally.label_problem:
            self.stderr.write(f"Some gold labels are not counted. {tally.label_problem}")
        if scores := confusion_scores(task, tally.confusion):
            lines = [", ".join(f"{name} {value}" for name, value in scores.items())]
            rows = [("gold \\ verdict", task.label_names), *zip(task.label_names, tally.confusion, strict=True)]
            lines += ["".join(f"{cell:>15}" for cell in (name, *cells)) for name, cells in rows]
            self.stderr.write("\n".join(lines), style_func=str)
