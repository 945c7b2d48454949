"""Each feature's time through each interface, on a small and a large input."""

import csv
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.arithmetic import Work
from benchmarks.client import Client
from benchmarks.servers import Server
from groundedbert.errors import GroundedBERTError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.builtin import COLA

_REPEATS = 7


def time_features(server: Server, sentences: Sequence[str]) -> Iterator[str]:
    client, supply = Client(server.url), cycle(sentences)
    words = cycle([word.strip(".?!") for sentence in sentences for word in sentence.split()])

    def some(count: int) -> list[str]:
        return list(islice(supply, count))

    def sentence(length: int) -> str:
        return " ".join(islice(words, length))

    def labels(count: int) -> list[str]:
        return [f"topic {number}" for number in range(count)]

    post, submit = client.post, client.submit
    features: dict[str, tuple[tuple[int, int], Callable[[int], object]]] = {
        "explain, REST (words)": (
            (20, 300),
            lambda n: post("/api/v1/predict/cola", {"sentence": sentence(n), "explain": True}),
        ),
        "explain, page (words)": ((20, 300), lambda n: submit("/result/", {"sentence": sentence(n)})),
        "compare, page (words)": ((20, 300), lambda n: submit("/result/", {"sentence": sentence(n), "compare": "1"})),
        "paragraph, page (sentences)": ((5, 200), lambda n: submit("/result/", {"sentence": " ".join(some(n))})),
        "/hf/cola (inputs)": ((1, 256), lambda n: post("/hf/cola", {"inputs": some(n)})),
        "/tei/cola/predict (inputs)": (
            (1, 256),
            lambda n: post("/tei/cola/predict", {"inputs": [[s] for s in some(n)]}),
        ),
        "zero-shot, REST (labels)": (
            (3, 60),
            lambda n: post("/hf/zero-shot", {"inputs": sentence(20), "parameters": {"candidate_labels": labels(n)}}),
        ),
        "zero-shot, page (labels)": (
            (3, 60),
            lambda n: submit("/zero-shot/", {"text": sentence(20), "candidate_labels": ",".join(labels(n))}),
        ),
    }
    yield "| Feature | Small | Median ms | Large | Median ms |\n|---|---|---|---|---|"
    for name, (sizes, call) in features.items():
        yield f"| {name} | {' | '.join(f'{size} | {median_ms(partial(call, size)):.0f}' for size in sizes)} |"


def time_files(
    server: Server, checkpoint: Path, sentences: Sequence[str], sizes: Sequence[int], peak: float
) -> Iterator[str]:
    predictor, client = Predictor.load(checkpoint).warm(), Client(server.url)
    tokens = statistics.mean(len(predictor.encode([sentence])) for sentence in sentences)
    flops = Work.of(checkpoint).rate(1, tokens)
    yield "\n| Interface | Rows | Seconds | Peak MB | Share of the matrix-product rate |\n|---|---|---|---|---|"
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            rows, file = list(islice(cycle(sentences), size)), Path(scratch) / "rows.csv"
            with file.open("w", newline="") as output:
                csv.writer(output).writerows([row] for row in ["sentence", *rows])
            interfaces: dict[str, Callable[[], str]] = {
                "`manage.py predict`": partial(_run_command, file),
                "files page": partial(_run_job, server, client, file),
            }
            if size < max(sizes):
                interfaces["Python, once loaded"] = partial(_run_in_python, predictor, rows)
            for name, run in interfaces.items():
                began = time.perf_counter()
                memory, seconds = run(), time.perf_counter() - began
                yield f"| {name} | {size:,} | {seconds:.2f} | {memory} | {size * flops / seconds / peak:.0%} |"


def median_ms(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def _run_in_python(predictor: Predictor, rows: Sequence[str]) -> str:
    predictor.predict_many(rows)
    return "-"


def _run_command(file: Path) -> str:
    """Its peak resident memory."""
    command = [sys.executable, "-m", "demo_site.cli", "predict", COLA.name, str(file)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        peak, watched = 0, psutil.Process(process.pid)
        with suppress(psutil.NoSuchProcess):
            while process.poll() is None:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.05)
    if process.returncode:
        raise GroundedBERTError("predict failed.")
    return f"{peak / 1e6:.0f}"


def _run_job(server: Server, client: Client, file: Path) -> str:
    """The whole server's peak memory."""
    page, peak, pause = client.upload(COLA, file), 0.0, 0.1
    while "data-refresh" in client.fetch(page)[1]:
        peak, pause = max(peak, server.memory_mb()), min(1.0, pause * 1.1)
        time.sleep(pause)
    client.fetch(f"{page}download/")
    return f"{peak:.0f} (whole server)"
