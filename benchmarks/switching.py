"""Twenty switches of the default under sixteen busy clients, in a home of its own."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from benchmarks import servers
from benchmarks.client import Client, body_of
from benchmarks.load import Call, drive
from groundedbert.tasks import COLA, Texts

_SWITCHES = 20
_PATH = "/api/v1/predict/cola"
_SWITCH = "from inference import jobs; jobs.submit('switch', {!r}, 'benchmark', keep_previous=False)"


def time_switches(checkpoint: Path, inputs: Sequence[Texts]) -> Iterator[str]:
    calls, stop = [Call.of([body_of(COLA, texts)], 0) for texts in inputs], Event()
    with tempfile.TemporaryDirectory() as home:
        environment = {"GROUNDEDBERT_HOME": home}

        def manage(*arguments: str) -> None:
            command = [sys.executable, "-m", "demo_site.cli", *arguments]
            subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)

        def keep_busy(url: str) -> None:
            while not stop.is_set():
                asyncio.run(drive(url, calls, 16, 1))  # It raises at the first answer that is not 200.

        manage("add_checkpoint", str(checkpoint), "--task=cola", "--name=copy")
        manage("disable", "copy")
        with servers.start(servers.our_command(), environment, "/readyz") as server, ThreadPoolExecutor(1) as pool:
            load, client = pool.submit(keep_busy, server.url + _PATH), Client(server.url)
            try:
                time.sleep(5)
                before, began = server.memory_mb(), time.monotonic()
                for name in ["copy", "cola-small"] * (_SWITCHES // 2):
                    manage("shell", "-c", _SWITCH.format(name))
                    while client.post(_PATH, body_of(COLA, inputs[0]))["model"] != name and not load.done():
                        time.sleep(0.1)
                seconds = (time.monotonic() - began) / _SWITCHES
                time.sleep(5)
                after = server.memory_mb()
            finally:
                stop.set()
            load.result()
    yield f"{_SWITCHES} switches of {seconds:.1f} s each lost no request. Memory: {before:.0f} to {after:.0f} MB."
