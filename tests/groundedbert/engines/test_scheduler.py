import contextvars
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.engines.batching import group_by_length
from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import Scheduler, caller_left
from groundedbert.errors import AbandonedError, EngineError, OverloadedError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.builtin import COLA
from groundedbert.text.tokenizer import Tokenizer, Tokens
from tests import tiny
from tests.end_to_end.site import wait_for

HELD, BREAKS = 900, 901


class EchoEngine:
    """Its first logit is a hundredth of an input's first id. One id makes it wait, and one makes it fail."""

    name = device = precision = "echo"
    batch_tokens, usual_length = 256, None

    def __init__(self, lanes):
        self.lanes, self.calls, self.release = lanes, [], threading.Event()

    def __call__(self, batch, alone):
        first = batch["input_ids"][:, 0]
        self.calls.append((sorted(first.tolist()), alone))
        if HELD in first:
            assert self.release.wait(30)
        if BREAKS in first:
            raise RuntimeError("broken")
        return {"logit_parts": (first[:, None, None] * np.array([[0.01, 0], [0, 0]])).astype(np.float32)}


def make(lanes=1, queue=None):
    tokenizer = Tokenizer(tiny.make_tokenizer("bert").backend_tokenizer, 512, 0, False)
    predictor = Predictor(
        CheckpointConfig(task="cola", labels=COLA.label_names), tokenizer, engine := EchoEngine(lanes)
    )
    predictor.warm(partial(Scheduler, queue=queue))
    engine.calls.clear()
    return predictor, engine


def tokens(number, length=5):
    return Tokens([number] * length, [0] * length)


def numbers(verdicts):
    return [round(100 * np.log(v.probabilities["acceptable"] / v.probabilities["unacceptable"])) for v in verdicts]


@given(st.lists(st.integers(1, 600)), st.integers(1, 1024))
def test_groups_hold_every_input_once_within_the_budget(lengths, budget):
    groups = list(group_by_length(lengths, budget))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * max(lengths[index] for index in group) <= budget for group in groups)


@given(st.lists(st.lists(st.tuples(st.integers(1, 500), st.integers(1, 300)), min_size=1, max_size=6), max_size=12))
def test_concurrent_callers_each_get_their_own_answers_in_order(requests):
    predictor, _ = make(lanes=2)
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda request: numbers(predictor.judge([tokens(*each) for each in request])), requests)
    assert list(answers) == [[number for number, _ in request] for request in requests]


def test_a_lone_request_gets_the_whole_device():
    predictor, engine = make()
    predictor.judge([tokens(1)])
    assert engine.calls == [([1], True)]


@pytest.fixture
def held():
    """A scheduler whose threads are all busy, and a function that queues requests and then lets it go on."""
    predictor, engine = make()
    with ThreadPoolExecutor(8) as pool:
        for count in (1, 2, 3):
            pool.submit(predictor.judge, [tokens(HELD)])
            wait_for(lambda count=count: len(engine.calls) == count)

        def queue(*ids):
            futures = [pool.submit(predictor.judge, [tokens(number)]) for number in ids]
            wait_for(lambda: len(predictor._judge_each.__self__._waiting) == len(ids))
            engine.release.set()
            return futures

        yield queue, engine


def test_requests_that_arrive_while_it_is_busy_share_a_batch(held):
    queue, engine = held
    assert [numbers(future.result()) for future in queue(1, 2, 3)] == [[1], [2], [3]]
    assert engine.calls[3:] == [([1, 2, 3], False)]


def test_a_request_that_breaks_the_engine_fails_alone(held):
    good, bad = held[0](1, BREAKS)
    assert numbers(good.result()) == [1]
    assert isinstance(bad.exception(), EngineError)


def test_an_input_that_breaks_the_engine_fails_alone_within_its_request():
    outcomes = make()[0].judge_each([tokens(number) for number in (1, 2, BREAKS, 4, 5)])
    assert outcomes.pop(2) is None
    assert numbers(outcomes) == [1, 2, 4, 5]


def test_the_queue_counts_tokens_and_leaves_room_for_small_requests():
    predictor, engine = make(queue=(queue := Capacity(1000)))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(predictor.judge, [tokens(HELD, 200)] * 4)
        wait_for(lambda: engine.calls)
        with pytest.raises(OverloadedError):
            predictor.judge([tokens(1, 201)])
        assert numbers(predictor.judge([tokens(7)])) == [7]
        engine.release.set()
    assert len(predictor.judge([tokens(1, 200)] * 9)) == 9
    assert queue.held == 0


def test_a_large_request_is_given_up_once_its_caller_has_left():
    predictor, engine = make()
    context = contextvars.copy_context()
    context.run(caller_left.set, lambda: bool(engine.calls))
    with pytest.raises(AbandonedError):
        context.run(predictor.judge, [tokens(1, 200)] * 50)
    assert len(engine.calls) <= 2


def test_a_single_request_does_not_wait_for_bulk_work():
    predictor, engine = make()
    with ThreadPoolExecutor(1) as pool:
        bulk = pool.submit(predictor.judge, [tokens(HELD, 100)] * 10)
        wait_for(lambda: engine.calls)
        assert numbers(predictor.judge([tokens(7)])) == [7]
        assert not bulk.done()
        assert engine.calls[-1] == ([7], True)
        engine.release.set()


def test_a_dropped_predictor_frees_its_engine():
    predictor, engine = make()
    predictor.judge([tokens(1, 100)] * 10)
    reference = weakref.ref(engine)
    del predictor, engine
    assert wait_for(lambda: reference() is None, seconds=5)
