"""What the training commands share."""

import json
import shlex
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.checkpoints.config import CheckpointConfig, Stage
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.training.loop import Schedule
from inference.management.base import ProjectCommand, positive_float, positive_int


class TrainingCommand(ProjectCommand):
    def add_training_arguments(self, parser: CommandParser, defaults: Schedule | None, unless: str = "") -> None:
        def shown(name: str) -> str:
            return f"default: {getattr(defaults, name, 'by method')}"

        parser.add_argument("--output", type=Path, required=True, help="a new folder for the checkpoint")
        parser.add_argument("--epochs", type=positive_int, help=shown("epochs") + unless)
        parser.add_argument("--batch-size", type=positive_int, help=shown("batch_size") + unless)
        parser.add_argument("--learning-rate", type=positive_float, help=shown("learning_rate") + unless)
        parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
        parser.add_argument("--no-dropout", dest="dropout", action="store_false", help="faster, for short runs")
        self.add_terms_argument(parser)

    def add_terms_argument(self, parser: CommandParser) -> None:
        parser.add_argument("--terms", default="", help="the data's source and terms, for the model card")

    def schedule(self, options: dict[str, Any], defaults: Schedule) -> Schedule:
        given = {field.name: options.get(field.name) for field in fields(Schedule)}
        return replace(defaults, **{name: value for name, value in given.items() if value is not None})

    def stage(self, options: dict[str, Any], data: str) -> Stage:
        """This run, as the model card records it. The card prints `--terms` as prose, so the command omits it."""
        arguments = [word for word in sys.argv[1:] if word not in ("--terms", options["terms"])]
        terms = options["terms"] or "Its terms were not recorded."
        return Stage(command=shlex.join(["./manage.py", *arguments]), data=f"{data} {terms}")

    def report(self, config: CheckpointConfig, output: Path) -> None:
        accelerator = start_accelerator()
        if accelerator.is_main_process:
            self.stdout.write(json.dumps(config.scores, indent=2))
            self.stderr.write(f"Saved {output}.", style_func=self.style.SUCCESS)
        accelerator.state.destroy_process_group()
