"""What the project's commands share."""

import argparse
import getpass
import math
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from groundedbert.config import CheckpointConfig
from groundedbert.errors import GroundedBERTError
from groundedbert.tasks import TASKS, Task
from inference import registry
from inference.models import Checkpoint


class ProjectCommand(BaseCommand):
    """Ends on a failure that the user can mend with its message and status 1, not a traceback."""

    requires_system_checks = ()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except GroundedBERTError as error:
            raise CommandError(str(error)) from error


def shell_user() -> str:
    """Who to record for a change that a command makes."""
    return f"{getpass.getuser()} (shell)"


def checkpoint_folder(task: Task | None, model: str | None) -> Path:
    """What `--model` stands for: a registered name, else a folder, and by default the task's default."""
    registry.set_up()
    if model is None:
        if task is None or task.name not in TASKS:
            raise CommandError("Name a checkpoint with --model.")
        return Checkpoint.objects.get(task=task.name, is_default=True).folder
    is_folder = Path(model).is_dir() and not Checkpoint.objects.filter(name=model).exists()
    folder = Path(model) if is_folder else registry.find(model).folder
    if task and (answered := CheckpointConfig.read(folder).require_task()) is not task:
        raise CommandError(f"That checkpoint answers {answered.name}, not {task.name}.")
    return folder


def comma_list(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in text.split(","))


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def add_layout_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "--columns", type=comma_list, default=(), metavar="A,B", help="the text columns, then optionally the label's"
    )
    parser.add_argument("--labels", type=comma_list, default=(), metavar="A,B,C", help="what the labels 0, 1, … mean")
