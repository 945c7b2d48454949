"""A folder for all that a running file job writes on this machine, so that none of it outlives the job."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from inference.models import FileJob

_PREFIX = "file-job-"


@contextmanager
def folder_for(job: FileJob) -> Iterator[Path]:
    (folder := settings.SCRATCH_DIR / f"{_PREFIX}{job.pk}").mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def temporary_files_in(folder: Path) -> Iterator[None]:
    """openpyxl keeps a sheet's rows in a temporary file, and has no setting for its place."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def is_abandoned() -> bool:
    """Whether this machine is working on a job that has been deleted or given up."""
    running = FileJob.objects.filter(status=FileJob.Status.RUNNING)
    return any(not running.filter(pk=folder.name.removeprefix(_PREFIX)).exists() for folder in _folders())


def clear() -> None:
    """Deletes every job's folder. Call it only once the process that ran file jobs has ended."""
    for folder in _folders():
        shutil.rmtree(folder, ignore_errors=True)


def _folders() -> list[Path]:
    return list(settings.SCRATCH_DIR.glob(f"{_PREFIX}*"))
