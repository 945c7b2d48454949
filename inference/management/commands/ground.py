import argparse
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from django.core.management.base import CommandError, CommandParser
from pydantic import ValidationError

from groundedbert.checkpoints.config import Alignment, CrossModalConfig, faults
from groundedbert.checkpoints.methods import METHODS
from groundedbert.data.datasets.captions import read_photos
from groundedbert.text.lists import split_commas
from groundedbert.training.ground.run import ground
from groundedbert.training.ground.settings import TASKS, GroundSettings, settings_for
from inference.management.base import positive_int
from inference.management.training import TrainingCommand

_SETTINGS = {*(field.name for field in fields(GroundSettings)), *CrossModalConfig.model_fields, "paper_sizes"}


class Command(TrainingCommand):
    help = (
        "Trains a visual embedding for an encoder on captioned photos. Run it again to resume. "
        "Each method has its own defaults, which docs/grounding.md lists."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("photos", type=Path, help="a folder in Flickr8k's or COCO's layout")
        parser.add_argument("--split", default="train", help="default: %(default)s")
        parser.add_argument("--captions", type=positive_int, help="use only this many of each photo's")
        parser.add_argument("--method", choices=METHODS, default="groundedbert", help="default: %(default)s")
        start = parser.add_mutually_exclusive_group(required=True)
        start.add_argument("--encoder", default="", help="a hub id (ID or ID@REVISION) or a folder")
        start.add_argument("--start-from", metavar="FOLDER", help="vilbert: fine-tunes this checkpoint for retrieval")
        parser.add_argument(
            "--image-encoder",
            "--detector",
            help="a vision Transformer's hub id or folder; for objects and vilbert a DETR's, or faster-rcnn, "
            "or a file of its weights",
        )
        parser.add_argument("--paper-sizes", action="store_true", help="the published sizes, which need a GPU")
        parser.add_argument("--dim", type=positive_int, help="the embedding's size")
        parser.add_argument("--hidden-sizes", type=_sizes, metavar="A,B", help="the module's inner widths")
        parser.add_argument(
            "--alignment", choices=get_args(Alignment), help="groundedbert: what a word is matched with"
        )
        parser.add_argument("--grid", type=positive_int, help="a photo's regions a side")
        parser.add_argument("--trained-layers", type=positive_int, help="vgbert: how many of the encoder's top layers")
        objects = parser.add_argument_group("objects and vilbert")
        objects.add_argument("--tasks", type=_tasks, metavar="A,B", help=f"some of {', '.join(TASKS)}; default: all")
        objects.add_argument("--boxes", type=positive_int, help="the most objects in a photo")
        objects.add_argument("--masked-copies", type=positive_int, help="how many maskings of the captions to cache")
        for name in CrossModalConfig.model_fields:
            objects.add_argument(
                f"--{name.replace('_', '-')}", type=positive_int, help="of the cross-modal Transformer"
            )
        self.add_training_arguments(parser, None)

    def handle(self, *args: Any, **options: Any) -> None:
        photos = read_photos(options["photos"], options["split"], options["captions"])
        stage = self.stage(options, f"Grounded on {len(photos):,} captioned photos, less a held-out slice.")
        try:
            settings = settings_for(**{name: value for name, value in options.items() if name in _SETTINGS})
            settings = replace(settings, schedule=self.schedule(options, settings.schedule))
            self.report(ground(photos, settings, options["output"], stage), options["output"])
        except ValidationError as error:
            raise CommandError(f"Those sizes do not work: {faults(error)}.") from error


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(map(positive_int, split_commas(text)))


def _tasks(text: str) -> tuple[str, ...]:
    names = set(split_commas(text.lower()))
    if not names or names - set(TASKS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(TASKS)}")
    return tuple(task for task in TASKS if task in names)
