from pathlib import Path
from typing import Any

from groundedbert.errors import NoClassifierError
from groundedbert.kinds.kind import Kind, Report, Upload

MATCHING = "matching"
"""The task of every matcher."""


def _load(folder: Path) -> Any:
    from groundedbert.kinds.matcher.matcher import Matcher

    return Matcher.load(folder)


def _check(upload: Upload) -> Report:
    raise NoClassifierError


MATCHER = Kind(
    name="matcher",
    task_of=lambda config: MATCHING if config.scores_photos else None,
    networks=lambda folder: [],
    load=_load,
    check=_check,
    takes_photos=True,
)
