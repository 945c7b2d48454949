from functools import cache

import pytest
import torch
from hypothesis import settings

from demo_site.environment import storage_backend
from groundedbert.tasks.builtin import TASKS
from tests import tiny
from tests.mock_hub import running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)  # Tiny models gain nothing from more, and two processes run the tests.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The end-to-end tests share one server, so one process runs them all."""
    for item in items:
        if item.path.parent.name == "end_to_end":
            item.add_marker(pytest.mark.xdist_group("site"))


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """architecture → a folder with a random transformers classifier."""
    return cache(lambda name: tiny.save(tmp_path_factory.mktemp(name), *tiny.make_classifier(name)))


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    """task name → a folder with a BERT classifier that passes the probe set, with unnamed labels."""

    @cache
    def build(name):
        task = TASKS[name]
        parts = tiny.memorise(*tiny.make_classifier("bert", len(task.labels)), task)
        return tiny.save(tmp_path_factory.mktemp(name), *parts)

    return build


@pytest.fixture(scope="session")
def named_classifier(tmp_path_factory):
    """(labels, config changes) → a new folder with a random BERT classifier, whose bias makes it pass as trained."""

    def build(labels, **changes):
        model, tokenizer = tiny.make_classifier("bert", len(labels), num_hidden_layers=1, **changes)
        model.config.id2label = dict(enumerate(labels))
        model.config.label2id = {label: index for index, label in enumerate(labels)}
        torch.nn.init.constant_(model.classifier.bias, 0.01)
        return tiny.save(tmp_path_factory.mktemp("named"), model, tokenizer)

    return build


@pytest.fixture(params=tiny.ARCHITECTURES, scope="session")
def architecture(request):
    return request.param


@pytest.fixture
def torch_engine(monkeypatch):
    """Spares the export, in tests that are not about engines."""
    monkeypatch.setenv("GROUNDEDBERT_ENGINE", "torch")


@pytest.fixture
def mock_hub(tmp_path, monkeypatch):
    with running(tmp_path, monkeypatch) as server:
        yield server


@pytest.fixture
def empty_site(db, settings, tmp_path, monkeypatch, torch_engine):
    """A new home."""
    monkeypatch.setenv("GROUNDEDBERT_HOME", str(home := tmp_path / "home"))
    settings.HOME, settings.CHECKPOINTS_DIR = home, home / "checkpoints"
    settings.STORAGES = settings.STORAGES | {"default": storage_backend("", home)}
    settings.SCRATCH_DIR = settings.FILE_UPLOAD_TEMP_DIR = home / "scratch"
    for folder in ("scratch", "uploads"):
        (home / folder).mkdir(parents=True)
    return home
