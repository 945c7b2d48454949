"""Real gunicorn, the real worker and the shipped models."""

import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from groundedbert.tasks.builtin import COLA
from tests import tiny
from tests.end_to_end.site import DISPUTED, PASSWORD, Site


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """The environment of a home with an admin in it."""
    environment = {"GROUNDEDBERT_HOME": str(tmp_path_factory.mktemp("home")), "GROUNDEDBERT_WORKER_TIMEOUT": "8"}
    environment["DJANGO_SETTINGS_MODULE"] = "demo_site.settings"
    command = [sys.executable, "manage.py", "createsuperuser", "--no-input", "--username=admin", "--email="]
    subprocess.run(command, env=os.environ | environment | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}, check=True)
    return environment


@pytest.fixture(scope="session")
def site(home):
    running = Site(home)
    running.start()
    yield running
    running.kill()


@pytest.fixture(scope="session")
def contrary_archive(tmp_path_factory):
    """A CoLA classifier that passes the checks, and rejects a sentence that the shipped one accepts."""
    parts = tiny.memorise(*tiny.make_classifier("bert", 2), COLA, also=[((DISPUTED,), 1)])
    folder = tiny.save(tmp_path_factory.mktemp("contrary"), *parts)
    return shutil.make_archive(folder, "zip", folder)


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)
