import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests.end_to_end.site import DISPUTED, wait_for

SWITCH = "from inference.jobs.checkpoint_jobs import submit; submit('switch', {!r}, 'test', keep_previous=False)"


@pytest.fixture(scope="module")
def headers(site):
    key = site.manage("drf_create_token", "admin").stdout.split()[2]
    return {"Authorization": f"Bearer {key}", "Content-Type": MULTIPART_CONTENT}


@pytest.fixture(scope="module")
def form(contrary_archive):
    def encode(name, padding=0):
        file = SimpleUploadedFile("model.zip", Path(contrary_archive).read_bytes() + bytes(padding))
        return encode_multipart(BOUNDARY, {"name": name, "task": "cola", "file": file})

    return encode


@pytest.fixture(scope="module")
def rival(site, headers, form):
    """A checkpoint whose upload took longer than gunicorn's timeout."""
    body, seconds = form("rival"), int(site.environment["GROUNDEDBERT_WORKER_TIMEOUT"]) + 2

    def trickle():
        yield body[:-seconds]
        for byte in body[-seconds:]:
            time.sleep(1)
            yield bytes([byte])

    status, job = site.call("/api/v1/checkpoints", trickle(), headers | {"Content-Length": str(len(body))})
    assert status == 202
    wait_for(lambda: not unfinished(site))
    assert site.call(job["url"], headers=headers)[1]["status"] == "done"
    return "rival"


def unfinished(site, statuses="'queued', 'running'"):
    return site.query(f"SELECT * FROM inference_job WHERE status IN ({statuses})")


def answering(site):
    return site.ask("cola", sentence=DISPUTED)["model"]


def leftovers(site):
    stored = {name for (name,) in site.query("SELECT stored_as FROM inference_checkpoint")}
    paths = [
        path for folder in ("scratch", "uploads", "staging", "checkpoints") for path in site.home.glob(f"{folder}/*")
    ]
    return [path for path in paths if path.name not in stored]


def test_switches_under_load_lose_no_request(site, rival):
    done, seen = threading.Event(), set()

    def client():
        while not done.is_set():
            answer = site.ask("cola", sentence=DISPUTED)
            seen.add((answer["model"], answer["label"]))

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client) for _ in range(4)]
        try:
            for name in [rival, "cola-small"] * 2:
                assert site.manage("enable", name, "--default").returncode == 0
                wait_for(lambda name=name: answering(site) == name)
        finally:
            done.set()
    assert [future.exception() for future in clients] == [None] * 4
    assert seen == {(rival, "unacceptable"), ("cola-small", "acceptable")}


@pytest.mark.parametrize("moment", ["upload", "check", "switch"])
def test_after_kill_9_the_old_default_serves_and_nothing_is_stuck(site, headers, form, rival, moment):
    with closing(site.connect()) as connection:
        if moment == "upload":
            body = form("cut", padding=2**23)
            connection.request(
                "POST", "/api/v1/checkpoints", body[:-1000], headers | {"Content-Length": str(len(body))}
            )
            wait_for(lambda: leftovers(site))
        elif moment == "check":
            site.call("/api/v1/checkpoints", form("cut"), headers)
            wait_for(lambda: any(path.parent.name == "checkpoints" for path in leftovers(site)))
        else:
            for graph in site.home.glob("graphs/*/*/classifier-*"):  # A switch that must compile is slow enough to hit.
                if not graph.parts[-3].startswith(("cola-", "mnli-")):
                    graph.rename(graph.with_name("outdated"))
            site.manage("disable", rival)
            site.manage("shell", "-c", SWITCH.format(rival))
            wait_for(lambda: unfinished(site, "'running'"))
        site.kill()
    site.start()
    assert answering(site) == "cola-small"
    assert not unfinished(site)
    assert not leftovers(site)
    assert not site.query("SELECT * FROM inference_checkpoint WHERE name = 'cut'")


def test_a_check_whose_process_is_killed_fails_and_the_worker_goes_on(site, headers, form):
    _, job = site.call("/api/v1/checkpoints", form("cut"), headers)
    wait_for(lambda: unfinished(site, "'running'"))
    (worker,) = (child for child in psutil.Process(site.server.process.pid).children() if "worker" in child.cmdline())
    for child in worker.children():
        os.kill(child.pid, signal.SIGKILL)
    wait_for(lambda: not unfinished(site))
    assert "was killed" in site.call(job["url"], headers=headers)[1]["message"]
    site.manage("shell", "-c", SWITCH.format("cola-small"))
    wait_for(lambda: not unfinished(site))
    assert not leftovers(site)
