"""What the project's commands share."""

import argparse
import getpass
import math
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from groundedbert.errors import GroundedBERTError
from groundedbert.predictor import Predictor
from groundedbert.tasks import Task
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
        if task is None:
            raise CommandError("Name a checkpoint with --model.")
        return Checkpoint.objects.get(task=task.name, is_default=True).folder
    if Path(model).is_dir() and not Checkpoint.objects.filter(name=model).exists():
        return Path(model)
    return registry.find(model).folder


def load_predictor(task: Task, folder: Path) -> Predictor:
    predictor = Predictor.load(folder)
    if predictor.task is not task:
        raise CommandError(f"That checkpoint answers {predictor.task.name}, not {task.name}.")
    return predictor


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
