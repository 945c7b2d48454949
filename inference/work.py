"""What every kind of queued work shares: how it is started, ended, and given up after a crash."""

import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db.models import QuerySet

from groundedbert.errors import GroundedBERTError
from inference import storage
from inference.models import Work

logger = logging.getLogger(__name__)

W = TypeVar("W", bound=Work)


def perform(selected: QuerySet[W], action: Callable[[W], str]) -> None:
    """Runs `action` on the selected row, unless it was given up while it waited, and stores the outcome."""
    if not selected.filter(status=Work.Status.QUEUED).update(status=Work.Status.RUNNING):
        return
    for work in selected:
        try:
            work.finish(Work.Status.DONE, action(work))
        except GroundedBERTError as error:
            work.finish(Work.Status.FAILED, str(error).encode(errors="replace").decode())
        except Exception:
            logger.exception("The job %s failed.", work)
            work.finish(Work.Status.FAILED, "It failed on the server, whose log has the cause.")


def give_up(stranded: Iterable[Work], reason: str) -> None:
    for work in stranded:
        work.finish(Work.Status.FAILED, f"{reason} Start it again.")
    storage.sweep()
