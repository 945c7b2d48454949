from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from inference import registry
from inference.management.base import ProjectCommand
from inference.registry.backup import restore


class Command(ProjectCommand):
    help = "Fills a new site from what `backup` wrote, in this release or an earlier one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        registry.set_up()
        restore(options["file"])
        self.stdout.write(f"Restored {options['file']}.")
