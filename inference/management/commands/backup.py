from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from inference.management.base import ProjectCommand
from inference.registry.backup import back_up


class Command(ProjectCommand):
    help = "Writes the users, the registry, the evaluation sets and the uploaded checkpoints to one file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a new zip file")

    def handle(self, *args: Any, **options: Any) -> None:
        back_up(options["file"])
        self.stdout.write(f"Saved {options['file']}.")
