"""What a kind of model must declare for the site to check, load and serve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from groundedbert.checkpoints.config import CheckpointConfig, HubModel
from groundedbert.engines.engine import Engine
from groundedbert.engines.network import Network
from groundedbert.engines.scheduler import MakeScheduler
from groundedbert.tasks.task import Task


class Pipeline(Protocol):
    """A loaded model, with the steps before and after its networks. `Predictor` and `Matcher` are pipelines."""

    @property
    def engines(self) -> Sequence[Engine]: ...

    def warm(self, make_scheduler: MakeScheduler | None = None) -> object:
        """Answers an example, so that the first real answer is fast.

        A server passes `make_scheduler`. The pipeline then runs its networks through schedulers from that.
        """


@dataclass(frozen=True)
class Upload:
    """A model that an admin has sent, unpacked. Nothing in it is trusted."""

    folder: Path
    origin: HubModel | None
    """Set if the folder was fetched from the hub."""
    task: str
    """The name of the task that it is to answer: the one that the admin gave, or else the checkpoint's own."""
    labels: Sequence[str]
    """The admin's names for the outputs, in order. It may be empty."""
    target: Path
    """Where the check writes the model in our format, if it passes."""
    announce: Callable[[str], object]
    """Tells the admin which step is running."""
    config: CheckpointConfig | None = None
    """Set if the folder is a GroundedBERT checkpoint."""
    pair: bool = False
    """Whether the admin says that it reads a pair of texts. A transformers classifier cannot say so itself."""
    site_tasks: Sequence[Task] = ()
    """The tasks that the site has checkpoints for. An upload for one of them must have its fields and labels."""


@dataclass(frozen=True)
class Report:
    """What the check of an upload found."""

    kind: str
    """What was uploaded, in words, such as "transformers classifier"."""
    mapping: Sequence[tuple[str, str]] = ()
    """For each output, the upload's name for it and ours."""
    inferred: bool = False
    """Whether the outputs' meaning was worked out from the model's answers."""
    probe_accuracy: float | None = None
    """The share of the task's probe set (built-in easy examples) that the model gets right, if the task has one."""


@dataclass(frozen=True)
class Kind:
    """Declaring one imports no torch, because the web process reads every kind."""

    name: str
    """As a checkpoint's config gives it."""
    task_of: Callable[[CheckpointConfig], str | None]
    """The task that a checkpoint answers when it is loaded as this kind, or None if it cannot be.

    A checkpoint can answer as more kinds than its own: a grounded classifier also matches captions to photos.
    """
    networks: Callable[[Path], Sequence[Network]]
    """All the networks of a checkpoint, so that they can be exported before it is loaded."""
    load: Callable[[Path], Pipeline]
    check: Callable[[Upload], Report]
    """Tries an upload and stores it, or raises a `CheckpointError` that says why not."""
    task: str | None = None
    """The one task of every model of this kind. None for classifiers, whose checkpoints each name their own."""
    needs_default: bool = True
    """False if checkpoints of other kinds answer its task too. One then becomes the default only if an admin asks."""
    takes_photos: bool = False
    """A model that does is large and seldom used, so a server loads it only when it is first asked for."""
