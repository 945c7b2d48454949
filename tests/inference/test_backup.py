import shutil
import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from groundedbert import Predictor
from inference import registry
from inference.models import Change, Checkpoint

SENTENCE = "The zebrafish swam."


@pytest.fixture
def backup(site, admin_user, client, tmp_path):
    client.post("/files/", {"task": "cola", "file": SimpleUploadedFile("zebrafish.txt", SENTENCE.encode())})
    call_command("backup", file := tmp_path / "backup.zip")
    return file


def lose_everything(site):
    for model in (Checkpoint, Change, User):
        model.objects.all().delete()
    shutil.rmtree(site / "checkpoints")


def test_a_lost_site_is_restored_and_answers_as_before(site, backup):
    before, changes = Predictor.load(registry.find("tiny-cola").folder).predict(SENTENCE), Change.objects.count()
    lose_everything(site)
    call_command("restore", backup)
    assert Predictor.load(Checkpoint.default_for("cola").folder).predict(SENTENCE) == before
    assert Change.objects.count() == changes
    assert User.objects.get().check_password("password")


def test_an_own_task_is_restored_and_served(site, own_task, ask, work, tmp_path):
    own_task(pair=True)
    before = ask({"text": "A dog.", "text_pair": "A cat."}, "formality").json()
    call_command("backup", tmp_path / "backup.zip")
    lose_everything(site)
    work()
    assert ask({"text": "A dog.", "text_pair": "A cat."}, "formality").status_code == 404
    call_command("restore", tmp_path / "backup.zip")
    work()
    assert ask({"text": "A dog.", "text_pair": "A cat."}, "formality").json() == before


def test_a_backup_is_private_and_has_nothing_of_visitors(backup):
    assert backup.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(backup) as archive:
        assert not any(b"zebrafish" in archive.read(name) for name in archive.namelist())


def test_nothing_is_overwritten(backup):
    with pytest.raises(CommandError, match="already exists"):
        call_command("backup", backup)
    with pytest.raises(CommandError, match="already has users or checkpoints"):
        call_command("restore", backup)


def test_a_cut_backup_is_refused_and_a_whole_one_still_fits(site, backup, tmp_path):
    lose_everything(site)
    (cut := tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-5000])
    with pytest.raises(CommandError, match="not a whole backup"):
        call_command("restore", cut)
    call_command("restore", backup)
    assert User.objects.exists()


def test_a_backup_that_would_lack_a_checkpoint_is_not_written(site, tmp_path):
    shutil.rmtree(registry.find("tiny-mnli").folder)
    with pytest.raises(CommandError, match="files of tiny-mnli are missing"):
        call_command("backup", tmp_path / "backup.zip")
    assert not (tmp_path / "backup.zip").exists()
