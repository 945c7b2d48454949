import json
import random
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from groundedbert.checkpoints.config import HubModel
from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.evaluation.any_task import evaluate_similarity
from groundedbert.modeling import pooling
from groundedbert.tasks.builtin import STSB
from tests import tiny

SYNONYMS = [("dog", "man"), ("car", "train"), ("book", "park"), ("soup", "old")]


def write_ratings(file):
    """Two sentences are alike if their last words are in one pair of SYNONYMS, which only the ratings reveal."""
    chance, rows = random.Random(0), ["sentence1,sentence2,score"]
    for _ in range(300):
        first, second = chance.choice(SYNONYMS), chance.choice(SYNONYMS)
        starts = chance.choices(["the", "my", "a"], k=2)
        rows.append(f"{starts[0]} {first[0]},{starts[1]} {second[1]},{5 * (first == second)}")
    file.write_text("\n".join(rows))
    return file


def test_encode_agrees_with_the_ratings_after_distilling(encoder_folder, tmp_path, monkeypatch):
    encoder, rated = encoder_folder("bert"), write_ratings(tmp_path / "rated.csv")
    monkeypatch.chdir(encoder.parent)  # The folder's name then serves as the encoder's id.
    options = {"encoders": [encoder.name], "teacher": str(encoder_folder("roberta")), "output": tmp_path, "epochs": 20}
    call_command("distill", str(rated), stdout=(printed := StringIO()), **options)

    _, held_out = hold_out(read_examples(rated, STSB), 1000)
    untrained, trained = tiny.grounded_model(encoder), tiny.grounded_model(encoder)
    trained.config = trained.config.replace(encoder=HubModel(id=encoder.name, revision="0" * 40))
    monkeypatch.setattr(pooling, "SHIPPED_POOLINGS", tmp_path)
    scores = evaluate_similarity(trained.encode, held_out)
    assert evaluate_similarity(untrained.encode, held_out)["pearson"] < 0.5 < 0.8 < scores["pearson"]
    assert json.loads(printed.getvalue())[encoder.name]["pearson"] == pytest.approx(scores["pearson"], abs=0.02)
    with pytest.raises(CommandError, match="already exists"):
        call_command("distill", str(rated), **options)


def test_ratings_on_another_scale_are_refused(tmp_path):
    (tmp_path / "rated.csv").write_text("sentence1,sentence2,score\n" + "A dog.,A cat.,80\n" * 100)
    with pytest.raises(CommandError, match="from 0 to 5"):
        call_command("distill", str(tmp_path / "rated.csv"), encoders=["unused"], teacher="unused", output=tmp_path)
