"""A child process that runs functions for the server, and ends when it is idle or orphaned.

So the server holds no torch, and a file that crashes a decoder takes nothing else with it.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from groundedbert.errors import GroundedBERTError, UnavailableError
from inference.logs import RemoteError

T = TypeVar("T")

_IDLE_SECONDS = 15 * 60


class HelperError(UnavailableError):
    code = "photos_failed"

    def __init__(self) -> None:
        super().__init__("The server's work on photos was cut short. Try again, or with fewer or smaller photos.")


class Helper:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            # An idle thread must sleep, not spin beside the server's. Progress bars would go to the log.
            quiet = {"OMP_WAIT_POLICY": "PASSIVE", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=os.environ | quiet, process_group=0
            )
        self._turn = threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """One call at a time. A call that outlasts `seconds` ends the process."""
        with self._turn:
            try:
                self._pipe.send((function, arguments))
                if not self._pipe.poll(seconds):
                    raise TimeoutError
                result, error = self._pipe.recv()
            except (OSError, EOFError) as failure:
                self.stop()
                raise HelperError from failure
        if error:
            raise error
        return result

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def _answer(pipe: Connection) -> None:
    function, arguments = pipe.recv()
    outcome: tuple[object, Exception | None]
    try:
        outcome = function(*arguments), None
    except GroundedBERTError as error:
        outcome = None, error
    except Exception as error:
        outcome = None, RemoteError.of(error)
    pipe.send(outcome)


if __name__ == "__main__":
    with Connection(int(sys.argv[1])) as server, suppress(EOFError, ConnectionError):
        while server.poll(_IDLE_SECONDS):
            _answer(server)
