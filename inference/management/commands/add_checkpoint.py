from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from groundedbert.checkpoints.config import HUB_ID
from groundedbert.text.lists import split_commas
from inference import registry
from inference.management.base import ProjectCommand, shell_user
from inference.storage import checkpoint_files


class Command(ProjectCommand):
    help = "Checks a checkpoint as the admin does, and offers it. If it is refused, the status is 1."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="PATH", help="a folder, a zip, a tar.gz, or a hub id")
        parser.add_argument("--task", help="a built-in task or a name of your own; our checkpoints know theirs")
        parser.add_argument("--name", required=True)
        parser.add_argument("--labels", type=split_commas, default=(), metavar="A,B,C", help="the outputs, in order")
        parser.add_argument("--pair", action="store_true", help="for a new task: the model reads two texts, not one")
        parser.add_argument("--default", action="store_true", help="also make it its task's default")

    def handle(self, *args: Any, **options: Any) -> None:
        source, who = options["source"], shell_user()
        if Path(source).exists():
            source = Path(source)
        elif not HUB_ID.fullmatch(source.partition("@")[0]) or source.endswith((".zip", ".gz", ".tgz", ".tar")):
            raise CommandError(f"There is no file or folder {source}.")
        registry.set_up()
        name, task, labels, pair = options["name"], options["task"], options["labels"], options["pair"]
        checkpoint = registry.add(source, name, task, labels, who, self._announce, pair)
        if options["default"]:
            checkpoint = registry.make_default(name, who, keep_previous=True)
        report, config = checkpoint.report, checkpoint_files.read_config(checkpoint)
        self.stdout.write(f"{report['kind']}, {'grounded' if config.grounding else 'not grounded'}")
        mapping = ", ".join(f"{theirs} → {ours}" for theirs, ours in report["mapping"])
        if report["probe_accuracy"] is not None:
            self.stdout.write(f"Labels ({'inferred' if report['inferred'] else 'confirmed'}): {mapping}")
            self.stdout.write(f"Probe set: {report['probe_accuracy']:.0%} right")
        elif mapping:
            self.stdout.write(f"Labels: {mapping}")
            self.stdout.write(f"Reads: {' and '.join(config.require_task().field_names)}")
        self.stdout.write(f"{checkpoint} is {checkpoint.state} for {checkpoint.task}.")

    def _announce(self, step: str) -> None:
        self.stderr.write(f"{step}…", style_func=str)
