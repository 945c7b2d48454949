import shutil

import pytest

from groundedbert.tasks.builtin import TASKS
from inference import registry
from inference.jobs import checkpoint_jobs
from inference.jobs.file_jobs import score_file
from inference.models import FileJob, Job
from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels


@pytest.fixture
def site(empty_site, monkeypatch, trained_folder):
    """A home whose defaults are the tiny models tiny-cola and tiny-mnli, both loaded."""
    for task in TASKS.values():
        registry.add(trained_folder(task.name), f"tiny-{task.name}", task, (), "set-up", str)
        registry.make_default(f"tiny-{task.name}", "set-up", keep_previous=False)
    monkeypatch.setattr(live_models, "loaded", LoadedModels())
    live_models.refresh()
    return empty_site


@pytest.fixture
def work():
    """Does what the worker and the loader would."""

    def run():
        for job in Job.unfinished().order_by("pk"):
            checkpoint_jobs.run.call(job.pk)
        for job in FileJob.unfinished():
            score_file.call(str(job.pk))
        live_models.refresh()

    return run


@pytest.fixture
def archive(trained_folder, tmp_path):
    with open(shutil.make_archive(tmp_path / "model", "zip", trained_folder("cola")), "rb") as file:  # noqa: PTH123
        yield file


@pytest.fixture
def second(site, trained_folder):
    checkpoint = registry.add(trained_folder("cola"), "second", TASKS["cola"], (), "set-up", str)
    live_models.refresh()
    return checkpoint


@pytest.fixture
def ask(client):
    return lambda body, task="cola": client.post(f"/api/v1/predict/{task}", body, content_type="application/json")
