from argparse import ArgumentParser
from pathlib import Path

from inference import registry
from inference.management.base import ProjectCommand
from inference.registry.backup import restore


class Command(ProjectCommand):
    help = "Fills a new site from what `backup` wrote, in this release or an earlier one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **options: object) -> None:
        registry.set_up()
        restore(file)
        self.stdout.write(f"Restored {file}.")
