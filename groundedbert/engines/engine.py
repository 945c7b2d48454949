"""The interface that OpenVINO and torch both offer: named arrays in, named arrays out."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


class Engine(Protocol):
    """One network, ready to run. Any thread may call it."""

    name: str
    device: str
    precision: str
    lanes: int
    """How many batches must run side by side to keep the hardware busy."""
    batch_tokens: int
    """A batch with more padded tokens than this runs no faster for each token."""
    usual_length: Callable[[int], int] | None
    """The length to which the engine pads a batch of tokens, if it has only a few such lengths."""

    def __call__(self, inputs: Arrays, alone: bool = True) -> Arrays:
        """Runs one batch: on the whole device if it is `alone`, and else in one lane. Floats come back as float32."""

    def rest(self) -> None:
        """Frees the working memory that past batches needed."""
