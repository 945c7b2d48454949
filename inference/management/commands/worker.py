from argparse import ArgumentParser

from inference.jobs.worker import supervise
from inference.management.base import ProjectCommand


class Command(ProjectCommand):
    help = "Runs checks, switches and evaluations. `serve` starts it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--parent", type=int, required=True, help="the process that it ends with")

    def handle(self, parent: int, **options: object) -> None:
        supervise(parent)
