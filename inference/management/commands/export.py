from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from inference.management.base import ProjectCommand, checkpoint_folder


class Command(ProjectCommand):
    help = "Writes a classifier as a folder that transformers' pipeline or ONNX Runtime runs, and checks its answers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="a checkpoint's name or folder")
        parser.add_argument("folder", type=Path, nargs="?", help="a new folder to write")
        parser.add_argument("--output", type=Path, metavar="FOLDER", help="another way to give that folder")
        parser.add_argument(
            "--format",
            type=str.lower,
            choices=["transformers", "onnx"],
            default="transformers",
            help="default: %(default)s",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from groundedbert.export.folder import export

        if bool(options["folder"]) == bool(options["output"]):
            raise CommandError("Name one folder to write, as in: export cola-small --output exported")
        target = Path(options["folder"] or options["output"])
        gap = export(checkpoint_folder(None, options["model"]), target.resolve(), options["format"])
        message = f"Saved {target}. On sample texts, its probabilities are within {gap:.0e} of the checkpoint's."
        self.stderr.write(f"{message} Its README.md shows how to run it.", style_func=self.style.SUCCESS)
