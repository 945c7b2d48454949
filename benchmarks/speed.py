"""One task's benchmark: every server in turn under every load, then the comparison."""

import asyncio
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from benchmarks import servers
from benchmarks.arithmetic import Work
from benchmarks.client import body_of
from benchmarks.contenders import OURS, Contender, peers
from benchmarks.load import Timing, drive
from benchmarks.scenarios import ALONE, BATCHES, BUSY, LONG, Scenario, build_scenarios
from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import ENCODER_FOLDER
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.task import Texts

_WARM_UP_SHARE = 0.4


def compare_speed(
    checkpoint: Path, inputs: Sequence[Texts], kinds: Sequence[str], seconds: float, peak: float
) -> Iterator[str]:
    """The report, as lines of Markdown. `checkpoint` must be its task's default, which is what `serve` answers with."""
    predictor, work = Predictor.load(checkpoint), Work.of(checkpoint)
    task, encoder = predictor.task, predictor.config.encoder
    scenarios = build_scenarios(task, inputs, predictor.tokenizer)
    del predictor  # Its mapped files would take a share of our server's PSS.
    path, first = f"/api/v1/predict/{task.name}", body_of(task, task.examples[0])
    yield f"\n## {task.name}: inputs/s (p50, p99 in ms)\n"
    yield f"| Server | {' | '.join(scenarios)} | MB |"
    yield "|---" * (len(scenarios) + 2) + "|"
    results: dict[str, list[dict[str, Timing]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        others = peers(kinds, task.name, hub.fetch(encoder) if encoder else checkpoint / ENCODER_FOLDER, Path(scratch))
        for contender in chain([Contender(OURS, "both tasks", servers.our_command())], others):
            with servers.start(contender.command, contender.environment, path, first) as server:
                timings = {name: _measure(server.url + path, load, seconds) for name, load in scenarios.items()}
                results.setdefault(contender.kind, []).append(timings)
                cells = (f"{t.inputs_per_second:.1f} ({t.p50_ms:.1f}, {t.p99_ms:.0f})" for t in timings.values())
                yield f"| {contender.kind}: {contender.settings} | {' | '.join(cells)} | {server.memory_mb():.0f} |"
                if contender.kind == OURS:
                    notes = list(_our_notes(server, path, scenarios, timings, seconds, work, peak))
            time.sleep(1)
    yield ""
    yield from _ratios(results.pop(OURS)[0], results)
    yield from notes


def _measure(url: str, scenario: Scenario, seconds: float) -> Timing:
    asyncio.run(drive(url, scenario.warm_up, min(scenario.clients, 16), seconds * _WARM_UP_SHARE))
    return asyncio.run(drive(url, scenario.calls, scenario.clients, seconds))


def _ratios(ours: dict[str, Timing], others: dict[str, list[dict[str, Timing]]]) -> Iterator[str]:
    for kind, runs in others.items():
        rate = ours[BUSY].inputs_per_second / max(run[BUSY].inputs_per_second for run in runs)
        latency = min(run[ALONE].p50_ms for run in runs) / ours[ALONE].p50_ms
        yield f"- Against {kind}: {rate:.2f}× the rate at {BUSY}, {latency:.2f}× lower median latency at {ALONE}."


def _our_notes(
    server: servers.Server,
    path: str,
    scenarios: dict[str, Scenario],
    timings: dict[str, Timing],
    seconds: float,
    work: Work,
    peak: float,
) -> Iterator[str]:
    bulk = timings[BATCHES]
    share = work.rate(bulk.inputs_per_second, bulk.tokens_per_second) / peak
    yield f"- Batches reach {share:.0%} of the matrix-product rate."

    async def beside(load: Scenario) -> Timing:
        url = server.url + path
        singles = drive(url, scenarios[ALONE].calls, 1, seconds, pause=0.01)
        return (await asyncio.gather(singles, drive(url, [*load.calls] * 100, 2, seconds)))[0]

    for name in (BATCHES, LONG):
        p99 = asyncio.run(beside(scenarios[name])).p99_ms
        yield f"- Beside {name}, one input's p99 is {p99:.1f} ms, {p99 / timings[ALONE].p50_ms:.1f}× its idle median."
    time.sleep(3)
    yield f"- Memory at rest: {server.memory_mb():.0f} MB."
    yield f"- Ready {server.start_seconds:.1f} s after the start."
