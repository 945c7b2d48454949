from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from benchmarks import overload, servers
from benchmarks.agreement import measure_agreement
from benchmarks.arithmetic import matrix_product_rate
from benchmarks.client import Client
from benchmarks.contenders import installed_peers
from benchmarks.features import time_features, time_files
from benchmarks.grounding import measure_grounding
from benchmarks.premises import measure_premises
from benchmarks.quality import measure_quality
from benchmarks.soak import soak
from benchmarks.speed import compare_speed
from benchmarks.switching import time_switches
from groundedbert.data.datasets.captions import read_photos
from groundedbert.data.datasets.examples import Example, read_examples
from groundedbert.data.datasets.squad import read_questions
from groundedbert.engines.loading import prepare
from groundedbert.kinds.classifier.predictor import Predictor, network_of
from groundedbert.tasks.builtin import ALL_TASKS, COLA, MNLI, TASKS
from groundedbert.tasks.task import Task
from groundedbert.text.lists import split_commas
from inference import registry
from inference.management.base import ProjectCommand, checkpoint_folder, positive_float, positive_int

_HUB_DEV_SETS = {"cola": "hub:nyu-mll/glue:cola:validation", "mnli": "hub:nyu-mll/glue:mnli:validation_matched"}

Data = dict[Task, list[Example]]


class Command(ProjectCommand):
    help = "Measures the default models over HTTP on loopback. With no file, it uses GLUE's dev sets from the hub."

    def add_arguments(self, parser: CommandParser) -> None:
        suites = "speed quality premises agreement features switching overload soak gpu grounding".split()
        parser.add_argument("suite", nargs="?", choices=suites, default="speed", help="default: speed, against peers")
        for task in TASKS:
            parser.add_argument(f"--{task}", metavar="FILE", help="labelled examples for this task")
        parser.add_argument("--model", help="for quality, premises, agreement, gpu and grounding: another checkpoint")
        parser.add_argument("--squad", default="hub:rajpurkar/squad:validation", help="for premises: real paragraphs")
        parser.add_argument("--photos", type=Path, help="for grounding: a folder in COCO's layout, with a val split")
        parser.add_argument("--count", type=positive_int, help="inputs of each length, or of each check")
        parser.add_argument("--verdicts-only", action="store_true", help="for quality: no float32, no explanations")
        parser.add_argument("--peers", type=split_commas, help="stock, tuned or none; default: those installed")
        parser.add_argument("--seconds", type=positive_float, default=5, help="for each load; default: %(default)s")
        parser.add_argument("--minutes", type=positive_float, default=15, help="for soak; default: %(default)s")
        parser.add_argument(
            "--rows", type=positive_int, nargs="+", default=[100, 10_000, 100_000], help="file sizes, for features"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        sources = {task: options[task] for task in TASKS if options[task]}
        sources = sources if sources or options["suite"] == "grounding" else _HUB_DEV_SETS
        data = {TASKS[name]: read_examples(source, TASKS[name]) for name, source in sources.items()}
        if options["suite"] in ("features", "switching") and COLA not in data:
            raise CommandError("This suite takes its sentences from --cola.")
        if options["suite"] == "soak" and len(data) < len(TASKS):
            raise CommandError("This suite needs both --cola and --mnli.")
        for task in TASKS.values():
            prepare(network_of(checkpoint_folder(task, None)))
        for line in getattr(self, options["suite"])(data, options):
            self.stdout.write(line)
            self.stdout.flush()

    def speed(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        kinds = [kind for kind in options["peers"] or installed_peers() if kind != "none"]
        if missing := set(kinds) - set(installed_peers()):
            raise CommandError(f"No peer {missing.pop()} is installed. For tuned: pip install -e '.[peers]'")
        peak = matrix_product_rate()
        yield f"Matrix-product rate: {peak / 1e9:.0f} GFLOP/s"
        for task, examples in data.items():
            inputs = [example.texts for example in examples]
            yield from compare_speed(checkpoint_folder(task, None), inputs, kinds, options["seconds"], peak)

    def quality(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        model = _offered(options["model"])
        with servers.start(servers.our_command(), {}, "/readyz") as server:
            for task, examples in data.items():
                folder = checkpoint_folder(task, model)
                yield f"## {model or task.name}"
                exact = None if options["verdicts_only"] else Predictor.load(folder, "cpu", "torch")
                yield from measure_quality(Client(server.url, model), task, examples, options["count"], exact)

    def premises(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        if MNLI not in data:
            raise CommandError("This suite takes its pairs from --mnli.")
        model, questions = _offered(options["model"]), read_questions(options["squad"], ALL_TASKS["squad2"])
        with servers.start(servers.our_command(), {}, "/readyz") as server:
            yield from measure_premises(Client(server.url, model), data[MNLI], questions, options["count"])

    def agreement(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        for task, examples in data.items():
            yield from measure_agreement(checkpoint_folder(task, options["model"]), examples, options["count"] or 200)

    def features(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        sentences, peak = [example.texts[0] for example in data[COLA]], matrix_product_rate()
        with servers.start(servers.our_command(), {}, "/readyz") as server:
            yield from time_features(server, sentences)
            yield from time_files(server, checkpoint_folder(COLA, None), sentences, options["rows"], peak)

    def switching(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        return time_switches(checkpoint_folder(COLA, "cola-small"), [example.texts for example in data[COLA]])

    def overload(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        yield overload.HEADER
        with servers.start(servers.our_command(), {}, "/readyz") as server:
            for task, examples in data.items():
                inputs = [example.texts for example in examples]
                yield from overload.measure_overload(server, task, inputs, options["seconds"])

    def soak(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        sentences, pairs = ([example.texts for example in data[task]] for task in (COLA, MNLI))
        return soak(checkpoint_folder(COLA, "cola-small"), sentences, pairs, options["minutes"])

    def grounding(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        if not options["photos"]:
            raise CommandError("This suite needs --photos.")
        model, photos = _offered(options["model"]), read_photos(options["photos"], "val")
        with servers.start(servers.our_command(), {}, "/readyz") as server:
            yield from measure_grounding(server, model, photos, options["count"] or 500)

    def gpu(self, data: Data, options: dict[str, Any]) -> Iterator[str]:
        from benchmarks.gpu import compare_on_gpu

        for task, examples in data.items():
            yield from compare_on_gpu(
                checkpoint_folder(task, options["model"]), [example.texts for example in examples]
            )


def _offered(model: str | None) -> str | None:
    if model and not registry.find(model).enabled:
        raise CommandError(f"The server does not offer {model}. Run `enable {model}` first.")
    return model
