"""Starting a server on loopback, and stopping it with all its processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from groundedbert.errors import GroundedBERTError
from groundedbert.paths import ROOT

_START_SECONDS = 900
# From before any engine was loaded here, so that its settings do not reach the peers.
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))}


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]
    log: Path
    start_seconds: float

    def memory_mb(self) -> float:
        """PSS, summed over its processes."""
        root, total = psutil.Process(self.process.pid), 0
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
        return total / 1e6


def our_command() -> list[str]:
    return [sys.executable, "-m", "demo_site.cli", "serve", "--bind", "127.0.0.1:{port}"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def start(
    command: Sequence[str], environment: Mapping[str, str], path: str, body: Any = None, port: int | None = None
) -> Iterator[Server]:
    """Runs `command`, with a free port for its `{port}`, from the time that it answers at `path`."""
    port = port or free_port()
    url, began = f"http://127.0.0.1:{port}", time.monotonic()
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [word.replace("{port}", str(port)) for word in command],
            env=ENVIRONMENT | dict(environment),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while not _answers(url + path, body):
                if process.poll() is not None or time.monotonic() > began + _START_SECONDS:
                    raise GroundedBERTError(f"The server did not start:\n{Path(log.name).read_text()[-2000:]}")
                time.sleep(0.05)
            yield Server(url, process, Path(log.name), time.monotonic() - began)
        finally:
            descendants = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            psutil.wait_procs(descendants, timeout=1)  # The job worker ends by itself, a moment later.


def _answers(url: str, body: Any) -> bool:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60):
            return True
    except OSError:
        return False
