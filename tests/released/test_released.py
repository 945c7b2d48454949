import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import torch
from django.contrib.auth.models import User
from django.core.management import call_command

from groundedbert import GroundedBERT, Predictor
from groundedbert.modeling.captions_and_regions import Captions
from inference import registry
from inference.models import Checkpoint, Evaluation
from tests import scenes

HERE = Path(__file__).parent
DESCRIBE = """
from inference import registry
registry.set_up()
admin, kept = User.objects.get(), Checkpoint.objects.get(task="cola", is_default=True)
print(admin.check_password("a test's own password"), admin.groups.get().permissions.get().codename, admin.auth_token)
print(kept, (kept.folder / "config.json").exists(), kept.evaluations.get().evaluation_set.examples[1])
print(Change.objects.count(), Job.objects.get().status, FileJob.objects.get().file_name)
"""


def assert_answers_as_it_did(predictor):
    expected = json.loads((HERE / "format-1.json").read_text())
    answers = [verdict.probabilities["acceptable"] for verdict in predictor.predict_many(expected)]
    assert answers == pytest.approx(list(expected.values()), abs=1e-4)


def test_a_format_1_checkpoint_answers_as_it_did(torch_engine):
    assert_answers_as_it_did(Predictor.load(HERE / "format-1"))


def test_the_first_releases_database_is_migrated_whole(tmp_path):
    dump = (HERE / "database-0.1.0.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
        database.executescript(dump)
    shutil.copytree(HERE / "format-1", tmp_path / "checkpoints" / re.findall(r"'kept','cola','(\w+)'", dump)[0])
    environment = os.environ | {"GROUNDEDBERT_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    command = [sys.executable, "manage.py", "shell", "-c", DESCRIBE]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert result.stdout.splitlines()[-3:] == [
        f"True add_checkpoint {'0' * 40}",
        "kept True [['Café the it.'], 'unacceptable']",
        "3 queued a.txt",
    ], result.stderr


def test_an_earlier_backup_is_restored(empty_site):
    call_command("restore", HERE / "backup-0.2.0.zip")
    assert User.objects.get().groups.get().permissions.get().codename == "add_checkpoint"
    assert Evaluation.objects.get().checkpoint == Checkpoint.objects.get(task="cola", is_default=True)
    assert_answers_as_it_did(registry.load("kept"))


def answers_of_format_2():
    model, photo = GroundedBERT.from_pretrained(HERE / "format-2"), scenes.paint(["dog", "car", "book", "soup"])
    tokens, grounding = model.tokenizer.encode(("my dog",)), model.grounding
    captions = Captions(grounding.text(model.caption_states([tokens])), torch.tensor([len(tokens)]))
    photos = grounding.embed_photos(scenes.QuarterDetector()([photo]))
    attention = grounding.cross_modal.box_attention(captions, photos)[0, 2].tolist()
    return [
        model.predict("My dog ran.").probabilities["acceptable"],
        grounding.scores(captions, photos).item(),
        *attention,
    ]


def test_a_format_2_checkpoint_answers_scores_and_attends_as_it_did():
    assert answers_of_format_2() == pytest.approx(json.loads((HERE / "format-2.json").read_text()), abs=1e-4)
