import pytest

from groundedbert.modeling.vision import loading
from tests import scenes


@pytest.fixture(scope="session")
def scene_folder(tmp_path_factory):
    return scenes.save_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture
def quarter_detector(monkeypatch):
    monkeypatch.setattr(loading, "load_photo_encoder", lambda *_settings: scenes.QuarterDetector())
