import json

import pytest
import torch
from django.core.management import CommandError, call_command

from groundedbert import GroundedBERT
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.modeling.vision.patches import PatchEncoder
from groundedbert.training.ground.settings import settings_for
from tests import tiny

pytestmark = pytest.mark.django_db

SMALL = ["--dim=16", "--text-width=32", "--photo-width=32", "--heads=2", "--blocks=1", "--batch-size=60"]


@pytest.fixture
def run(capsys):
    def run(command, *arguments):
        call_command(command, *arguments)
        output = capsys.readouterr().out
        return json.loads(output) if output.startswith("{") else output

    return run


@pytest.mark.parametrize("options", [[], ["--alignment=transport", "--grid=2"]])
def test_grounding_matches_captions_to_photos_from_features_computed_once(
    tmp_path, encoder_folder, monkeypatch, run, options
):
    photos, image_encoder = tmp_path, tiny.save_photos_and_encoder(tmp_path)
    seen, encode = [], PatchEncoder.encode
    monkeypatch.setattr(PatchEncoder, "encode", lambda self, pixels: seen.extend(pixels) or encode(self, pixels))

    shared = [photos, f"--image-encoder={image_encoder}", "--split=train"]
    training = [f"--encoder={encoder_folder('bert')}", "--epochs=120", "--learning-rate=0.01", "--hidden-sizes=64"]
    run("ground", *shared, *training, *options, "--dim=8", f"--output={photos / 'out'}")
    assert run("evaluate", "retrieval", *shared, f"--model={photos / 'out'}", "--record=colours")["R@1"] > 80
    assert "| colours | R@1" in (photos / "out/README.md").read_text()
    assert len(seen) == len(tiny.COLOURS)


def test_vgbert_trains_the_top_layers_alone_and_keeps_them(tmp_path, encoder_folder, run):
    shared = [tmp_path, f"--image-encoder={tiny.save_photos_and_encoder(tmp_path)}", "--split=train"]
    training = ["--method=vgbert", "--trained-layers=2", "--grid=2", "--dim=8", "--epochs=60", "--learning-rate=0.02"]
    run("ground", *shared, *training, f"--encoder={encoder_folder('bert')}", f"--output={tmp_path / 'out'}")
    assert run("evaluate", "retrieval", *shared, f"--model={tmp_path / 'out'}")["R@1"] > 80
    before = load_pretrained(encoder_folder("bert")).transformer.state_dict()
    after = GroundedBERT.from_pretrained(tmp_path / "out").encoder.transformer.state_dict()
    changed = {".".join(name.split(".")[:3]) for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"encoder.layer.2", "encoder.layer.3"}


@pytest.mark.usefixtures("quarter_detector")
def test_words_come_to_attend_to_their_objects_and_still_do_after_fine_tuning(
    tmp_path, scene_folder, encoder_folder, run
):
    shared = [scene_folder, "--split=val", f"--image-encoder={scene_folder}"]
    training = ["--method=objects", *SMALL, "--hidden-sizes=64", "--epochs=70", "--learning-rate=0.01"]
    run("ground", *shared, *training, f"--encoder={encoder_folder('bert')}", f"--output={tmp_path / 'objects'}")
    assert run("evaluate", "retrieval", *shared, f"--model={tmp_path / 'objects'}")["R@1"] > 50
    boxes = run("evaluate", "boxes", *shared, f"--model={tmp_path / 'objects'}")
    assert (boxes["chance"], boxes["and named"], boxes["mentions"]) == (25, 100, 15 * 8 * 4)
    assert boxes["attention"] > 1.5 * max(boxes["chance"], boxes["other words"])

    (tmp_path / "cola.csv").write_text("sentence,label\n" + "the dog,1\ndog the,0\n" * 4)
    run(
        "finetune",
        "cola",
        tmp_path / "cola.csv",
        f"--grounding={tmp_path / 'objects'}",
        f"--output={tmp_path / 'cola'}",
    )
    assert run("evaluate", "boxes", *shared, f"--model={tmp_path / 'cola'}") == boxes


@pytest.mark.usefixtures("quarter_detector")
def test_vilbert_retrieves_zero_shot_and_better_once_fine_tuned(tmp_path, scene_folder, encoder_folder, run):
    shared = [scene_folder, "--split=val", f"--image-encoder={scene_folder}"]
    training = [*shared, "--method=vilbert", "--learning-rate=0.01"]
    run("ground", *training, *SMALL, "--epochs=90", f"--encoder={encoder_folder('bert')}", f"--output={tmp_path / 'a'}")
    run("ground", *training, "--epochs=60", f"--start-from={tmp_path / 'a'}", f"--output={tmp_path / 'b'}")
    zero_shot, tuned = (run("evaluate", "retrieval", *shared, f"--model={tmp_path / name}")["R@1"] for name in "ab")
    assert 2 * 100 / 15 < zero_shot < tuned


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tasks=words"], "tasks is a setting of objects and vilbert only"),
        (["--method=objects", "--heads=5"], "multiples of the number of heads"),
        (["--method=objects", "--tasks=mlm"], "choose from words, regions, matching"),
        (["--grid=2"], "needs the alignment"),
        (["--image-encoder=faster-rcnn"], "needs a vision Transformer"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(tmp_path, scene_folder, encoder_folder, options, cause):
    arguments = [scene_folder, "--split=val", f"--encoder={encoder_folder('bert')}", f"--output={tmp_path / 'out'}"]
    with pytest.raises(CommandError, match=cause):
        call_command("ground", *arguments, *options)


def test_a_given_size_goes_before_the_papers():
    settings = settings_for("vilbert", "encoder", paper_sizes=True, blocks=2, boxes=None)
    assert (settings.cross_modal.photo_width, settings.cross_modal.blocks, settings.boxes) == (1024, 2, 36)
