import pytest

from groundedbert.engines import graphs
from groundedbert.engines.photo_encoder import photo_network
from groundedbert.errors import CheckpointError


def test_an_export_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDEDBERT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(graphs, "EXPORT_SECONDS", 0)
    with pytest.raises(CheckpointError, match="was stopped after"):
        graphs.graph_folder(photo_network(tmp_path / "encoder"))
