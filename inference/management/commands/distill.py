import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.datasets.unlabelled import read_sentences
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.modeling.checkpoint import require_unused
from groundedbert.modeling.pooling import pooling_file
from groundedbert.tasks.builtin import STSB
from groundedbert.training.distillation import Lesson, distill
from groundedbert.training.loop import Schedule
from inference.management.base import ProjectCommand, positive_int

_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Command(ProjectCommand):
    help = "Trains the pooling with which GroundedBERT.encode makes sentence vectors, and prints its scores as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("rated", help="pairs of sentences rated from 0 to 5, such as STS-B's training file")
        parser.add_argument("--encoders", nargs="+", required=True, metavar="ID", help="hub ids; each gets a file")
        parser.add_argument("--output", type=Path, required=True, help="the folder for those files")
        parser.add_argument("--sentences", type=Path, nargs="+", default=[], help="text files or folders of photos")
        parser.add_argument("--count", type=positive_int, default=30_000, help="the most from each; default: 30,000")
        parser.add_argument("--teacher", default=_TEACHER, help="a model with mean pooling; default: %(default)s")
        parser.add_argument("--epochs", type=positive_int, default=4, help="default: %(default)s")

    def handle(self, *args: Any, **options: Any) -> None:
        files = {encoder: pooling_file(options["output"], encoder) for encoder in options["encoders"]}
        for file in files.values():
            require_unused(file)
        rated = read_examples(options["rated"], STSB)
        more = [text for source in options["sentences"] for text in read_sentences(source)[: options["count"]]]
        accelerator, schedule = start_accelerator(), Schedule(options["epochs"], batch_size=128, learning_rate=2e-3)
        lesson = Lesson.prepare(options["teacher"], rated, more)
        for encoder, file in files.items():
            self.stdout.write(json.dumps({encoder: distill(accelerator, encoder, lesson, schedule, file)}))
