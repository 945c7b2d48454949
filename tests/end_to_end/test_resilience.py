import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil

from benchmarks.client import Client
from benchmarks.wire import request
from tests.end_to_end.site import DISPUTED, wait_for

PREDICT = "/api/v1/predict/cola"
LONG_BATCH = {"inputs": [{"sentence": "The children walked home after the game. " * 8}] * 256}


def metric(site, name):
    lines = Client(site.url).fetch("/metrics")[1].splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"groundedbert_{name}"))


def connect(site):
    return socket.create_connection(("127.0.0.1", site.connect().port), timeout=60)


def test_metrics_count_requests_batches_and_models(site):
    names = [f'requests_total{{route="{PREDICT}",status="200"}}', 'batch_size_sum{model="cola-small"}']
    before = [metric(site, name) for name in names]
    site.ask("cola", inputs=[{"sentence": DISPUTED}] * 3)
    assert [metric(site, name) for name in names] == [before[0] + 1, before[1] + 3]
    # The default for photos is listed too, while it is in memory.
    defaults = re.findall(r'model_info{default="true".*task="(\w+)"} 1', Client(site.url).fetch("/metrics")[1])
    assert sorted(task for task in defaults if task != "matching") == ["cola", "mnli"]
    assert metric(site, f'request_duration_seconds_sum{{route="{PREDICT}"}}') > 0


def test_hundreds_of_stalled_clients_hold_nothing_and_a_stalled_body_is_cut(site):
    message = request(PREDICT, json.dumps({"sentence": DISPUTED}).encode())
    with ExitStack() as stack:
        for length in (0, 20, len(message) - 5) * 100:
            stalled = stack.enter_context(connect(site))
            stalled.sendall(message[:length])
        assert site.ask("cola", sentence=DISPUTED)["label"] == "acceptable"
        assert b" 200 " not in b"".join(iter(lambda: stalled.recv(1000), b""))


def test_overload_is_refused_and_work_for_vanished_clients_is_dropped(site):
    message, computed = request(PREDICT, json.dumps(LONG_BATCH).encode()), metric(site, "batch_size_sum")
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(connect(site)).sendall(message)
        wait_for(lambda: metric(site, 'queue_tokens{queue="large"}') > 40_000)
        status, refusal = site.call(PREDICT, LONG_BATCH)
        assert (status, refusal["code"]) == (503, "overloaded")
        assert site.call("/healthz")[0] == site.call(PREDICT, {"sentence": DISPUTED})[0] == 200
    wait_for(lambda: not metric(site, "queue_tokens"))
    assert metric(site, "batch_size_sum") - computed < 256


def test_killed_workers_are_replaced(site):
    master = psutil.Process(site.server.process.pid)
    for child in (killed := master.children()):
        child.kill()
    assert site.ask("cola", sentence=DISPUTED)["label"] == "acceptable"
    wait_for(lambda: len(set(master.children(recursive=True)) - set(killed)) == 5)


def test_sigterm_finishes_the_requests_in_flight(site):
    batch = {"inputs": LONG_BATCH["inputs"][:96]}
    with ThreadPoolExecutor(2) as pool, closing(site.connect()) as idle:
        idle.request("GET", "/healthz")
        answers = [pool.submit(site.call, PREDICT, batch) for _ in range(2)]
        wait_for(lambda: metric(site, 'queue_tokens{queue="engine"}') > 10_000)
        processes = psutil.Process(site.server.process.pid).children(recursive=True)
        site.server.process.terminate()
        assert [len(answer.result()[1]["results"]) for answer in answers] == [96, 96]
        assert site.server.process.wait(25) == 0
    wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes), 10)
    site.kill()
    site.start()
