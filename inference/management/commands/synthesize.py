import csv
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.datasets.unlabelled import read_sentences
from groundedbert.data.tables.sources import Layout
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.builtin import COLA
from groundedbert.training.synthesize import clear_pairs, label, synthesize
from inference.management.base import (
    ProjectCommand,
    add_layout_arguments,
    checkpoint_folder,
    positive_int,
)


class Command(ProjectCommand):
    help = "Writes sentences and corrupted copies, model-labelled by a teacher, as CSV for `finetune cola --extra`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("train", help="the labelled file that `finetune` will get")
        parser.add_argument("--sentences", type=Path, nargs="+", default=[], help="text files or folders of photos")
        parser.add_argument("--teacher", required=True, help="a CoLA checkpoint")
        parser.add_argument("--count", type=positive_int, default=100_000, help="at most; default: %(default)s")
        parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
        parser.add_argument(
            "--clear-pairs",
            action="store_true",
            help="only good --sentences with plainly faulty copies, labelled 1 and 0",
        )
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        examples = read_examples(options["train"], COLA, Layout.of(options))
        pool = [sentence for source in options["sentences"] for sentence in read_sentences(source)]
        teacher = Predictor.load(checkpoint_folder(COLA, options["teacher"]))
        if options["clear_pairs"]:
            made = clear_pairs(teacher, pool, options["count"], options["seed"])
        else:
            made = label(teacher, synthesize(examples, pool, options["count"], options["seed"]))
        writer = csv.writer(self.stdout, lineterminator="\n")
        writer.writerow([*COLA.field_names, *COLA.label_names])
        writer.writerows([*example.texts, *(f"{chance:.4f}" for chance in example.target)] for example in made)
