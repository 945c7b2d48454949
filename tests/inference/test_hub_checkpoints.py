"""Adding a checkpoint by its hub id: what a refusal says, and what it leaves in the Hugging Face cache."""

import json
import shutil

import pytest
from pytest_django.asserts import assertContains

from groundedbert import GroundedBERT
from groundedbert.checkpoints import hub, hub_cache
from groundedbert.errors import CheckpointError
from groundedbert.tasks.builtin import COLA, MNLI
from inference import registry
from inference.models import Checkpoint
from inference.storage import checkpoint_files
from tests.mock_hub import be_impatient

pytestmark = pytest.mark.usefixtures("empty_site")

NAME = "example/model"


@pytest.fixture
def published(mock_hub, trained_folder):
    return mock_hub.publish(NAME, trained_folder("cola"))


def add(source, task, name="mine"):
    return registry.add(source, name, task.name, (), "test", str)


def test_an_accepted_model_stays_in_the_cache_and_a_later_refusal_leaves_it_there(mock_hub, published, empty_site):
    assert checkpoint_files.read_config(add(NAME, COLA)).encoder == published
    before = mock_hub.cached()
    with pytest.raises(CheckpointError, match="has 2 classes"):
        add(NAME, MNLI, "again")
    assert mock_hub.cached() == before
    assert hub_cache.is_complete(hub_cache.snapshot(published))
    assert not list((empty_site / "staging").iterdir())


def test_a_refused_model_leaves_no_download(mock_hub, published):
    with pytest.raises(CheckpointError, match="has 2 classes"):
        add(NAME, MNLI)
    assert mock_hub.cached() == {}


def test_a_refused_adapter_leaves_no_download_of_its_base(mock_hub, published, tmp_path):
    (folder := tmp_path / "adapter").mkdir()
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": NAME}))
    with pytest.raises(CheckpointError, match="weights are missing"):
        add(folder, COLA)
    assert any("safetensors" in request for request in mock_hub.requests)
    assert mock_hub.cached() == {}


def test_a_refused_checkpoint_of_ours_leaves_no_download_of_its_encoder(mock_hub, published, tmp_path):
    GroundedBERT.from_pretrained(add(NAME, COLA).folder).save_pretrained(tmp_path / "ours")
    Checkpoint.objects.update(is_default=False)  # This site has no other for CoLA.
    registry.remove("mine", "test")
    shutil.rmtree(mock_hub.cache)
    (tmp_path / "ours/model.safetensors").write_bytes(b"broken")
    with pytest.raises(CheckpointError, match="truncated or damaged"):
        add(tmp_path / "ours", COLA)
    assert mock_hub.cached() == {}


def test_a_download_that_another_checkpoint_needs_is_kept(mock_hub, published):
    add(NAME, COLA)
    shutil.rmtree(mock_hub.cache)  # As for a shipped checkpoint that has not been offered yet.
    with pytest.raises(CheckpointError, match="has 2 classes"):
        add(NAME, MNLI, "again")
    assert hub_cache.is_complete(hub_cache.snapshot(published))


def test_the_download_of_a_check_that_was_killed_is_swept(mock_hub, published, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint_files.Stage, "clear", lambda stage: None)
        with checkpoint_files.staging() as stage, hub_cache.journaled(stage.downloads):
            hub.locate(NAME)
    assert mock_hub.cached()
    checkpoint_files.sweep()
    assert mock_hub.cached() == {}


@pytest.mark.parametrize(
    ("where", "fault", "reason"),
    [
        (r"HEAD .*safetensors", (403, {"X-Error-Code": "GatedRepo"}), "It is gated."),
        (r"GET .*safetensors", (502, {}), "answered 502 Bad Gateway"),
        ("/api/", "hang", "did not answer in time"),
    ],
)
def test_the_admin_is_told_what_the_hub_did(admin_client, mock_hub, published, work, monkeypatch, where, fault, reason):
    mock_hub.spoil(where, fault)
    if fault == "hang":
        be_impatient(monkeypatch)
    job = admin_client.post("/admin/inference/checkpoint/add/", {"name": "mine", "task": "cola", "hub_id": NAME})
    work()
    assertContains(admin_client.get(job["Location"]), reason)
    assert (mock_hub.cached(), Checkpoint.objects.count()) == ({}, 0)
