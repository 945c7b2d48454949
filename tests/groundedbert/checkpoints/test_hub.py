import json

import pytest
from huggingface_hub import constants, hf_hub_download, scan_cache_dir

from groundedbert.checkpoints import hub, hub_cache
from groundedbert.checkpoints.config import HubModel
from groundedbert.errors import CheckpointError
from tests.mock_hub import be_impatient

NAME = "example/encoder"
CONFIG = {"config.json": b"{}"}
TOKENIZER = {"tokenizer_config.json": b'{"a": 1}', "vocab.json": b'{"b": 2}', "merges.txt": b"b c"}
FILES = CONFIG | TOKENIZER | {"model.safetensors": b"weights" * 100}
SHARDS = {f"model-0000{n}-of-00002.safetensors": b"%d" % n for n in (1, 2)} | {"model.safetensors.index.json": b"[]"}
MODELS = {
    "whole": FILES,
    "sharded": CONFIG | TOKENIZER | SHARDS,
    "image encoder": CONFIG | {"preprocessor_config.json": b"[1]", "pytorch_model.bin": b"weights"},
}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def cache_only(model, names):
    for name in names:
        hf_hub_download(model.id, name, revision=model.revision)


def test_only_what_is_needed_is_downloaded_and_then_the_network_is_not_used(mock_hub):
    model = mock_hub.publish(NAME, FILES | {"pytorch_model.bin": b"older", "onnx/config.json": b"", "README.md": b""})
    assert hub.locate(NAME) == (model, hub.fetch(model))
    mock_hub.requests.clear()
    assert contents(hub.locate(f"{NAME}@{model.revision}")[1]) == FILES
    assert mock_hub.requests == []
    assert scan_cache_dir(mock_hub.cache).warnings == []


@pytest.mark.parametrize(("kind", "missing"), [(kind, name) for kind, files in MODELS.items() for name in files])
def test_a_cache_that_lacks_any_file_is_completed(mock_hub, kind, missing):
    model = mock_hub.publish(NAME, files := MODELS[kind])
    cache_only(model, files.keys() - {missing})
    mock_hub.requests.clear()
    assert contents(hub.fetch(model)) == files
    assert {request.rpartition("/")[2] for request in mock_hub.requests if "/resolve/" in request} == {missing}


def test_a_cache_with_only_the_weights_is_completed_or_the_hubs_fault_is_named(mock_hub):
    cache_only(model := mock_hub.publish(NAME, FILES), ["model.safetensors"])
    mock_hub.spoil("", (503, {}))
    with pytest.raises(CheckpointError, match="answered 503"):
        hub.fetch(model)
    mock_hub.faults.clear()
    assert contents(hub.fetch(model)) == FILES


@pytest.mark.parametrize("fault", [(500, {}), (401, {}), "drop"], ids=str)
def test_a_cached_model_is_found_by_name_while_the_hub_fails(mock_hub, fault):
    mock_hub.publish(NAME, {name: FILES[name] for name in FILES.keys() - {"tokenizer_config.json"}})
    found = hub.locate(NAME)
    mock_hub.spoil("", fault)
    assert hub.locate(NAME) == found


def test_a_branch_is_pinned_to_its_newest_commit(mock_hub):
    for version in (b"1", b"2"):
        model = mock_hub.publish(NAME, FILES | {"model.safetensors": version})
        assert hub.pin(f"{NAME}@main") == model


def test_the_encoders_folder_is_used_without_the_hub(mock_hub, tmp_path, monkeypatch):
    (tmp_path / NAME).mkdir(parents=True)
    monkeypatch.setenv("GROUNDEDBERT_ENCODERS", str(tmp_path))
    model, folder = hub.locate(NAME)
    assert (model.id, folder, mock_hub.requests) == (NAME, tmp_path / NAME, [])
    assert hub.pin(f"{NAME}@{'a' * 40}") == HubModel(id=NAME, revision="a" * 40)
    monkeypatch.delenv("GROUNDEDBERT_ENCODERS")
    with pytest.raises(CheckpointError, match=r"first read from a folder.*GROUNDEDBERT_ENCODERS"):
        hub.fetch(model)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("example/private", r"is private.*HF_TOKEN"),
        (f"{NAME}@v2", "has no revision 'v2'"),
        (f"{NAME}@{'a' * 40}", "has no revision 'aaa"),
        ("example/gguf", r"has no config\.json"),
        ("example/two--hyphens", "cannot be a hub id"),
        ("./no/such/folder", "neither a folder nor a hub id"),
    ],
)
def test_a_wrong_name_is_explained(mock_hub, source, reason):
    mock_hub.publish(NAME, FILES)
    mock_hub.publish("example/gguf", {"model.gguf": b""})
    with pytest.raises(CheckpointError, match=reason):
        hub.locate(source)


