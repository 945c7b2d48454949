"""A home that is missing, or that cannot be written in."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.test import Client
from pytest_django.asserts import assertContains

from demo_site.environment import SettingError
from demo_site.folders import writing_in
from inference.storage import faults


def manage(home, *arguments):
    environment = os.environ | {"GROUNDEDBERT_HOME": str(home), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    command = [sys.executable, "-m", "demo_site.cli", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    (message,) = result.stderr.splitlines()
    return message


@pytest.fixture
def make_read_only(monkeypatch):
    """Permissions do not bind root, as whom tests may run."""

    def make(folder, real=os.access):
        monkeypatch.setattr(os, "access", lambda path, mode, **more: path != folder and real(path, mode, **more))

    return make


def test_a_backup_of_a_missing_or_empty_home_is_refused(tmp_path):
    home, file = tmp_path / "misspelt", tmp_path / "site.zip"
    assert f"{home} does not exist" in manage(home, "backup", file)
    assert not home.exists()
    home.mkdir()
    assert "There is no site to back up" in manage(home, "backup", file)
    assert not file.exists()


def test_a_backup_into_a_missing_or_read_only_folder_names_it(empty_site, tmp_path, make_read_only):
    with pytest.raises(CommandError, match="elsewhere is missing"):
        call_command("backup", tmp_path / "elsewhere/site.zip")
    make_read_only(tmp_path)
    with pytest.raises(CommandError, match=f"{tmp_path} is read-only"):
        call_command("backup", tmp_path / "site.zip")


def test_a_command_whose_home_cannot_be_made_ends_with_one_line(tmp_path):
    (file := tmp_path / "file").touch()
    assert manage(file / "home", "serve").startswith("GROUNDEDBERT_HOME must name a folder")


def test_djangos_own_commands_end_with_one_line_too(tmp_path):
    (tmp_path / "db.sqlite3").mkdir()
    assert "cannot use its database" in manage(tmp_path, "createsuperuser")


def test_a_home_that_is_a_file_or_read_only_is_named(tmp_path, make_read_only):
    (file := tmp_path / "file").touch()
    make_read_only(tmp_path)
    for folder, problem in {file: "is a file", tmp_path: "is read-only"}.items():
        with pytest.raises(SettingError, match=f"{folder} {problem}"), writing_in(folder, "HOME"):
            pass


def test_a_server_whose_home_has_vanished_says_so_and_still_predicts(site, ask):
    shutil.rmtree(site)
    upload = {"task": "cola", "file": SimpleUploadedFile("a.txt", b"It rained.")}
    response = Client(raise_request_exception=False).post("/files/", upload)
    assertContains(response, "cannot use its home folder, which is missing", status_code=503)
    assert str(site) not in response.text
    assert ask({"sentence": "It rained."}).status_code == 200


def test_a_database_error_in_a_read_only_home_blames_the_home(empty_site, make_read_only):
    def refuse(*_):
        raise OperationalError("unable to open database file")

    make_read_only(empty_site)
    with connection.execute_wrapper(refuse):
        answer = Client(raise_request_exception=False).get("/api/v1/jobs/1", headers={"Authorization": "Bearer key"})
    assert (answer.status_code, answer.json()["code"]) == (503, "home_unavailable")


def test_only_a_refused_file_in_the_home_is_the_homes_fault(empty_site, tmp_path):
    inside, outside = (OSError(errno.EACCES, "Denied", str(folder / "a.lock")) for folder in (empty_site, tmp_path))
    assert (faults.recognise(inside).code, faults.recognise(outside)) == ("home_unavailable", None)
