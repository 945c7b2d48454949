import os
import sys
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.data.examples import Layout, read_inputs
from groundedbert.data.scoring import write_scored
from groundedbert.tasks import TASKS
from inference.management.base import ProjectCommand, comma_list, load_predictor


class Command(ProjectCommand):
    help = "Scores a file and writes CSV: its columns, the label, a probability for each class, and any row's error."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("task", choices=TASKS)
        parser.add_argument("file", help="a GLUE, CSV, TSV or JSONL file, or one sentence on each line")
        parser.add_argument("--model", help="a checkpoint's name or folder; default: the task's default")
        parser.add_argument("--columns", type=comma_list, default=(), metavar="A,B", help="the text columns")
        parser.add_argument("--truncate", action="store_true", help="cut overlong sentences and premises")

    def handle(self, *args: Any, **options: Any) -> None:
        task = TASKS[options["task"]]
        table, columns = read_inputs(options["file"], task, Layout(options["columns"]))
        predictor = load_predictor(task, options["model"])
        try:
            failed = write_scored(self.stdout, predictor, table, columns, options["truncate"])
            self.stdout.flush()
        except BrokenPipeError:  # As under `| head`. Python's own flush at exit would fail on the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
        if failed:
            self.stderr.write(f"{failed} of {len(table.rows)} rows were not scored. The error column says why.")
