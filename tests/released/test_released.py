import json
import os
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
UPGRADE_AND_RUN_QUEUED_JOB = """
from django.core.management import call_command
from inference import registry
registry.set_up()
call_command("db_worker", queue_name="switches", batch=True, startup_delay=False, reload=False, verbosity=0)
"""
DESCRIBE = """
admin, kept = User.objects.get(), Checkpoint.objects.get(task="cola", is_default=True)
print(admin.check_password("a test's own password"), admin.groups.get().permissions.get().codename, admin.auth_token)
print(kept, (kept.folder / "config.json").exists(), kept.evaluations.get().evaluation_set.examples[1])
print(Change.objects.count(), Job.objects.get().status, FileJob.objects.get().file_name)
"""
DESCRIBE_OWN_TASK = """
kept = Checkpoint.objects.get(task="same-topic", is_default=True)
from inference.registry import site_tasks
labels = site_tasks.registered()[kept.task].label_names
print(labels, kept.evaluations.get().evaluation_set.examples, Job.objects.get().status)
"""


def assert_answers_as_it_did(predictor):
    expected = json.loads((HERE / "format-1.json").read_text())
    answers = [verdict.probabilities["acceptable"] for verdict in predictor.predict_many(expected)]
    assert answers == pytest.approx(list(expected.values()), abs=1e-4)


def test_a_format_1_checkpoint_answers_as_it_did(torch_engine):
    assert_answers_as_it_did(Predictor.load(HERE / "format-1"))


def open_database(home, release, checkpoint, script):
    """The lines that `script` prints in a home with that release's database, once its queued job has run."""
    dump = (HERE / f"database-{release}.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(home / "db.sqlite3")) as database:
        database.executescript(dump)
        (stored_as,) = database.execute("SELECT stored_as FROM inference_checkpoint WHERE name = 'kept'").fetchone()
    shutil.copytree(HERE / checkpoint, home / "checkpoints" / stored_as)
    environment = os.environ | {"GROUNDEDBERT_HOME": str(home), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    command = [sys.executable, "manage.py", "shell", "-c", UPGRADE_AND_RUN_QUEUED_JOB + script]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_the_first_releases_database_is_migrated_whole_and_its_queued_job_runs(tmp_path, torch_engine):
    assert open_database(tmp_path, "0.1.0", "format-1", DESCRIBE)[-3:] == [
        f"True add_checkpoint {'0' * 40}",
        "kept True [['Café the it.'], 'unacceptable']",
        "3 done a.txt",
    ]


def test_a_database_with_an_own_task_opens_whole_and_its_queued_job_runs(tmp_path, torch_engine):
    described = open_database(tmp_path, "0.5.0", "format-3", DESCRIBE_OWN_TASK)[-1]
    assert described == "('Café', 'no', 'yes') [[['A dog.', 'A cat.'], 'Café']] done"


def test_a_format_3_checkpoint_keeps_its_own_task_and_answers_as_it_did(torch_engine):
    predictor, expected = Predictor.load(HERE / "format-3"), json.loads((HERE / "format-3.json").read_text())
    assert (predictor.task.name, predictor.task.columns) == ("same-topic", ("first", "second", "same"))
    assert predictor.predict("My dog ran.", "It rained.").probabilities == pytest.approx(expected, abs=1e-4)


def test_an_earlier_backup_is_restored(empty_site):
    call_command("restore", HERE / "backup-0.2.0.zip")
    assert User.objects.get().groups.get().permissions.get().codename == "add_checkpoint"
    assert Evaluation.objects.get().checkpoint == Checkpoint.objects.get(task="cola", is_default=True)
    assert_answers_as_it_did(Predictor.load(registry.find("kept").folder))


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
