from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from groundedbert.checkpoints.config import HUB_ID
from groundedbert.tasks.builtin import TASKS
from groundedbert.text.lists import split_commas
from inference import registry
from inference.management.base import ProjectCommand, shell_user
from inference.storage import checkpoint_files


class Command(ProjectCommand):
    help = "Checks a checkpoint as the admin does, and offers it. If it is refused, the status is 1."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="PATH", help="a folder, a zip, a tar.gz, or a hub id")
        parser.add_argument("--task", required=True, choices=TASKS)
        parser.add_argument("--name", required=True)
        parser.add_argument("--labels", type=split_commas, default=(), metavar="A,B,C", help="the outputs, in order")
        parser.add_argument("--default", action="store_true", help="also make it its task's default")

    def handle(self, *args: Any, **options: Any) -> None:
        source, task = options["source"], TASKS[options["task"]]
        if Path(source).exists():
            source = Path(source)
        elif not HUB_ID.fullmatch(source.partition("@")[0]) or source.endswith((".zip", ".gz", ".tgz", ".tar")):
            raise CommandError(f"There is no file or folder {source}.")
        registry.set_up()
        checkpoint = registry.add(source, options["name"], task, options["labels"], shell_user(), self._announce)
        if options["default"]:
            registry.make_default(checkpoint.name, shell_user(), keep_previous=True)
        report, grounded = checkpoint.report, checkpoint_files.read_config(checkpoint).grounding is not None
        mapping = ", ".join(f"{theirs} → {ours}" for theirs, ours in report["mapping"])
        self.stdout.write(f"{report['kind']}, {'grounded' if grounded else 'not grounded'}")
        self.stdout.write(f"Labels ({'inferred' if report['inferred'] else 'confirmed'}): {mapping}")
        self.stdout.write(f"Probe set: {report['probe_accuracy']:.0%} right")
        self.stdout.write(f"{checkpoint} is {'the default' if options['default'] else 'offered'} for {task.name}.")

    def _announce(self, step: str) -> None:
        self.stderr.write(f"{step}…", style_func=str)
