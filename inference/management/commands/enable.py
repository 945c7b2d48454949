from argparse import ArgumentParser

from inference import registry
from inference.management.base import ProjectCommand, shell_user


class Command(ProjectCommand):
    help = "Fetches a registered checkpoint's encoder and offers it. A running server picks it up by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--default", action="store_true", help="also make it its task's default")

    def handle(self, name: str, default: bool, **options: object) -> None:
        registry.set_up()
        if default:
            checkpoint = registry.make_default(name, shell_user(), keep_previous=True)
        else:
            checkpoint = registry.enable(name, shell_user())
        self.stdout.write(f"{checkpoint} is {checkpoint.state} for {checkpoint.task}.")
