"""Every change to the registry, shared by the admin, the API and the commands. Each is one recorded transaction."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.table import kind_of
from groundedbert.paths import shipped_checkpoints
from groundedbert.tasks.task import Task
from inference.models import Change, Checkpoint
from inference.storage import checkpoint_files
from inference.storage.locks import exclusive, exclusive_transaction

SHIPPED_DEFAULTS = ("cola-small", "mnli-small")


class DeletedError(CheckpointError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The checkpoint {name} was deleted before this could be finished.")


def set_up() -> None:
    """Makes a new or older home ready: migrates, and registers the shipped checkpoints."""
    with exclusive("registry"):
        call_command("migrate", verbosity=0, skip_checks=True)
        for name, folder in shipped_checkpoints().items():
            task = CheckpointConfig.read(folder).require_task().name
            first = name in SHIPPED_DEFAULTS and not Checkpoint.objects.filter(task=task, is_default=True).exists()
            Checkpoint.objects.get_or_create(name=name, defaults={"task": task, "enabled": first, "is_default": first})


def changing() -> AbstractContextManager[None]:
    """One change at a time among all replicas, so that what it has read still holds when it writes."""
    return exclusive_transaction("registry")


def find(name: str) -> Checkpoint:
    checkpoint = Checkpoint.objects.filter(name=name).first()
    if checkpoint is None:
        known = ", ".join(Checkpoint.objects.values_list("name", flat=True))
        raise CheckpointError(f"There is no checkpoint named {name!r}. Registered: {known}.")
    return checkpoint


def as_it_is_now(checkpoint: Checkpoint) -> Checkpoint:
    """Read again by its key, because its name may have passed to another checkpoint meanwhile."""
    current = Checkpoint.objects.filter(pk=checkpoint.pk).first()
    if current is None:
        raise DeletedError(checkpoint.name)
    return current


@contextmanager
def using(checkpoint: Checkpoint) -> Iterator[Path]:
    """Its folder, for slow work. If it is deleted meanwhile, that is the error, and not whichever file was missed."""
    try:
        yield checkpoint_files.fetch_compiled(checkpoint)
    finally:
        if not Checkpoint.objects.filter(pk=checkpoint.pk).exists():
            checkpoint_files.delete_graphs(checkpoint.folder)  # The work may have made one since.
            raise DeletedError(checkpoint.name)


def load(name: str) -> Predictor:
    with using(find(name)) as folder:
        return Predictor.load(folder)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise CheckpointError(
            "A name has up to 60 letters, digits, hyphens and underscores, and starts with a letter or digit."
        )
    if name.lower() in shipped_checkpoints():
        raise CheckpointError(f"The name {name} is kept for a shipped checkpoint. Choose another.")
    if Checkpoint.objects.filter(name__iexact=name).exists():
        raise CheckpointError(f"There is already a checkpoint named {name}. Choose another name, or delete that one.")


def check_labels(labels: Sequence[str], task: Task) -> None:
    if labels and not task.label_order(labels):
        raise CheckpointError(f"The labels must name each of {', '.join(task.label_names)} once, in the model's order.")


def add(
    source: Path | str, name: str, task: Task, labels: Sequence[str], who: str, announce: Callable[[str], object]
) -> Checkpoint:
    """Checks an archive, a folder or a hub id, and offers it. A refusal leaves nothing behind."""
    check_name(name)
    check_labels(labels, task)
    from groundedbert.checkpoints import hub_cache
    from groundedbert.intake.check import check_and_store  # It imports torch, which the web process must not.

    with checkpoint_files.staging() as stage, hub_cache.journaled(stage.downloads):
        report = check_and_store(
            source,
            task,
            labels,
            scratch=stage.scratch,
            target=stage.target,
            unpacked_limit=settings.MAX_UNPACKED_BYTES,
            announce=announce,
        )
        checkpoint_files.publish(stage.target)
        with changing():
            check_name(name)  # It may have been taken meanwhile.
            _record(who, name, f"added for {task.name} and offered")
            return Checkpoint.objects.create(
                name=name, task=task.name, stored_as=stage.target.name, report=asdict(report), enabled=True
            )


def enable(name: str, who: str) -> Checkpoint:
    tried = _warm(name)
    with changing():
        return _set_enabled(as_it_is_now(tried), True, who)


def disable(name: str, who: str) -> Checkpoint:
    with changing():
        return _set_enabled(_not_default(find(name), "withdrawn"), False, who)


def make_default(name: str, who: str, *, keep_previous: bool) -> Checkpoint:
    """The old default is withdrawn, which frees its memory, unless `keep_previous`."""
    tried = _warm(name)
    with changing():
        checkpoint = _set_enabled(as_it_is_now(tried), True, who)
        if checkpoint.is_default:
            return checkpoint
        previous = Checkpoint.objects.filter(task=checkpoint.task, is_default=True).first()
        if previous:
            previous.is_default, previous.replaced = False, timezone.now()
            previous.save()
            _set_enabled(previous, keep_previous, who)
        checkpoint.is_default = True
        checkpoint.save()
        _record(who, name, f"made the default in place of {previous}" if previous else "made the default")
        return checkpoint


def check_removable(checkpoint: Checkpoint) -> None:
    if not checkpoint.stored_as:
        once = " once another is the default" if checkpoint.is_default else ""
        raise CheckpointError(
            f"{checkpoint} is shipped with the product, so it cannot be deleted. It can be withdrawn{once}."
        )
    _not_default(checkpoint, "deleted")


def remove(name: str, who: str) -> None:
    with changing():
        checkpoint = find(name)
        check_removable(checkpoint)
        checkpoint.delete()
        _record(who, name, Change.DELETED)
        transaction.on_commit(lambda: checkpoint_files.delete_checkpoint(checkpoint.folder))


def _warm(name: str) -> Checkpoint:
    """Fetches, compiles and tries a model, so that the servers are never pointed at one that cannot answer."""
    checkpoint = find(name)
    with using(checkpoint) as folder:
        kind_of(CheckpointConfig.read(folder)).load(folder).warm()
    return checkpoint


def _not_default(checkpoint: Checkpoint, verb: str) -> Checkpoint:
    if checkpoint.is_default:
        raise CheckpointError(f"{checkpoint} is the default, so it cannot be {verb}. Make another the default first.")
    return checkpoint


def _set_enabled(checkpoint: Checkpoint, enabled: bool, who: str) -> Checkpoint:
    if checkpoint.enabled != enabled:
        checkpoint.enabled = enabled
        checkpoint.save()
        _record(who, checkpoint.name, "offered" if enabled else "withdrawn")
    return checkpoint


def _record(who: str, name: str, what: str) -> None:
    Change.objects.create(who=who, checkpoint=name, what=what)
