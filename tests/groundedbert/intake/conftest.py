import json
import shutil
from itertools import count

import pytest

from groundedbert import Predictor
from groundedbert.intake.check import check_and_store
from groundedbert.kinds.classifier.label_order import probe_set


@pytest.fixture
def upload(trained_folder, tmp_path):
    """A copy of a good MNLI classifier, to alter."""
    return shutil.copytree(trained_folder("mnli"), tmp_path / "upload")


@pytest.fixture
def edit_json():
    return lambda file, **changes: file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def take(tmp_path, torch_engine):
    """Checks a source, and gives the report and a predictor for what was stored."""
    numbers = count()

    def run(source, task="mnli", labels=(), limit=2**31, **options):
        scratch, target = (tmp_path / f"{name}{next(numbers)}" for name in ("scratch", "stored"))
        scratch.mkdir()
        report = check_and_store(
            source, task, labels, scratch=scratch, target=target, unpacked_limit=limit, announce=str, **options
        )
        return report, Predictor.load(target)

    return run


@pytest.fixture
def logits():
    return lambda predictor: predictor.logits(
        [predictor.encode(example.texts) for example in probe_set(predictor.task)]
    )
