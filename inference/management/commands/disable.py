from argparse import ArgumentParser

from inference import registry
from inference.management.base import ProjectCommand, shell_user


class Command(ProjectCommand):
    help = "Stops offering a checkpoint, which frees its memory in a running server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, name: str, **options: object) -> None:
        registry.set_up()
        self.stdout.write(f"{registry.disable(name, shell_user())} is withdrawn.")
