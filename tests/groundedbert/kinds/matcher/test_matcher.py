import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.models.detection import faster_rcnn
from torchvision.models.resnet import Bottleneck, ResNet

from groundedbert import Matcher
from groundedbert.checkpoints.config import CrossModalConfig, HubModel
from groundedbert.engines import graphs
from groundedbert.engines.export import export
from groundedbert.engines.network import Network
from groundedbert.errors import CheckpointError, InputError
from groundedbert.modeling.captions_and_regions import Captions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.detectors import FasterRcnn
from groundedbert.modeling.vision.loading import photo_encoder_of
from groundedbert.text.words import tokenized_words
from tests import scenes, tiny

CUDA = pytest.param(("cuda", "torch"), marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))
PHOTOS = [scenes.paint(["dog", "car", "book", "soup"]), scenes.paint(["park", "train", "car", "car"])]
OBJECTS = {"method": "objects", "alignment": "best", "boxes": 12, "cross_modal": CrossModalConfig(blocks=1)}
# For each, the text encoder, the image encoder and the module's settings.
VARIANTS = {
    "whole": ("deberta-v3", "vision", {"image_size": 32}),
    "transport": ("bert", "vision", {"image_size": 32, "alignment": "transport", "grid": 3}),
    "detr": ("bert", "detr", {"image_size": 32, **OBJECTS}),
    "faster-rcnn": ("bert", "rcnn.pth", {"image_size": 1024, **OBJECTS}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds the image encoders, and stands in for the hub and the home. Exports skip the start of a process."""
    folder = tmp_path_factory.mktemp("matcher")
    tiny.save_photos_and_encoder(folder)
    tiny.save_detr(folder / "detr")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROUNDEDBERT_HOME", str(folder / "home"))
        patch.setenv("GROUNDEDBERT_ENCODERS", str(folder))
        patch.setattr(graphs, "_export", export)
        patch.setattr(FasterRcnn, "side", 96)
        patch.setattr(
            faster_rcnn, "resnet50", lambda norm_layer, **_: ResNet(Bottleneck, [1] * 4, norm_layer=norm_layer)
        )
        scenes.save_faster_rcnn(folder / "rcnn.pth")
        yield folder


@pytest.fixture(scope="module", params=VARIANTS)
def checkpoint(request, folder, encoder_folder):
    text, image, settings = VARIANTS[request.param]
    return scenes.save_grounded(folder / f"on-{request.param}", encoder_folder(text), **settings), str(folder / image)


@torch.no_grad()
def as_in_training(checkpoint, image_encoder, caption, photo):
    """The photo's score, its boxes, and a row for each word with its score and its attention."""
    model = GroundedBERTModel.from_pretrained(checkpoint)
    tokens, module = model.tokenizer.encode((caption,)), model.grounding
    captions = Captions(module.text(model.caption_states([tokens])), torch.tensor([len(tokens)]))
    regions = module.embed_photos(photo_encoder_of(module.config, image_encoder)([photo]).trimmed())
    rows = torch.nn.functional.pad(module.word_scores(captions, regions), (0, 0, 1, 1))
    if module.cross_modal:
        rows = torch.cat([rows, module.cross_modal.box_attention(captions, regions)[0, :, 1:]], dim=1)
    words = [rows[list(word.places)].mean(dim=0) for word in tokenized_words(model.tokenizer, caption)]
    return module.scores(captions, regions).item(), regions.boxes[0, 1:], torch.stack(words)


@pytest.mark.parametrize("backend", [("cpu", "openvino"), CUDA], ids="-".join)
def test_the_engine_scores_as_training_does(checkpoint, backend):
    caption, photo = "my zebras and a dog, in the park", Image.effect_mandelbrot((64, 48), (-2, -1, 1, 1), 9)
    matcher = Matcher.load(*checkpoint, *backend)
    (found,) = matcher.match(caption, [photo])
    score, boxes, words = as_in_training(*checkpoint, caption, photo.convert("RGB"))
    assert words[:, 0].std() > 0.03
    assert found.score == pytest.approx(score, abs=0.01)
    np.testing.assert_allclose([(word.score, *word.attention) for word in found.tokens], words, atol=0.02)
    if matcher.photo_encoder.class_names:
        np.testing.assert_allclose([(b.left, b.top, b.right, b.bottom) for b in found.boxes], boxes, atol=0.02)


@pytest.fixture(scope="module")
def published(folder, encoder_folder):
    """Two checkpoints on the same published photo encoder."""
    shared = {"image_size": 32, "image_encoder": HubModel(id="vision", revision="0" * 40)}
    return [scenes.save_grounded(folder / name, encoder_folder("bert"), **shared) for name in ("first", "second")]


def test_a_photos_result_does_not_depend_on_the_others(published):
    matcher = Matcher.load(published[0])
    alone = [matcher.match("a dog", [photo])[0] for photo in PHOTOS]
    assert alone[0] != alone[1]
    assert matcher.match("a dog", iter(PHOTOS * 10)) == alone * 10


def test_half_precision_stays_close(published, monkeypatch):
    """As on a GPU, where all networks but those that ask for full precision run in float16."""
    (expected,), build = Matcher.load(published[0], None, "cpu", "torch").match("a dog", PHOTOS[:1]), Network.build

    def build_in_half(network):
        definition = build(network)
        definition.module.to(torch.float32 if network.full_precision else torch.float16)
        return definition

    monkeypatch.setattr(Network, "build", build_in_half)
    matcher = Matcher.load(published[0], None, "cpu", "torch")
    assert [engine.precision for engine in matcher.engines] == ["float16", "float16", "float32"]
    assert matcher.match("a dog", PHOTOS[:1])[0].score == pytest.approx(expected.score, abs=0.005)


def test_models_with_the_same_photo_encoder_load_it_once(published):
    first, second = (Matcher.load(each, engine="torch") for each in published)
    assert first.photo_encoder.engine is second.photo_encoder.engine


def test_matching_on_a_cpu_imports_no_torch(published, folder):
    Matcher.load(published[0], device="cpu")
    script = f"""import sys, groundedbert
groundedbert.Matcher.load({str(published[0])!r}, device="cpu").match("a dog", [{str(folder / "dog.jpg")!r}])
print("torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_another_image_encoder_or_a_caption_that_is_too_long_is_refused(published, folder, encoder_folder):
    with pytest.raises(InputError, match=f"limit of {tiny.MAX_LENGTH} tokens"):
        Matcher.load(published[0], engine="torch").match("dog " * 100, PHOTOS)
    other = scenes.save_grounded(folder / "other", encoder_folder("bert"), image_size=10)
    with pytest.raises(CheckpointError, match="records no image encoder"):
        Matcher.load(other, engine="torch")
    with pytest.raises(CheckpointError, match="not the one that this checkpoint was grounded with"):
        Matcher.load(other, str(folder / "vision"), engine="torch")
