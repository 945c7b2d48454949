import json

import pytest
import torch
from django.core.management import call_command

from groundedbert.modeling.images import ImageEncoder
from groundedbert.training.ground import contrastive_loss
from tests import tiny


@pytest.mark.django_db
def test_grounding_matches_captions_to_photos_from_features_computed_once(
    tmp_path, encoder_folder, monkeypatch, capsys
):
    photos, image_encoder = tmp_path, tiny.save_photos_and_encoder(tmp_path)
    seen, encode = [], ImageEncoder.forward
    monkeypatch.setattr(ImageEncoder, "forward", lambda self, paths: seen.extend(paths) or encode(self, paths))

    shared = [photos, f"--image-encoder={image_encoder}", "--split=train"]
    training = [f"--encoder={encoder_folder('bert')}", "--epochs=120", "--learning-rate=0.01", "--hidden-sizes=64"]
    call_command("ground", *shared, *training, "--dim=8", f"--output={photos / 'out'}")
    call_command("evaluate", "retrieval", *shared, f"--model={photos / 'out'}", "--record=colours")
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["R@1"] > 80
    assert "| colours | R@1" in (photos / "out/README.md").read_text()
    assert len(seen) == len(tiny.COLOURS)


def test_two_captions_of_one_photo_are_not_each_others_negatives():
    scores = 50 * torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    floor = torch.tensor(2.0).log() / 4
    assert contrastive_loss(scores, torch.tensor([0, 0, 1])) == pytest.approx(floor)
