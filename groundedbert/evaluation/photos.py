"""A grounded checkpoint's scores on a folder of captioned photos."""

from pathlib import Path

from groundedbert.data.datasets.captions import read_photos
from groundedbert.data.datasets.objects import read_objects
from groundedbert.evaluation.boxes import box_scores
from groundedbert.evaluation.retrieval import recall
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.loading import photo_encoder_of


def evaluate_photos(
    checkpoint: Path, root: Path, split: str, *, boxes: bool, captions: int | None, image_encoder: str | None
) -> dict[str, float]:
    """Text-to-image retrieval, or with `boxes` the words' attention to COCO's objects.

    `captions` is the most captions to use for a photo. `image_encoder` is needed if the checkpoint names none.
    """
    photos, objects = read_photos(root, split, captions), read_objects(root, split) if boxes else {}
    model = GroundedBERTModel.from_pretrained(checkpoint)
    if boxes:
        model.require_grounding().require_cross_modal()  # Refuses before the photos are encoded.
    encoder = photo_encoder_of(model.require_grounding().config, image_encoder)
    pairs = Pairs.of(model, encoder, photos).with_cache()
    if boxes:
        return box_scores(pairs, photos, objects, encoder.class_names)
    return recall(pairs, range(len(photos)))
