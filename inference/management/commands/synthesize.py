import csv
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.batching import run_with_progress
from groundedbert.data.examples import read_examples
from groundedbert.data.sentences import read_sentences
from groundedbert.data.sources import Layout
from groundedbert.tasks import COLA
from groundedbert.training.synthesize import synthesize
from inference.management.base import ProjectCommand, add_layout_arguments, load_predictor, positive_int


class Command(ProjectCommand):
    help = "Writes sentences and corrupted copies, model-labelled by a teacher, as CSV for `finetune cola --extra`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("train", help="the labelled file that `finetune` will get")
        parser.add_argument("--sentences", type=Path, nargs="+", default=[], help="text files or folders of photos")
        parser.add_argument("--teacher", required=True, help="a CoLA checkpoint")
        parser.add_argument("--count", type=positive_int, default=100_000, help="at most; default: %(default)s")
        parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        examples = read_examples(options["train"], COLA, Layout(options["columns"], options["labels"]))
        pool = [sentence for source in options["sentences"] for sentence in read_sentences(source)]
        teacher = load_predictor(COLA, options["teacher"])
        sentences = synthesize(examples, pool, options["count"], options["seed"])
        verdicts = teacher.judge(
            [teacher.tokenizer.encode((text,), truncate=True) for text in sentences], run_with_progress
        )
        writer = csv.writer(self.stdout, lineterminator="\n")
        writer.writerow([*COLA.field_names, *COLA.label_names])
        for text, verdict in zip(sentences, verdicts, strict=True):
            writer.writerow([text, *(f"{probability:.4f}" for probability in verdict.probabilities.values())])
