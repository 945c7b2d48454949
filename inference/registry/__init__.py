"""Every change to the registered checkpoints. The admin, the API and the commands all make theirs through here.

Each change is one transaction, which also records who made it.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.intake.check import check_and_store
from groundedbert.kinds.table import kind_of
from groundedbert.paths import shipped_checkpoints
from inference.models import Change, Checkpoint
from inference.registry import site_tasks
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
            first = name in SHIPPED_DEFAULTS and not Checkpoint.default_for(task)
            Checkpoint.objects.get_or_create(name=name, defaults={"task": task, "enabled": first, "is_default": first})


def changing() -> AbstractContextManager[None]:
    """A transaction that no other change overlaps, on any replica. What it has read still holds when it writes."""
    return exclusive_transaction("registry")


def find(name: str) -> Checkpoint:
    checkpoint = Checkpoint.objects.filter(name=name).first()
    if checkpoint is None:
        known = ", ".join(Checkpoint.objects.values_list("name", flat=True))
        raise CheckpointError(f"There is no checkpoint named {name!r}. Registered: {known}.")
    return checkpoint


def find_as_of(name: str, moment: datetime) -> Checkpoint:
    """The checkpoint that a job from that moment is about, and never one that has taken its name since."""
    checkpoint = Checkpoint.as_named_at(name, moment)
    if checkpoint is None:
        raise DeletedError(name)
    return checkpoint


def as_it_is_now(checkpoint: Checkpoint) -> Checkpoint:
    """Reads the checkpoint again by its primary key, because another may have taken its name meanwhile."""
    current = Checkpoint.objects.filter(pk=checkpoint.pk).first()
    if current is None:
        raise DeletedError(checkpoint.name)
    return current


@contextmanager
def using(checkpoint: Checkpoint) -> Iterator[Path]:
    """Gives its folder for slow work. If it is deleted meanwhile, the error says so, and not that a file is missing."""
    try:
        yield checkpoint_files.fetch_compiled(checkpoint)
    finally:
        if not Checkpoint.objects.filter(pk=checkpoint.pk).exists():
            checkpoint_files.delete_graphs(checkpoint.folder)  # The work may have exported one since the deletion.
            raise DeletedError(checkpoint.name)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise CheckpointError(
            "A name has up to 60 letters, digits, hyphens and underscores, and starts with a letter or digit."
        )
    if name.lower() in shipped_checkpoints():
        raise CheckpointError(f"The name {name} is kept for a shipped checkpoint. Choose another.")
    if Checkpoint.objects.filter(name__iexact=name).exists():
        raise CheckpointError(f"There is already a checkpoint named {name}. Choose another name, or delete that one.")


def add(
    source: Path | str,
    name: str,
    task: str | None,
    labels: Sequence[str],
    who: str,
    announce: Callable[[str], object],
    pair: bool = False,
) -> Checkpoint:
    """Checks an archive, a folder or a hub id, and offers it. A refusal leaves nothing behind.

    With no `task`, it is added for the task that it names itself. `pair` says that it reads two texts.
    """
    check_name(name)
    task = site_tasks.check_task(task) if task else None
    site_tasks.check_labels(labels, task)
    from groundedbert.checkpoints import hub_cache  # The web process has no other use for the hub's client.

    with checkpoint_files.staging() as stage, hub_cache.journaled(stage.downloads):
        report = check_and_store(
            source,
            task,
            labels,
            pair=pair,
            site_tasks=list(site_tasks.registered().values()),
            scratch=stage.scratch,
            target=stage.target,
            unpacked_limit=settings.MAX_UNPACKED_BYTES,
            announce=announce,
        )
        checkpoint_files.publish(stage.target)
        with changing():
            check_name(name)  # It may have been taken meanwhile.
            task = site_tasks.agreed_task(CheckpointConfig.read(stage.target))
            _record(who, name, f"added for {task} and offered")
            checkpoint = Checkpoint.objects.create(
                name=name, task=task, stored_as=stage.target.name, report=asdict(report), enabled=True
            )
            return _default_if_first(checkpoint, who)


def enable(name: str, who: str) -> Checkpoint:
    tried = _warm(name)
    with changing():
        return _default_if_first(_set_enabled(as_it_is_now(tried), True, who), who)


def disable(name: str, who: str) -> Checkpoint:
    with changing():
        checkpoint = find(name)
        site_tasks.check_dispensable(checkpoint, "withdrawn")
        checkpoint.is_default = False
        return _set_enabled(checkpoint, False, who)


def make_default(name: str, who: str, *, keep_previous: bool) -> Checkpoint:
    """Unless `keep_previous` is set, the old default is withdrawn, which frees its memory."""
    tried = _warm(name)
    with changing():
        return _set_default(_set_enabled(as_it_is_now(tried), True, who), who, keep_previous)


def check_removable(checkpoint: Checkpoint, along_with: Collection[str] = ()) -> None:
    if not checkpoint.stored_as:
        once = " once another is the default" if checkpoint.is_default else ""
        raise CheckpointError(
            f"{checkpoint} is shipped with the product, so it cannot be deleted. It can be withdrawn{once}."
        )
    site_tasks.check_dispensable(checkpoint, "deleted", along_with)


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


def _default_if_first(checkpoint: Checkpoint, who: str) -> Checkpoint:
    is_first = site_tasks.kind_for(checkpoint.task).needs_default and not Checkpoint.default_for(checkpoint.task)
    return _set_default(checkpoint, who) if is_first else checkpoint


def _set_default(checkpoint: Checkpoint, who: str, keep_previous: bool = True) -> Checkpoint:
    if checkpoint.is_default:
        return checkpoint
    if previous := Checkpoint.default_for(checkpoint.task):
        previous.is_default, previous.replaced = False, timezone.now()
        previous.save()
        _set_enabled(previous, keep_previous, who)
    checkpoint.is_default = True
    checkpoint.save()
    _record(who, checkpoint.name, f"made the default in place of {previous}" if previous else "made the default")
    return checkpoint


def _set_enabled(checkpoint: Checkpoint, enabled: bool, who: str) -> Checkpoint:
    if checkpoint.enabled != enabled:
        checkpoint.enabled = enabled
        checkpoint.save()
        _record(who, checkpoint.name, "offered" if enabled else "withdrawn")
    return checkpoint


def _record(who: str, name: str, what: str) -> None:
    Change.objects.create(who=who, checkpoint=name, what=what)
