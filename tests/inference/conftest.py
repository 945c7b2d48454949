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
    for task in TASKS:
        registry.add(trained_folder(task), f"tiny-{task}", task, (), "set-up", str)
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
    checkpoint = registry.add(trained_folder("cola"), "second", "cola", (), "set-up", str)
    live_models.refresh()
    return checkpoint


@pytest.fixture
def own_task(site, named_classifier):
    """Serves a tiny model, with arbitrary verdicts, for a task of the admin's own, and returns its checkpoint."""

    def serve(task="formality", labels=("informal", "formal"), pair=False, name=None):
        checkpoint = registry.add(named_classifier(labels), name or f"tiny-{task}", task, (), "set-up", str, pair)
        live_models.refresh()
        return checkpoint

    return serve


@pytest.fixture
def ask(client):
    return lambda body, task="cola": client.post(f"/api/v1/predict/{task}", body, content_type="application/json")
