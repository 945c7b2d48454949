"""Captions against photos, through the running server: how often it is right, how fast, and what text pays for it."""

import io
import json
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.error import HTTPError

import numpy as np
from PIL import Image

from benchmarks.client import Client
from benchmarks.features import median_ms
from benchmarks.servers import Server
from groundedbert.data.datasets.captions import Photo
from groundedbert.photos.decoding import open_photo

_API, _PAGE = "/api/v1/ground", "/grounding/"
_LARGE_PHOTOS = {"12 MP JPEG": ("JPEG", 12), "50 MP JPEG": ("JPEG", 50), "12 MP HEIC": ("HEIF", 12)}
_SECONDS = 5


def measure_grounding(server: Server, model: str | None, photos: Sequence[Photo], count: int) -> Iterator[str]:
    client, caption = Client(server.url, model), photos[0].captions[0]
    small = [photo.path.read_bytes() for photo in photos[:12]]
    before, began = server.memory_mb(), time.perf_counter()
    text_beside = {"the first load": _text_latency(server, partial(client.send_photos, _API, caption, small[:1]), 0)}
    yield f"- First answer after {time.perf_counter() - began:.1f} s, and {server.memory_mb() - before:.0f} MB more"
    yield f"- A caption picks its own photo out of three: {_picks(client, photos, count):.1%} of {count}"

    inputs = {"1 small photo": small[:1], f"{len(small)} small photos": small}
    inputs |= {name: [_enlarged(photos[0], *kind)] for name, kind in _LARGE_PHOTOS.items()}
    inputs["A JPEG cut short"] = [inputs["12 MP JPEG"][0][:100_000]]
    yield "\n| Median ms | MB | REST | Page |\n|---|---|---|---|"
    for name, files in inputs.items():
        medians = (median_ms(partial(_answered_or_refused, client, path, caption, files)) for path in (_API, _PAGE))
        yield f"| {name} | {sum(map(len, files)) / 1e6:.1f} | {' | '.join(f'{ms:.0f}' for ms in medians)} |"

    text_beside["nothing"] = _text_latency(server, partial(time.sleep, 0.1), _SECONDS)
    text_beside["photos"] = _text_latency(server, partial(client.send_photos, _API, caption, small), _SECONDS)
    yield "\n| One sentence beside | Median ms | p99 |\n|---|---|---|"
    for name, times in text_beside.items():
        yield f"| {name} | {statistics.median(times):.1f} | {np.percentile(times, 99):.1f} |"


def _picks(client: Client, photos: Sequence[Photo], count: int) -> float:
    """The share of captions that pick their own photo over two random ones. A refusal counts as wrong."""
    chance, right = random.Random(0), 0
    for _ in range(count):
        shown, own = chance.sample(photos, 3), chance.randrange(3)
        with suppress(HTTPError):
            files = [photo.path.read_bytes() for photo in shown]
            answer = json.loads(client.send_photos(_API, chance.choice(shown[own].captions), files))
            right += np.argmax([image["score"] for image in answer["images"]]) == own
    return right / count


def _enlarged(photo: Photo, kind: str, megapixels: int) -> bytes:
    """A large copy of a photo. Noise like a sensor's is added, or the file would be far smaller than a camera's."""
    height = int((megapixels * 1e6 * 3 / 4) ** 0.5)
    large = open_photo(photo.path, photo.path.name).resize((4 * height // 3, height))
    noisy = Image.blend(large, Image.effect_noise(large.size, 60).convert("RGB"), 0.1)
    noisy.save(file := io.BytesIO(), kind, quality=90 if kind == "JPEG" else 50)
    return file.getvalue()


def _answered_or_refused(client: Client, path: str, caption: str, files: Sequence[bytes]) -> None:
    try:
        client.send_photos(path, caption, files)
    except HTTPError as error:
        if error.code != 400:
            raise


def _text_latency(server: Server, other_work: Callable[[], object], seconds: float) -> list[float]:
    """Milliseconds for each of 50 sentences a second, while the other work is done over and over."""
    client, times, end = Client(server.url), list[float](), time.monotonic() + seconds
    with ThreadPoolExecutor(1) as pool:
        while not times or time.monotonic() < end:
            other = pool.submit(other_work)
            while not other.done():
                began = time.perf_counter()
                client.post("/api/v1/predict/cola", {"sentence": f"She has read {len(times)} of the books."})
                times.append(1000 * (time.perf_counter() - began))
                time.sleep(max(0, 0.02 - times[-1] / 1000))
            other.result()
    return times
