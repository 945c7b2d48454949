"""The process that runs jobs. It keeps one child for each queue, and a child ends after one job.

So torch's memory goes back to the system after every check, and a job that crashes takes nothing else with it.
"""

import logging
import multiprocessing
import os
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
from django.db import DatabaseError, connections
from filelock import FileLock, Timeout

from inference import jobs, storage
from inference.files import jobs as file_jobs
from inference.models import FileJob, Job
from inference.work import give_up

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_EXPIRY_SECONDS = 30
# Jobs yield the processor to visitors.
_NICENESS = 10


@contextmanager
def running_worker() -> Iterator[None]:
    """Runs the worker beside this process. It ends with this process, however that ends."""
    with suppress(Timeout), _lock(timeout=1):  # If another server shares this home, the jobs are its own.
        give_up([*Job.unfinished(), *FileJob.unfinished()], "The server stopped before it was done.")
        storage.clear_uploads()
    connections.close_all()  # A connection must not cross a fork.
    command = [sys.executable, "-P", "-m", "demo_site.cli", "worker", "--parent", str(os.getpid())]
    owner, worker = os.getpid(), subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        yield
    finally:
        if os.getpid() == owner:  # gunicorn's forks leave through here too.
            worker.terminate()
            worker.wait()


def supervise(parent: int) -> None:
    """Runs until `parent` ends, in a process group of its own."""
    with suppress(PermissionError):  # It has one already.
        os.setsid()
    os.nice(_NICENESS)
    children: dict[str, BaseProcess] = {}
    lock, next_expiry = _lock(timeout=_POLL_SECONDS), 0.0
    while os.getppid() == parent:
        try:
            if not lock.is_locked:
                lock.acquire()
            for queue in (*jobs.QUEUES, file_jobs.QUEUE):
                if queue not in children or not children[queue].is_alive():
                    children[queue] = _start_child(queue)
            if time.monotonic() > next_expiry:
                file_jobs.discard_expired()
                next_expiry = time.monotonic() + _EXPIRY_SECONDS
        except Timeout:
            continue
        except DatabaseError as error:
            logger.error("The worker cannot use the database: %s", error)
        time.sleep(_POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _lock(timeout: float) -> FileLock:
    return FileLock(settings.HOME / "worker.lock", timeout=timeout)


def _start_child(queue: str) -> BaseProcess:
    work = FileJob.objects.all() if queue == file_jobs.QUEUE else Job.objects.filter(kind__in=jobs.QUEUES[queue])
    give_up(work.filter(status=Job.Status.RUNNING), "Its process was killed, perhaps for lack of memory.")
    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=_run_one_job, args=[queue, os.getpid()])
    child.start()
    return child


def _end_with(parent: int) -> None:
    """Kills this process group, with any export in it, once `parent` is gone. Jobs are safe to cut short."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _run_one_job(queue: str, supervisor: int) -> None:
    _end_with(supervisor)
    options = {"max_tasks": 1, "interval": _POLL_SECONDS, "startup_delay": False, "reload": False, "verbosity": 0}
    call_command("db_worker", queue_name=queue, **options)
