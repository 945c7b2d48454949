"""Joins the inputs of concurrent callers into batches for one model."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from groundedbert.predictor import Prediction, Predictor
from groundedbert.text.tokenizer import Tokens


class Batcher:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._waiting: deque[tuple[Sequence[Tokens], Future[list[Prediction]]]] = deque()
        self._thread = ThreadPoolExecutor(1, "batcher")

    def judge(self, inputs: Sequence[Tokens]) -> list[Prediction]:
        future: Future[list[Prediction]] = Future()
        self._waiting.append((inputs, future))
        self._thread.submit(self._drain)
        return future.result()

    def _drain(self) -> None:
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not taken:
            return
        try:
            results = iter(self._predictor.judge([tokens for inputs, _ in taken for tokens in inputs]))
        except Exception as error:
            for _, future in taken:
                future.set_exception(error)
            return
        for inputs, future in taken:
            future.set_result([next(results) for _ in inputs])
