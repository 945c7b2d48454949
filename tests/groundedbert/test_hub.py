import pytest

from groundedbert import hub
from groundedbert.config import HubModel


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A snapshot folder that stands in for the hub's cache, and the list of downloads that were asked for."""
    downloads = []
    monkeypatch.setattr(hub, "snapshot_download", lambda *args, **kwargs: str(tmp_path))
    monkeypatch.setattr(hub, "_download", lambda model: downloads.append(model.id) or tmp_path)
    return tmp_path, downloads


@pytest.mark.parametrize(
    ("files", "complete"),
    [
        (["config.json"], False),
        (["config.json", "model.safetensors"], True),
        (["config.json", "model-00001-of-00002.safetensors"], False),
        (["config.json", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"], True),
    ],
)
def test_the_network_is_used_only_to_complete_a_download(cache, files, complete):
    folder, downloads = cache
    for name in files:
        (folder / name).touch()
    hub.fetch(HubModel(id="example/encoder", revision="0" * 40))
    assert downloads == ([] if complete else ["example/encoder"])
