from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.data.captions import Photo, read_photos
from groundedbert.text.lists import split_commas
from groundedbert.training.ground import GroundSettings, ground
from inference.management.base import positive_int
from inference.management.training import TrainingCommand


class Command(TrainingCommand):
    help = "Trains a visual embedding for an encoder on captioned photos. Run it again to resume."

    def add_arguments(self, parser: CommandParser) -> None:
        defaults, shown = GroundSettings, "default: %(default)s"
        parser.add_argument("photos", type=Path, help="a folder in Flickr8k's or COCO's layout")
        parser.add_argument("--split", default="train", help=shown)
        parser.add_argument("--captions", type=positive_int, help="use only this many of each photo's")
        parser.add_argument("--encoder", required=True, help="a hub id (ID or ID@REVISION) or a folder")
        parser.add_argument("--image-encoder", default=defaults.image_encoder, help=shown)
        parser.add_argument("--dim", type=positive_int, default=defaults.dim, help=f"the embedding's size; {shown}")
        parser.add_argument(
            "--hidden-sizes",
            type=lambda text: tuple(map(positive_int, split_commas(text))),
            default=defaults.hidden_sizes,
            metavar="A,B",
            help=f"the module's inner widths; {shown}",
        )
        self.add_training_arguments(parser, defaults.schedule)

    def handle(self, *args: Any, **options: Any) -> None:
        photos = read_photos(options["photos"], options["split"])
        photos = [Photo(photo.path, photo.captions[: options["captions"]]) for photo in photos]
        settings = GroundSettings(
            **{name: options[name] for name in ("encoder", "image_encoder", "dim", "hidden_sizes")},
            schedule=self.schedule(options, GroundSettings.schedule),
        )
        stage = self.stage(options, f"Grounded on {len(photos):,} captioned photos, less a held-out slice.")
        self.report(ground(photos, settings, options["output"], stage), options["output"])
