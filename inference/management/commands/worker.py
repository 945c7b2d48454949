from typing import Any

from django.core.management.base import CommandParser

from inference.jobs.worker import supervise
from inference.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Runs checks, switches and evaluations. `serve` starts it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--parent", type=int, required=True, help="the process that it ends with")

    def handle(self, *args: Any, **options: Any) -> None:
        supervise(options["parent"])
