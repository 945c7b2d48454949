"""Failures that a user can mend. Each message names the cause and is fit to show as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class GroundedBERTError(Exception):
    def __reduce__(self) -> tuple[object, ...]:
        """Lets an error be pickled whatever its constructor takes, so that another process can send it back."""
        return Exception.__new__, (type(self), *self.args), self.__dict__


class CheckpointError(GroundedBERTError):
    """A checkpoint or its encoder cannot be read, fetched or written."""


class NoClassifierError(CheckpointError):
    def __init__(self) -> None:
        super().__init__("This checkpoint is grounded but has no classifier yet. Run `finetune` on it first.")


class PickledModelError(CheckpointError):
    def __init__(self, file_name: str) -> None:
        super().__init__(
            f"{file_name} is a pickle, as torch.save(model) writes. It could run any code, so it was not opened. "
            "Upload an archive of the folder that save_pretrained() writes."
        )


class DataError(GroundedBERTError):
    """A data file cannot be read."""


class DeviceError(GroundedBERTError):
    """The requested device or engine does not exist here."""


class DiskFullError(GroundedBERTError):
    def __init__(self) -> None:
        super().__init__("The disk is full, so nothing was stored. Try again once there is room.")


def is_disk_full(error: BaseException) -> bool:
    """This looks at the message, because SQLite, PostgreSQL, safetensors and tokenizers give no error number."""
    return any(words in str(error) for words in ("No space left on device", "disk is full", "Disk quota exceeded"))


class UnavailableError(GroundedBERTError):
    """Nothing is wrong with the request, which may succeed later. `code` is stable, for programs."""

    code = "unavailable"


class OverloadedError(UnavailableError):
    code = "overloaded"

    def __init__(self) -> None:
        super().__init__("The server has too much work for now. Try again shortly.")


class AbandonedError(UnavailableError):
    """The client that asked for this work has disconnected."""


class EngineError(GroundedBERTError):
    """The model failed on one input. `index` is its place in a batch."""

    code = "engine_error"

    def __init__(self, index: int | None = None) -> None:
        super().__init__("The model failed on this input.")
        self.index = index


class InputError(GroundedBERTError):
    """One input cannot be judged. `code` is stable, for programs; `index` is its place in a batch."""

    def __init__(self, message: str, code: str, field: str | None = None, index: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field
        self.index = index


@contextmanager
def at_index(index: int) -> Iterator[None]:
    """Records, on an `InputError` from the block, which input of a batch it is about."""
    try:
        yield
    except InputError as error:
        error.index = index
        raise
