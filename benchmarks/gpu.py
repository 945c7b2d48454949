"""The GPU engine in this process, against transformers' pipeline on the same encoder and against float32."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import pipeline

from groundedbert import GroundedBERT, Predictor
from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import ENCODER_FOLDER
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.tasks.task import Texts

_ALONE = 200
_PIPELINE_BATCHES = (64, 256)


def compare_on_gpu(checkpoint: Path, inputs: Sequence[Texts]) -> Iterator[str]:
    """Each time runs from text to verdict. The pipeline gets its inputs sorted by length, and its best batch size."""
    ours = Predictor.load(checkpoint, "cuda")
    yield f"## {checkpoint.name} on {torch.cuda.get_device_name()}"
    alone = _median_ms(lambda texts: ours.predict(*texts, truncate=True), inputs)
    rate = _rate(lambda: ours.predict_many(inputs, truncate=True), len(inputs))
    yield f"- Ours: {alone:.2f} ms for one input, and {rate:.0f} inputs/s in bulk."
    encoder = hub.fetch(ours.config.encoder) if ours.config.encoder else checkpoint / ENCODER_FOLDER
    for dtype in (torch.float32, torch.float16):
        stock_alone, stock_rate = _time_pipeline(encoder, dtype, inputs)
        yield (
            f"- The pipeline in {dtype}: {stock_alone:.2f} ms ({stock_alone / alone:.1f}× ours), "
            f"and {stock_rate:.0f} inputs/s (ours is {rate / stock_rate:.1f}×)."
        )
    tokens = ours.encode_many(inputs, truncate=True)
    exact = GroundedBERT.from_pretrained(checkpoint).freeze().cuda().predictor().logits(tokens)
    one_by_one = np.concatenate([ours.logits([each]) for each in tokens[:_ALONE]])
    for name, logits in {"in bulk": ours.logits(tokens), "one at a time": one_by_one}.items():
        given, wanted = softmax(logits, 1.0), softmax(exact[: len(logits)], 1.0)
        same, gap = (given.argmax(axis=1) == wanted.argmax(axis=1)).sum(), np.abs(given - wanted).max()
        yield f"- Against float32, {name}: {same} of {len(given)} verdicts equal; probabilities within {gap:.4f}."


def _time_pipeline(encoder: Path, dtype: torch.dtype, inputs: Sequence[Texts]) -> tuple[float, float]:
    stock = pipeline("text-classification", str(encoder), device="cuda", dtype=dtype, truncation=True, max_length=512)

    def item(texts: Texts) -> Any:
        return dict(zip(("text", "text_pair"), texts, strict=False))

    ordered = [item(texts) for texts in sorted(inputs, key=lambda texts: sum(map(len, texts)))]
    rates = [_rate(partial(stock, ordered, batch_size=size), len(inputs)) for size in _PIPELINE_BATCHES]
    return _median_ms(lambda texts: stock(item(texts)), inputs), max(rates)


def _median_ms(answer: Callable[[Texts], object], inputs: Sequence[Texts]) -> float:
    seconds = []
    for texts in inputs[:_ALONE]:
        began = time.perf_counter()
        answer(texts)
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def _rate(answer_all: Callable[[], object], count: int) -> float:
    """Of a second pass."""
    answer_all()
    began = time.perf_counter()
    answer_all()
    return count / (time.perf_counter() - began)
