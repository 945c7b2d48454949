from typing import Any

from django.core.management.base import CommandParser

from inference import registry
from inference.management.base import ProjectCommand, shell_user


class Command(ProjectCommand):
    help = "Stops offering a checkpoint, which frees its memory in a running server."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        registry.set_up()
        self.stdout.write(f"{registry.disable(options['name'], shell_user())} is withdrawn.")
