"""Sees to it that no job is stuck and no file is left over, whichever replica stops or dies."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now

from inference.jobs import checkpoint_jobs, file_jobs, file_scratch
from inference.jobs.lifecycle import clear_unclaimed_uploads, give_up
from inference.models import FileJob, Job, Work
from inference.storage import checkpoint_files

QUEUES = (*checkpoint_jobs.QUEUES, file_jobs.QUEUE)

_SILENCE = timedelta(minutes=2)


def give_up_running(queue: str, reason: str) -> None:
    """Once this replica's process for the queue has ended. Its job may be what killed it, so that is not run again."""
    if queue == file_jobs.QUEUE:
        file_scratch.clear()
    give_up(_running_here(queue), reason)


def hand_back() -> None:
    """After an orderly stop: another replica, or the next start, does this one's jobs from the beginning."""
    file_scratch.clear()
    for queue in QUEUES:
        if _running_here(queue).update(status=Work.Status.QUEUED, message=""):
            enqueue_waiting(queue)
    checkpoint_files.sweep()


def tend() -> None:
    for queue in QUEUES:
        _running_here(queue).update(heartbeat=Now())
        give_up(_running(queue).exclude(heartbeat__gt=Now() - _SILENCE), "The server that ran it has gone silent.")
    file_jobs.discard_expired()
    file_jobs.clear_unclaimed_results()
    clear_unclaimed_uploads()
    checkpoint_files.drop_stale_copies()


def enqueue_waiting(queue: str) -> None:
    """A process may have died between taking a job's ticket and starting it. A second ticket does no harm."""
    enqueue: Any = file_jobs.enqueue if queue == file_jobs.QUEUE else checkpoint_jobs.enqueue
    for work in _work_of(queue).filter(status=Work.Status.QUEUED).order_by("created"):
        enqueue(work)


def _work_of(queue: str) -> QuerySet[Any]:
    return (
        FileJob.objects.all()
        if queue == file_jobs.QUEUE
        else Job.objects.filter(kind__in=checkpoint_jobs.QUEUES[queue])
    )


def _running(queue: str) -> QuerySet[Any]:
    return _work_of(queue).filter(status=Work.Status.RUNNING)


def _running_here(queue: str) -> QuerySet[Any]:
    return _running(queue).filter(replica=settings.REPLICA)
