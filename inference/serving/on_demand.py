"""Loading a model in the background when it is first asked for, and telling how far that is."""

import logging
import threading
import time
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from groundedbert.engines.graphs import EXPORT_SECONDS
from groundedbert.errors import GroundedBERTError

logger = logging.getLogger(__name__)

_STEP_SECONDS = EXPORT_SECONDS
_RETRY_SECONDS = 30


class State(StrEnum):
    FETCHING = "fetching"
    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


class Status(NamedTuple):
    state: State
    message: str


BeginStep = Callable[[State, str], None]
"""Says that a step begins: `FETCHING` or `LOADING`, and the name of what is fetched or loaded."""


class LoadAttempt:
    """One try at loading a model, in a thread of its own.

    A thread cannot be stopped, so a step that hangs only counts as failed. Another attempt can then replace this one.
    """

    def __init__(self, name: str, load: Callable[[BeginStep], None]) -> None:
        self.ended = threading.Event()
        self._begin_step(State.FETCHING, name)
        threading.Thread(target=self._run, args=[name, load], name="model-loader", daemon=True).start()

    @property
    def status(self) -> Status:
        """It says nothing of success, which shows in that the model is loaded."""
        state, subject, fails_at = self._step
        if time.monotonic() < fails_at:
            return Status(state, f"{state.title()} {subject}…")
        done = "fetched" if state is State.FETCHING else "loaded"
        cause = "The server's log has the cause." if self.ended.is_set() else "It took too long."
        return Status(State.FAILED, f"{subject} could not be {done}. {cause}")

    @property
    def may_be_replaced(self) -> bool:
        return time.monotonic() >= self._step[2] + _RETRY_SECONDS

    def _begin_step(self, state: State, subject: str) -> None:
        self._step = state, subject, time.monotonic() + _STEP_SECONDS

    def _run(self, name: str, load: Callable[[BeginStep], None]) -> None:
        try:
            load(self._begin_step)
        except Exception as error:
            logger.error("Cannot load %s: %s", name, error, exc_info=not isinstance(error, GroundedBERTError))
            self._step = *self._step[:2], time.monotonic()
        self.ended.set()
