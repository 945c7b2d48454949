import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.checkpoints.card import describe
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.data.datasets.examples import examples_in
from groundedbert.data.datasets.labelled import Labelled, read_labelled
from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.evaluation.classification import evaluate
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.builtin import ALL_TASKS, STSB
from inference.management.base import ProjectCommand, add_layout_arguments, checkpoint_folder, positive_int

RETRIEVAL, BOXES, SIMILARITY = "retrieval", "boxes", "similarity"


class Command(ProjectCommand):
    help = "Scores a checkpoint on labelled text, or its grounding on captioned photos, and prints JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "task", type=str.lower, help=f"one of your own, or {', '.join([*ALL_TASKS, RETRIEVAL, BOXES, SIMILARITY])}"
        )
        parser.add_argument("data", help="a labelled file or hub:ID[:CONFIG]:SPLIT; or a folder of photos")
        parser.add_argument("--model", help="a checkpoint's name or folder; default: the task's default")
        parser.add_argument("--split", help="of the photos; default: test, and val for boxes")
        parser.add_argument("--captions", type=positive_int, help="score only this many of each photo's")
        parser.add_argument("--image-encoder", help="for photos, if the checkpoint names none on the hub")
        parser.add_argument("--record", metavar="TITLE", help="also write the scores into the model card, so titled")
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        on_any_checkpoint = {RETRIEVAL: _on_photos, BOXES: _on_photos, SIMILARITY: _on_rated_pairs}.get(options["task"])
        folder = checkpoint_folder(None if on_any_checkpoint else options["task"], options["model"])
        scores = (on_any_checkpoint or self._on_its_task)(folder, options)
        self.stdout.write(json.dumps(scores))
        if options["record"]:
            config = CheckpointConfig.read(folder)
            describe(folder, config.replace(scores=config.scores | {options["record"]: scores}))

    def _on_its_task(self, folder: Path, options: dict[str, Any]) -> dict[str, float]:
        task, layout = CheckpointConfig.read(folder).require_task(), Layout.of(options)
        if not task.labels:
            return _in_torch(folder, read_labelled(options["data"], task, layout))
        inputs = read_inputs(options["data"], task, layout)
        examples = examples_in(inputs)
        if task.is_own:
            self.stderr.write(f"Scoring {inputs.describe()}.", style_func=str)
        return evaluate(Predictor.load(folder), examples)


def _on_rated_pairs(folder: Path, options: dict[str, Any]) -> dict[str, float]:
    from groundedbert import GroundedBERT
    from groundedbert.evaluation.any_task import evaluate_similarity

    pairs = read_labelled(options["data"], STSB, Layout.of(options))
    return evaluate_similarity(GroundedBERT.from_pretrained(folder).encode, pairs)


def _on_photos(folder: Path, options: dict[str, Any]) -> dict[str, float]:
    from groundedbert.evaluation.photos import evaluate_photos

    boxes, given = options["task"] == BOXES, {name: options[name] for name in ("captions", "image_encoder")}
    split = options["split"] or ("val" if boxes else "test")
    return evaluate_photos(folder, Path(options["data"]), split, boxes=boxes, **given)


def _in_torch(folder: Path, examples: Labelled) -> dict[str, float]:
    from groundedbert import GroundedBERT
    from groundedbert.evaluation.any_task import evaluate_model

    return evaluate_model(GroundedBERT.from_pretrained(folder).freeze(), examples)
