"""Failures that a user can mend. Each message names the cause and is fit to show as it is."""


class GroundedBERTError(Exception):
    pass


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


class InputError(GroundedBERTError):
    """One input cannot be judged. `code` is stable, for programs; `index` is its place in a batch."""

    def __init__(self, message: str, code: str, field: str | None = None, index: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field
        self.index = index
