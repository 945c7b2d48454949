"""Opens an upload, and hands it to the check of its kind."""

from collections.abc import Callable, Sequence
from pathlib import Path

from groundedbert.checkpoints.config import CheckpointConfig, HubModel
from groundedbert.errors import CheckpointError
from groundedbert.intake.archives import find_model_folder, unpack
from groundedbert.kinds.classifier.kind import CLASSIFIER
from groundedbert.kinds.kind import Report, Upload
from groundedbert.kinds.table import kind_of
from groundedbert.tasks.task import Task


def check_and_store(
    source: Path | str,
    task: str | None,
    labels: Sequence[str],
    *,
    pair: bool = False,
    site_tasks: Sequence[Task] = (),
    scratch: Path,
    target: Path,
    unpacked_limit: int,
    announce: Callable[[str], object],
) -> Report:
    """Writes `source` (an archive, a folder or a hub id) to `target` in our format, or raises the reason not to.

    `Upload` describes the arguments. With no `task`, the source must be a GroundedBERT checkpoint, which names its own.
    """
    announce("Unpacking" if isinstance(source, Path) else "Downloading")
    folder, origin = _open(source, scratch, unpacked_limit)
    config = CheckpointConfig.read_if_ours(folder)
    kind = kind_of(config) if config else CLASSIFIER  # A folder that transformers or PEFT wrote can be nothing else.
    declared = (config.task or kind.task) if config else None
    task = task or declared
    if task is None:
        raise CheckpointError("Name the task, because only a GroundedBERT checkpoint knows its own.")
    if config and declared and task != declared and not config.texts:  # A user's own task may be given another name.
        other = "" if config.task else f" It has no classifier yet: to answer {task}, run `finetune` on it first."
        raise CheckpointError(f"The checkpoint answers {declared}, not {task}. Add it for {declared}.{other}")
    return kind.check(Upload(folder, origin, task, labels, target, announce, config, pair, site_tasks))


def _open(source: Path | str, scratch: Path, limit: int) -> tuple[Path, HubModel | None]:
    if isinstance(source, str):
        from groundedbert.checkpoints import hub  # The web process imports this file, but needs no hub client.

        origin = hub.pin(source)
        return hub.fetch(origin), origin
    if source.is_file():
        unpack(source, scratch, limit)
    return find_model_folder(source if source.is_dir() else scratch), None