@pytest.mark.parametrize("where", ["/api/", r"HEAD .*config\.json", r"HEAD .*safetensors", r"GET .*safetensors"])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ((401, {"X-Error-Code": "GatedRepo"}), r"is gated.*HF_TOKEN"),
        ((403, {"X-Error-Code": "GatedRepo"}), "is gated"),
        ((404, {"X-Error-Code": "RepoNotFound"}), "does not exist, or is private"),
        ((401, {"X-Error-Message": "Invalid credentials in Authorization header"}), r"Invalid credentials.*HF_TOKEN"),
        ((403, {"X-Error-Message": "Access to this resource is disabled."}), "is disabled"),
        ((429, {}), r"429 Too Many Requests\. Try again later"),
        ((500, {}), r"500 Internal Server Error\. Try again later"),
    ],
)
def test_a_refusal_or_a_failure_keeps_its_reason(mock_hub, where, fault, reason):
    mock_hub.publish(NAME, FILES)
    mock_hub.spoil(where, fault)
    with pytest.raises(CheckpointError, match=f"Cannot fetch {NAME} .*{reason}"):
        hub.locate(NAME)


@pytest.mark.parametrize(
    ("where", "fault"),
    [("/api/", "hang"), ("/api/", "stall"), ("HEAD", "hang"), ("GET /example", "hang"), ("GET /example", "stall")],
)
def test_a_hang_ends_in_an_error_and_the_next_try_finishes_the_download(mock_hub, where, fault):
    cache_only(model := mock_hub.publish(NAME, FILES), CONFIG | TOKENIZER)
    mock_hub.spoil(where, fault)
    with pytest.MonkeyPatch.context() as patch:
        be_impatient(patch)
        with pytest.raises(CheckpointError, match="did not answer in time"):
            hub.fetch(model)
    mock_hub.faults.clear()
    assert contents(hub.fetch(model)) == FILES


def test_a_broken_connection_is_explained(mock_hub):
    model = mock_hub.publish(NAME, FILES)
    mock_hub.spoil(r"GET .*safetensors", "drop")
    with pytest.raises(CheckpointError, match="connection failed"):
        hub.fetch(model)


def test_offline_mode_is_explained(mock_hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CheckpointError, match=r"HF_HUB_OFFLINE is set.*GROUNDEDBERT_ENCODERS"):
        hub.locate(NAME)


@pytest.mark.parametrize("had", [[], ["config.json"], ["model.safetensors"], list(FILES)], ids=len)
@pytest.mark.parametrize("moved_on", [False, True], ids=["the same commit", "a newer commit"])
def test_taking_a_download_back_leaves_the_cache_as_it_was(mock_hub, tmp_path, had, moved_on):
    mock_hub.publish(NAME, FILES)
    for name in had:
        hf_hub_download(NAME, name)
    if moved_on:
        mock_hub.publish(NAME, FILES | {"config.json": json.dumps({"newer": True}).encode()})
    before = mock_hub.cached()
    with hub_cache.journaled(journal := tmp_path / "journal"):
        hub.locate(NAME)
    hub_cache.take_back(journal, keep=())
    assert mock_hub.cached() == before


def test_a_commit_that_another_program_fetched_meanwhile_is_not_taken_back(mock_hub, tmp_path):
    ours = mock_hub.publish(NAME, FILES)
    with hub_cache.journaled(journal := tmp_path / "journal"):
        hub.locate(NAME)
    theirs = mock_hub.publish(NAME, files := FILES | {"config.json": b"{ }"})
    cache_only(theirs, files)
    hub_cache.take_back(journal, keep=())
    assert contents(hub_cache.snapshot(theirs)) == files
    assert not hub_cache.snapshot(ours).exists()
