"""What the project's commands share."""

import argparse
import getpass
import math
import re
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.data.tables.table import SHEET_HEIGHT
from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.task import Task
from groundedbert.text.lists import split_commas
from inference import registry
from inference.models import Checkpoint
from inference.storage import checkpoint_files, faults

_LAYOUT_OPTION = re.compile(r"the (columns|labels|header row|sheet) option")


class ProjectCommand(BaseCommand):
    """Ends on a failure that the user can mend with its message and status 1, not a traceback."""

    requires_system_checks = ()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Exception as error:
            if explanation := faults.explain(error):
                raise CommandError(explanation) from error
            if isinstance(error, GroundedBERTError):
                raise CommandError(with_flags(str(error))) from error
            raise


def with_flags(message: str) -> str:
    """A reader's message, with its options spelt as on the command line."""
    return _LAYOUT_OPTION.sub(lambda option: f"--{option[1].replace(' ', '-')}", message)


def shell_user() -> str:
    """Who to record for a change that a command makes."""
    return f"{getpass.getuser()} (shell)"


def checkpoint_folder(task: Task | str | None, model: str | None) -> Path:
    """What `--model` stands for: a registered name, or else a folder. Without it, the task's default is taken."""
    registry.set_up()
    name = task.name if isinstance(task, Task) else task
    if model is None:
        defaults = {checkpoint.task: checkpoint for checkpoint in Checkpoint.objects.filter(is_default=True)}
        if name not in defaults:
            lacking = f" No default is registered for {name}, only for {', '.join(sorted(defaults))}." if name else ""
            raise CommandError(f"Name a checkpoint with --model.{lacking}")
        return checkpoint_files.fetch(defaults[name])
    is_folder = Path(model).is_dir() and not Checkpoint.objects.filter(name=model).exists()
    folder = Path(model) if is_folder else checkpoint_files.fetch(registry.find(model))
    if name and (answered := CheckpointConfig.read(folder).require_task().name) != name:
        raise CommandError(f"That checkpoint answers {answered}, not {name}.")
    return folder


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def row_number(text: str) -> int:
    if not 0 <= int(text) <= SHEET_HEIGHT:
        raise argparse.ArgumentTypeError(f"{text} is not a row number, or 0")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def add_layout_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "--columns", type=split_commas, default=(), metavar="A,B", help="the text columns, then optionally the label's"
    )
    parser.add_argument("--labels", type=split_commas, default=(), metavar="A,B,C", help="what the labels 0, 1, … mean")
    parser.add_argument("--header-row", type=row_number, metavar="N", help="the header's row, or 0 if there is none")
    parser.add_argument("--sheet", default="", metavar="NAME", help="which sheet of a workbook to read")
