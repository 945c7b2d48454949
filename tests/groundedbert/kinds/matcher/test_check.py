import json

import pytest
from safetensors.torch import load_file, save_file

from groundedbert import Matcher
from groundedbert.checkpoints.config import HubModel
from groundedbert.errors import CheckpointError
from groundedbert.kinds.kind import Upload
from groundedbert.kinds.matcher.kind import MATCHER
from tests import scenes, tiny


@pytest.fixture
def folder(tmp_path, encoder_folder, monkeypatch, torch_engine):
    monkeypatch.setenv("GROUNDEDBERT_ENCODERS", str(tmp_path))
    tiny.save_photos_and_encoder(tmp_path)
    image_encoder = HubModel(id="vision", revision="0" * 40)
    return scenes.save_grounded(tmp_path / "sent", encoder_folder("bert"), image_size=32, image_encoder=image_encoder)


def check(folder):
    MATCHER.check(Upload(folder, None, "matching", (), folder.with_name("stored"), str))
    return folder.with_name("stored")


def test_what_is_stored_scores_like_what_was_sent(folder):
    photos = [folder.with_name("dog.jpg")]
    assert Matcher.load(check(folder)).match("a dog", photos) == Matcher.load(folder).match("a dog", photos)


@pytest.mark.parametrize(
    ("module", "rest", "cause"),
    [
        ({"image_encoder": None}, {}, "names no image encoder"),
        ({"method": "vilbert"}, {}, "scores no single words"),
        ({"hidden_sizes": [10**9]}, {}, "but the config asks for"),
        ({"layers": 8}, {}, "but the config asks for"),
        ({"boxes": 12}, {}, "must be a DETR"),
        ({}, {"grounding": None}, "not grounded"),
        ({}, {"task": "cola", "labels": ["acceptable", "unacceptable"]}, "no labels and no other task"),
    ],
)
def test_a_config_that_cannot_be_served_is_refused_with_the_cause(folder, module, rest, cause):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"grounding": config["grounding"] | module} | rest))
    with pytest.raises(CheckpointError, match=cause):
        check(folder)


@pytest.mark.parametrize(("value", "cause"), [(float("nan"), "holds NaN"), (0, "failed on this input")])
def test_weights_that_give_no_scores_are_refused(folder, value, cause):
    weights = load_file(folder / "model.safetensors")
    save_file(
        weights | {"grounding.image.spread": weights["grounding.image.spread"] * value}, folder / "model.safetensors"
    )
    with pytest.raises(CheckpointError, match=cause):
        check(folder)
