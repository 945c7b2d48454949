"""Every change to the registry."""

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from filelock import FileLock

from groundedbert.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.paths import shipped_checkpoints
from groundedbert.predictor import Predictor
from inference.models import Checkpoint

SHIPPED_DEFAULTS = ("cola-small", "mnli-small")


def set_up() -> None:
    """Makes a new or older home ready: migrates, and registers the shipped checkpoints."""
    with FileLock(settings.HOME / "set_up.lock"):
        call_command("migrate", verbosity=0, skip_checks=True)
        for name, folder in shipped_checkpoints().items():
            task = CheckpointConfig.read(folder).require_task().name
            first = name in SHIPPED_DEFAULTS and not Checkpoint.objects.filter(task=task, is_default=True).exists()
            Checkpoint.objects.get_or_create(name=name, defaults={"task": task, "enabled": first, "is_default": first})


def find(name: str) -> Checkpoint:
    checkpoint = Checkpoint.objects.filter(name=name).first()
    if checkpoint is None:
        known = ", ".join(Checkpoint.objects.values_list("name", flat=True))
        raise CheckpointError(f"There is no checkpoint named {name!r}. Registered: {known}.")
    return checkpoint


def enable(checkpoint: Checkpoint, default: bool = False) -> None:
    Predictor.load(checkpoint.folder).warm()
    with transaction.atomic():
        if default:
            Checkpoint.objects.filter(task=checkpoint.task).update(is_default=False)
        Checkpoint.objects.filter(pk=checkpoint.pk).update(enabled=True, **({"is_default": True} if default else {}))
