"""What a decoding process runs. The process imports this file, so it must import no Django and no model."""

import base64
import io
import os
import resource
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from PIL import Image

from groundedbert.errors import at_index
from groundedbert.photos.decoding import decode, fitted, open_header

_THREADS = 2
_LARGE_PIXELS = 64_000_000
_PREVIEW_SIDE = 640
_NICENESS = 10  # Like an engine's lanes: text comes first, but a busy machine does not starve photos.


@dataclass(frozen=True)
class DecodedPhoto:
    name: str
    image: Image.Image
    preview: str | None
    """A data URL for a page. Browsers cannot show HEIC or TIFF, and there is no stored copy to link to."""


def start(server: int) -> None:
    """Sets a new process up. `server` is the id of the process that has started it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the server finishes its requests first.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would write the photos to disk.
    threading.Thread(target=_end_with, args=[server], daemon=True).start()


def _end_with(server: int) -> None:
    """A server that is killed cannot stop its children, so they watch for that themselves."""
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(0)


def decode_all(files: Sequence[tuple[str, bytes]], with_previews: bool, lock: Path) -> list[DecodedPhoto]:
    """Decodes (name, content) pairs. `lock` is a file by which all decoding processes take turns at large photos.

    Every header is checked first, and at full priority, so that a refusal is quick on a busy server too.
    """
    headers = []
    for index, (name, content) in enumerate(files):
        with at_index(index):
            headers.append(open_header(io.BytesIO(content), f"“{name}”"))

    def decode_one(index: int) -> DecodedPhoto:
        name, header = files[index][0], headers[index]
        # One large photo can take 2 GB, so only one is decoded at a time.
        with FileLock(lock) if header.width * header.height > _LARGE_PIXELS else nullcontext(), at_index(index):
            try:
                image = decode(header, f"“{name}”")
            finally:
                header.close()
        return DecodedPhoto(name, image, _preview(image) if with_previews else None)

    with ThreadPoolExecutor(_THREADS, initializer=os.nice, initargs=(_NICENESS,)) as threads:
        return list(threads.map(decode_one, range(len(files))))


def _preview(photo: Image.Image) -> str:
    photo.resize(fitted(photo.size, _PREVIEW_SIDE)).save(file := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
