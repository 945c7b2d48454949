"""Twenty switches of the default under sixteen busy clients, in a home of its own."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from benchmarks import servers
from benchmarks.client import Client, body_of
from benchmarks.load import Call, drive
from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.builtin import COLA
from groundedbert.tasks.task import Texts

_SWITCHES = 20
_LONGEST_SWITCH = 120
_SWITCH = "from inference.jobs.checkpoint_jobs import submit; submit('switch', {!r}, 'benchmark', keep_previous=False)"


@dataclass(frozen=True)
class Switchable:
    server: servers.Server
    environment: dict[str, str]
    names = ("copy", "cola-small")

    def switch(self, name: str) -> None:
        """As the admin does. It returns once the server has followed."""
        _manage(self.environment, "shell", "-c", _SWITCH.format(name))
        deadline = time.monotonic() + _LONGEST_SWITCH
        while f'"cola": "{name}"' not in Client(self.server.url).fetch("/readyz")[1]:
            if time.monotonic() > deadline:
                raise GroundedBERTError(f"The server did not switch to {name}.")
            time.sleep(0.1)


@contextmanager
def switchable_server(checkpoint: Path) -> Iterator[Switchable]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Never the real site's database or storage.
        environment = {"GROUNDEDBERT_HOME": home, "DATABASE_URL": "", "GROUNDEDBERT_STORAGE": ""}
        _manage(environment, "add_checkpoint", str(checkpoint), "--task=cola", "--name=copy")
        _manage(environment, "disable", "copy")
        with servers.start(servers.our_command(), environment, "/readyz") as server:
            yield Switchable(server, environment)


def _manage(environment: dict[str, str], *arguments: str) -> None:
    command = [sys.executable, "-m", "demo_site.cli", *arguments]
    subprocess.run(command, env=servers.ENVIRONMENT | environment, capture_output=True, check=True)


def time_switches(checkpoint: Path, inputs: Sequence[Texts]) -> Iterator[str]:
    calls, stop = [Call.of([body_of(COLA, texts)], 0) for texts in inputs], Event()

    def keep_busy(url: str) -> None:
        while not stop.is_set():
            asyncio.run(drive(url, calls, 16, 1))  # It raises at the first answer that is not 200.

    with switchable_server(checkpoint) as site, ThreadPoolExecutor(1) as pool:
        load = pool.submit(keep_busy, f"{site.server.url}/api/v1/predict/cola")
        try:
            time.sleep(5)
            before, began = site.server.memory_mb(), time.monotonic()
            for name in site.names * (_SWITCHES // 2):
                site.switch(name)
            seconds = (time.monotonic() - began) / _SWITCHES
            time.sleep(5)
            after = site.server.memory_mb()
        finally:
            stop.set()
        load.result()
    yield f"{_SWITCHES} switches of {seconds:.1f} s each lost no request. Memory: {before:.0f} to {after:.0f} MB."
