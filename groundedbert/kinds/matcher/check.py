"""The checks that an uploaded matcher, which is what `ground` writes, must pass, in order."""

from PIL import Image

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.kinds.kind import Report, Upload
from groundedbert.kinds.matcher.matcher import Matcher, networks_of
from groundedbert.kinds.matcher.networks import token_scores
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import explained
from groundedbert.modeling.weight_files import require_finite

_CAPTION = "A brown dog jumps into the water."
_LARGEST_DRIFT = 0.05


def check(upload: Upload) -> Report:
    config = CheckpointConfig.read(upload.folder)
    if config.task or upload.labels:
        raise CheckpointError("A matcher scores captions against photos, so it takes no labels and no other task.")
    if config.scores_words and not config.scores_photos:
        raise CheckpointError(
            "This checkpoint names no image encoder that the server could fetch. "
            "Run `ground` with a hub id or faster-rcnn as its --image-encoder, and not with a folder or a file."
        )
    networks_of(upload.folder)  # This refuses a checkpoint that scores no words.

    upload.announce("Reading the weights")
    with explained("the checkpoint"):
        token_scores(upload.folder)  # This compares the config's sizes with the weights before it allocates anything.
        model = GroundedBERTModel.from_pretrained(upload.folder)
    require_finite(model)
    model.save_pretrained(upload.target)

    upload.announce("Fetching the image encoder")
    photo = Image.effect_mandelbrot((224, 224), (-2, -1.5, 1, 1.5), 20)
    with explained("the model"):
        (expected,) = Matcher.load(upload.target, device="cpu", engine="torch").match(_CAPTION, [photo])
        upload.announce("Compiling")
        (served,) = Matcher.load(upload.target).match(_CAPTION, [photo])
    if abs(served.score - expected.score) > _LARGEST_DRIFT:
        raise CheckpointError(
            "The model scores differently in this server's reduced precision, so it cannot be served."
        )
    return Report("GroundedBERT checkpoint")
