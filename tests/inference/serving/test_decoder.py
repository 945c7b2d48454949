import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from inference.serving import decoder as decoding
from inference.serving.decoder import Decoder, PhotosFailedError
from tests.end_to_end.site import wait_for


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_crash_fails_only_its_own_request():
    decoder = Decoder()
    with ThreadPoolExecutor(6) as threads:
        before = threads.submit(decoder.run, time.sleep, 0.5)
        crash = threads.submit(decoder.run, os._exit, 1)
        after = [threads.submit(decoder.run, abs, -number) for number in range(4)]
    assert isinstance(crash.exception(), PhotosFailedError)
    assert [each.result() for each in [before, *after]] == [None, 0, 1, 2, 3]


def test_a_process_that_hangs_is_killed_and_replaced(monkeypatch):
    decoder = Decoder()
    os.kill(first := decoder.run(os.getpid), signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "_WORK_SECONDS", 0.1)
        with pytest.raises(PhotosFailedError):
            decoder.run(len, bytes(2**20))
    wait_for(lambda: has_ended(first))
    assert decoder.run(os.getpid) != first


def test_a_process_that_is_killed_while_idle_fails_no_request():
    decoder = Decoder()
    os.kill(first := decoder.run(os.getpid), signal.SIGKILL)
    assert decoder.run(os.getpid) != first


def test_a_process_ends_when_its_server_is_killed():
    script = """import os, signal
from inference.serving.decoder import decoder
print(decoder.run(os.getpid), flush=True)
os.kill(os.getpid(), signal.SIGKILL)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        pid = int(server.stdout.readline())
    wait_for(lambda: has_ended(pid))
