import json

import pytest
import torch
from django.core.management import call_command
from PIL import Image
from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

from groundedbert.modeling.images import ImageEncoder
from groundedbert.training.ground import contrastive_loss
from tests import tiny

COLOURS = {"dog": "red", "car": "blue", "book": "green", "soup": "yellow", "park": "black", "train": "white"}


@pytest.fixture
def photos(tmp_path):
    for word, colour in COLOURS.items():
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"{word}.jpg")
    captions = [f"{word}.jpg#{n}\t{start} {word}" for word in COLOURS for n, start in enumerate(["the", "my", "our"])]
    (tmp_path / "Flickr8k.token.txt").write_text("\n".join(captions))
    (tmp_path / "Flickr_8k.trainImages.txt").write_text("\n".join(f"{word}.jpg" for word in COLOURS))
    return tmp_path


@pytest.mark.django_db
def test_grounding_matches_captions_to_photos_from_features_computed_once(photos, encoder_folder, monkeypatch, capsys):
    torch.manual_seed(0)
    vision = Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=56))
    image_encoder = tiny.save(photos / "vision", vision, BitImageProcessor())
    seen, encode = [], ImageEncoder.forward
    monkeypatch.setattr(ImageEncoder, "forward", lambda self, paths: seen.extend(paths) or encode(self, paths))

    shared = [photos, f"--image-encoder={image_encoder}", "--split=train"]
    training = [f"--encoder={encoder_folder('bert')}", "--epochs=120", "--learning-rate=0.01", "--hidden-sizes=64"]
    call_command("ground", *shared, *training, "--dim=8", f"--output={photos / 'out'}")
    call_command("evaluate", "retrieval", *shared, f"--model={photos / 'out'}", "--record=colours")
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["R@1"] > 80
    assert "| colours | R@1" in (photos / "out/README.md").read_text()
    assert len(seen) == len(COLOURS)


def test_two_captions_of_one_photo_are_not_each_others_negatives():
    scores = 50 * torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    floor = torch.tensor(2.0).log() / 4
    assert contrastive_loss(scores, torch.tensor([0, 0, 1])) == pytest.approx(floor)
