"""A network is the part of a model that an engine runs. A model has one or more, and may share some with others."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from groundedbert.checkpoints.config import HubModel
from groundedbert.engines.engine import Arrays
from groundedbert.text.tokenizer import Batch, Tokenizer

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Network:
    """Says how to build a network, without importing torch."""

    builder: str
    """A function, as `module:name`, that takes `source` and `options` and returns a `Definition`."""
    source: Path | HubModel | str
    """Where the weights are: a folder or a file, a model on the hub, or the name of a library's own model."""
    options: tuple[Hashable, ...] = ()
    full_precision: bool = False
    """Whether it runs in float32 on all hardware. Set it if rounding could change a choice, such as that of a box."""

    @property
    def source_name(self) -> str:
        """For file names and messages. It is the same on every machine."""
        if isinstance(self.source, HubModel):
            return f"{self.source.id.replace('/', '--')}@{self.source.revision[:12]}"
        return Path(self.source).name

    def build(self) -> Definition:
        return resolve_name(self.builder)(self.source, *self.options)


@dataclass(frozen=True)
class Definition:
    """A network in torch. The torch engine runs it as it is, and the OpenVINO engine runs a graph traced from it."""

    module: nn.Module
    """It takes the inputs in the order of `example`, and returns a tensor, or a tuple with one for each output."""
    example: Arrays
    shapes: Mapping[str, Sequence[int]]
    """Each input's shape, with -1 for an axis whose size varies."""
    outputs: tuple[str, ...]
    tokenizer: Tokenizer | None = None
    """Set if the inputs are a `Batch`. Engines then add masked rows and columns, to keep to a few shapes."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else its users must know, such as a detector's class names. It is stored as JSON."""

    @classmethod
    def of_text(cls, module: nn.Module, tokenizer: Tokenizer, *outputs: str) -> Self:
        """For a module that reads a `Batch`, and whose outputs have a row for each of its inputs."""
        example = tokenizer.pad([tokenizer.encode((text,)) for text in ("a b c", "a")])
        return cls(module, example._asdict(), dict.fromkeys(Batch._fields, (-1, -1)), outputs, tokenizer)
