import logging
import os
import signal
from multiprocessing import Pipe
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.core.servers.basehttp import get_internal_wsgi_application
from django.db import connections
from gunicorn.app.base import BaseApplication
from gunicorn.util import parse_address
from gunicorn.workers.base import Worker

from groundedbert.engines.loading import choose_backend, prepare
from groundedbert.errors import CheckpointError
from groundedbert.kinds.table import kind_of
from groundedbert.tasks.builtin import TASKS
from inference import registry
from inference.jobs.worker import running_worker
from inference.management.base import ProjectCommand
from inference.models import Checkpoint
from inference.server import gunicorn_conf
from inference.server.app import Front
from inference.serving.startup import startup
from inference.storage import checkpoint_files

logger = logging.getLogger(__name__)


class Preparation(ProjectCommand):
    """Fetches and compiles the offered models. It fails only if the default for CoLA or MNLI does."""

    def handle(self, *args: Any, **options: Any) -> None:
        for checkpoint in Checkpoint.objects.filter(enabled=True):
            self.stdout.write(f"Preparing {checkpoint} (the first time, this fetches its encoder and compiles it).")
            self.stdout.flush()
            try:
                kind = kind_of(checkpoint_files.read_config(checkpoint))
                for network in () if kind.takes_photos else kind.networks(checkpoint_files.fetch_compiled(checkpoint)):
                    prepare(network)
            except CheckpointError as error:
                if checkpoint.is_default and checkpoint.task in TASKS:
                    raise
                self.stderr.write(f"{checkpoint} is not offered for now. {error}")


class Server(BaseApplication):
    """It listens at once, and its first worker prepares the models. If that fails, the server ends with the reason."""

    def __init__(self, bind: str) -> None:
        self.bind = bind
        self._failures, self._failure_sender = Pipe(duplex=False)
        super().__init__()

    def load_config(self) -> None:
        for name, value in {**vars(gunicorn_conf), "bind": self.bind, "post_worker_init": self._start_models}.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Any:
        return Front(get_internal_wsgi_application())

    def run(self) -> None:
        master = os.getpid()
        try:
            super().run()
        except SystemExit:  # This is how gunicorn's master ends, and each of its forks.
            if os.getpid() == master and self._failures.poll():
                raise CommandError(self._failures.recv()) from None
            raise

    def _start_models(self, worker: Worker) -> None:
        """A worker that replaces another finds the models prepared, and keeps trying any that it cannot load."""
        startup.begin((lambda: self._prepare(worker.ppid)) if worker.age == 1 else None)

    def _prepare(self, master: int) -> bool:
        try:
            call_command(Preparation())
        except Exception as error:
            if not isinstance(error, CommandError):
                logger.exception("Preparing the models failed.")
            self._failure_sender.send(str(error))
            os.kill(master, signal.SIGTERM)
            return False
        finally:
            connections.close_all()
        return True


class Command(ProjectCommand):
    help = "Sets the home up and serves the site, whose enabled models it fetches, compiles and loads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="default: %(default)s")

    def handle(self, bind: str, **options: object) -> None:
        try:
            address = parse_address(bind)
        except RuntimeError as error:
            raise CommandError(f"--bind takes HOST:PORT: {error}") from error
        if isinstance(address, tuple):
            settings.ALLOWED_HOSTS.append(f"[{address[0]}]" if ":" in address[0] else address[0])
        choose_backend()
        registry.set_up()
        with running_worker():
            Server(bind).run()
