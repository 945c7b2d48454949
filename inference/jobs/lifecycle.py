"""What every kind of queued work shares: its upload, and how it is started, ended, and given up after a crash."""

import logging
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from groundedbert.errors import GroundedBERTError
from inference.models import FileJob, Job, Work
from inference.storage import checkpoint_files, faults, shared_files

logger = logging.getLogger(__name__)

W = TypeVar("W", bound=Work)

_UNCLAIMED_UPLOAD_LIFE = timedelta(minutes=10)


def keep_upload(upload: UploadedFile) -> str:
    """Moves a request's file to where any replica's worker finds it, and returns its name there."""
    name = uuid.uuid4().hex
    shared_files.put(f"uploads/{name}", upload)
    return name


def clear_unclaimed_uploads() -> None:
    """Deletes the uploads of requests that failed, or were killed, before their job was stored."""
    claimed = {work.upload for kind in (Job, FileJob) for work in kind.unfinished()}
    cutoff = timezone.now() - _UNCLAIMED_UPLOAD_LIFE
    for key in set(shared_files.list_files("uploads")) - claimed:
        with suppress(FileNotFoundError):
            if shared_files.modified(key) < cutoff:
                shared_files.delete(key)
    for partial in settings.SCRATCH_DIR.glob("*.upload*"):  # Django's name for an upload that is still arriving.
        with suppress(FileNotFoundError):
            if partial.stat().st_mtime < cutoff.timestamp():
                partial.unlink()


def perform(selected: QuerySet[W], action: Callable[[W], str]) -> None:
    """Runs `action` on the selected row, unless another worker has taken it, and stores the outcome."""
    waiting = selected.filter(status=Work.Status.QUEUED)
    if not waiting.update(status=Work.Status.RUNNING, replica=settings.REPLICA, heartbeat=Now()):
        return
    for work in selected:
        try:
            _finish(work, Work.Status.DONE, action(work))
        except Exception as error:
            fault, is_ours = faults.recognise(error), isinstance(error, GroundedBERTError)
            if fault or not is_ours:
                logger.exception("The job %s failed.", work)
            reason = str(error) if is_ours else "It failed on the server, whose log has the cause."
            _finish(work, Work.Status.FAILED, fault.message if fault else reason)


def give_up(stranded: Iterable[Work], reason: str) -> None:
    for work in stranded:
        _finish(work, Work.Status.FAILED, f"{reason} Start it again.")
    checkpoint_files.sweep()


def _finish(work: Work, status: str, message: str) -> None:
    """Stores the outcome, unless the job has one: a job that was given up does not become done, nor the reverse."""
    if work.upload:
        with suppress(faults.StorageError):  # `clear_unclaimed_uploads` deletes it later.
            shared_files.delete(work.upload)
    # A message can quote a file, and databases store neither lone surrogates nor NUL.
    work.update(status=status, message=message.encode(errors="replace").decode().replace("\0", ""))
