"""Makes sure that no job stays stuck and no file is left over, whichever replica stops or dies."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now

from inference.jobs import checkpoint_jobs, file_jobs, file_scratch
from inference.jobs.lifecycle import clear_unclaimed_uploads, give_up
from inference.models import FileJob, Job, Work
from inference.storage import checkpoint_files

QUEUES: dict[str, QuerySet[Any]] = {
    **{name: Job.objects.filter(kind__in=kinds) for name, kinds in checkpoint_jobs.QUEUES.items()},
    file_jobs.QUEUE: FileJob.objects.all(),
}
"""Each queue's name, and its jobs."""

_SILENCE = timedelta(minutes=2)


def give_up_running(queue: str, reason: str) -> None:
    """Fails the job of a queue whose process here has ended. It is not run again, because it may be the cause."""
    if queue == file_jobs.QUEUE:
        file_scratch.clear()
    give_up(_running_here(queue), reason)


def hand_back() -> None:
    """After an orderly stop, queues this replica's running jobs again, for another replica or the next start."""
    file_scratch.clear()
    for queue in QUEUES:
        if _running_here(queue).update(status=Work.Status.QUEUED, message=""):
            enqueue_waiting(queue)
    checkpoint_files.sweep()


def tend() -> None:
    """Marks this replica's jobs as alive, fails those of replicas that have gone silent, and deletes stale files."""
    for queue in QUEUES:
        _running_here(queue).update(heartbeat=Now())
        give_up(_running(queue).exclude(heartbeat__gt=Now() - _SILENCE), "The server that ran it has gone silent.")
    file_jobs.discard(FileJob.expired())
    file_jobs.clear_unclaimed_results()
    clear_unclaimed_uploads()
    checkpoint_files.drop_stale_copies()


def enqueue_waiting(queue: str) -> None:
    """Gives each waiting job a new ticket, which is the row in django-tasks-db that makes a worker start it.

    A process may have died between taking a job's ticket and starting the job. A second ticket does no harm.
    """
    enqueue = file_jobs.enqueue if queue == file_jobs.QUEUE else checkpoint_jobs.enqueue
    for work in QUEUES[queue].filter(status=Work.Status.QUEUED).order_by("created"):
        enqueue(work)


def _running(queue: str) -> QuerySet[Any]:
    return QUEUES[queue].filter(status=Work.Status.RUNNING)


def _running_here(queue: str) -> QuerySet[Any]:
    return _running(queue).filter(replica=settings.REPLICA)
