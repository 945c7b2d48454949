"""A grounded checkpoint's scores on a folder of captioned photos."""

from pathlib import Path

from groundedbert.data.datasets.captions import read_photos
from groundedbert.data.datasets.objects import read_objects
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.evaluation.boxes import box_scores
from groundedbert.evaluation.retrieval import recall
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.loading import photo_encoder_of


def evaluate_photos(
    checkpoint: Path, root: Path, split: str, *, boxes: bool, captions: int | None, image_encoder: str | None
) -> dict[str, float]:
    """Text-to-image retrieval, or with `boxes` the words' attention to COCO's objects.

    `captions` limits how many of each photo's are used. `image_encoder` says where it is, if the checkpoint does not.
    """
    photos, objects = read_photos(root, split, captions), read_objects(root, split) if boxes else {}
    accelerator, model = start_accelerator(), GroundedBERTModel.from_pretrained(checkpoint)
    if boxes:
        model.require_grounding().require_cross_modal()  # Refuses before the photos are encoded.
    encoder = photo_encoder_of(model.require_grounding().config, image_encoder)
    pairs = Pairs.of(accelerator, model, encoder, photos).with_cache(accelerator)
    if boxes:
        return box_scores(pairs, photos, objects, encoder.class_names)
    return recall(accelerator, pairs, range(len(photos)))
