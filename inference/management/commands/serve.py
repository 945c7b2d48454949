from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from gunicorn.app.base import BaseApplication
from gunicorn.util import parse_address

from demo_site import gunicorn_conf
from groundedbert.engines.loading import choose_backend, prepare
from groundedbert.errors import CheckpointError
from inference import registry, storage
from inference.management.base import ProjectCommand
from inference.models import Checkpoint
from inference.worker import running_worker


class Server(BaseApplication):
    def __init__(self, bind: str) -> None:
        self.bind = bind
        super().__init__()

    def load_config(self) -> None:
        for name, value in {**vars(gunicorn_conf), "bind": self.bind}.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Any:
        from demo_site.asgi import application

        return application


class Command(ProjectCommand):
    help = "Sets the home up, fetches and compiles the enabled models, and serves the site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="default: %(default)s")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            address = parse_address(options["bind"])
        except RuntimeError as error:
            raise CommandError(f"--bind takes HOST:PORT: {error}") from error
        if isinstance(address, tuple):
            settings.ALLOWED_HOSTS.append(f"[{address[0]}]" if ":" in address[0] else address[0])
        choose_backend()
        registry.set_up()
        for checkpoint in Checkpoint.objects.filter(enabled=True):
            self.stdout.write(f"Preparing {checkpoint} (the first time, this fetches its encoder and compiles it).")
            self.stdout.flush()
            try:
                prepare(storage.fetch_compiled(checkpoint))
            except CheckpointError as error:
                if checkpoint.is_default:
                    raise
                self.stderr.write(f"{checkpoint} is not offered for now. {error}")
        with running_worker():
            Server(options["bind"]).run()
