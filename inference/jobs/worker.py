"""The process that runs jobs. It keeps one child for each queue, and a child ends after one job.

So torch's memory goes back to the system after every check, and a job that crashes takes nothing else with it.
"""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

from django.conf import settings
from django.core.management import call_command
from django.db import connections
from filelock import FileLock, Timeout

from inference import logs
from inference.jobs import file_jobs, file_scratch, upkeep
from inference.storage.faults import Outages

_POLL_SECONDS = 0.25
_UPKEEP_SECONDS = 15
_RESTART_SECONDS = 1
# Jobs yield the processor to visitors.
_NICENESS = 10


@contextmanager
def running_worker() -> Iterator[None]:
    """Runs the worker beside this process, and replaces it if it dies. It ends with this process, however that ends."""
    with suppress(Timeout), _lock(timeout=1):  # If another server shares this home, the jobs are its own.
        for queue in upkeep.QUEUES:
            upkeep.give_up_running(queue, "The server stopped before it was done.")
        shutil.rmtree(settings.SCRATCH_DIR)
        settings.SCRATCH_DIR.mkdir()
    connections.close_all()  # A connection must not cross a fork.
    owner, stopping = os.getpid(), threading.Event()
    keeper = threading.Thread(target=_keep_running, args=[stopping], name="keeper", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        if os.getpid() == owner:  # gunicorn's forked workers also exit through this block.
            stopping.set()
            keeper.join()
            with Outages("Handing jobs back").survived(), suppress(Timeout), _lock(timeout=1):
                upkeep.hand_back()


def _keep_running(stopping: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "demo_site.cli", "worker", "--parent", str(os.getpid())]
    while not stopping.is_set():
        worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        while worker.poll() is None and not stopping.wait(_RESTART_SECONDS):
            pass
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def supervise(parent: int) -> None:
    """Runs until `parent` ends, in a process group of its own."""
    with suppress(PermissionError):  # It has one already.
        os.setsid()
    os.nice(_NICENESS)
    children: dict[str, BaseProcess] = {}
    lock, next_upkeep, outages = _lock(timeout=_POLL_SECONDS), 0.0, Outages("The worker")
    while os.getppid() == parent:
        with outages.survived(), suppress(Timeout):
            if not lock.is_locked:
                lock.acquire()
            if file_jobs.QUEUE in children and file_scratch.is_abandoned():
                # The child is killed, because a library can spend minutes on one file and never see a request to stop.
                children[file_jobs.QUEUE].kill()
                children[file_jobs.QUEUE].join()
            for queue in upkeep.QUEUES:
                if queue not in children or not children[queue].is_alive():
                    children[queue] = _start_child(queue, last=children.get(queue))
            if time.monotonic() > next_upkeep:
                next_upkeep = time.monotonic() + _UPKEEP_SECONDS
                upkeep.tend()
        time.sleep(_POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _lock(timeout: float) -> FileLock:
    return FileLock(settings.HOME / "worker.lock", timeout=timeout)


def _start_child(queue: str, last: BaseProcess | None) -> BaseProcess:
    upkeep.give_up_running(queue, "Its process was killed, perhaps for lack of memory, or lost the database.")
    if last is None or last.exitcode:
        upkeep.enqueue_waiting(queue)
    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=_run_one_job, args=[queue, os.getpid()])
    child.start()
    return child


def _end_with(parent: int) -> None:
    """Kills this process group, with any export in it, once `parent` is gone. Jobs are safe to cut short."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _run_one_job(queue: str, supervisor: int) -> None:
    threading.Thread(target=_end_with, args=[supervisor], daemon=True).start()
    if queue == file_jobs.QUEUE:
        logs.begin_visitors_work("file")
    options = {"max_tasks": 1, "interval": _POLL_SECONDS, "startup_delay": False, "reload": False, "verbosity": 0}
    with Outages(f"The {queue} queue").survived():
        call_command("db_worker", queue_name=queue, **options)
        return
    sys.exit(1)
