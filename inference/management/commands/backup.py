from argparse import ArgumentParser
from pathlib import Path

from inference.management.base import ProjectCommand
from inference.registry.backup import back_up


class Command(ProjectCommand):
    help = "Writes the users, the registry, the evaluation sets and the uploaded checkpoints to one file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new zip file")

    def handle(self, file: Path, **options: object) -> None:
        back_up(file)
        self.stdout.write(f"Saved {file}.")
