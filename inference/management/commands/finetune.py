from argparse import ArgumentTypeError
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.data.datasets.labelled import read_labelled
from groundedbert.data.datasets.paragraphs import read_paragraphs
from groundedbert.data.datasets.sentences import read_sentences
from groundedbert.data.tables.sources import Layout
from groundedbert.tasks.builtin import ALL_TASKS
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings
from inference.management.base import add_layout_arguments, positive_int
from inference.management.training import TrainingCommand

_LORA = Schedule(epochs=3, batch_size=32, learning_rate=5e-4)
_FULL = replace(_LORA, learning_rate=3e-5)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("must be from 0 to 1")
    return float(text)


class Command(TrainingCommand):
    help = "Trains a model on a task's labelled text, alone or under torchrun. Run it again to resume."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("task", choices=ALL_TASKS)
        parser.add_argument("train", help="a GLUE, CSV, TSV, JSONL or SQuAD file, or hub:ID[:CONFIG]:SPLIT")
        start = parser.add_mutually_exclusive_group(required=True)
        start.add_argument("--grounding", help="a grounded checkpoint, whose module and encoder are used")
        start.add_argument("--encoder", help="a hub id or a folder, for a model that is not grounded")
        start.add_argument("--start-from", help="a fine-tuned checkpoint to train further")
        parser.add_argument("--control", action="store_true", help="give --grounding's module random weights")
        method = parser.add_mutually_exclusive_group()
        method.add_argument(
            "--rank", type=positive_int, default=FinetuneSettings.rank, help="LoRA's; default: %(default)s"
        )
        method.add_argument("--full", action="store_true", help=f"train the whole encoder, at {_FULL.learning_rate}")
        parser.add_argument("--top-layers", type=positive_int, help="adapt only this many layers, which is faster")
        parser.add_argument("--limit", type=positive_int, help="train on a random subset of this size")
        parser.add_argument("--extra", help="more examples, such as `synthesize` writes; seen once, never held out")
        parser.add_argument(
            "--unrelated", type=Path, nargs="+", default=[], help="more sentences for unrelated pairs: files or photos"
        )
        parser.add_argument(
            "--paragraphs", type=Path, nargs="+", default=[], help="for mnli, real long premises: SQuAD or text files"
        )
        parser.add_argument(
            "--assembled", type=share, default=1.0, help="for mnli, scales its long premises and logical pairs; 0 to 1"
        )
        taught = parser.add_mutually_exclusive_group()
        taught.add_argument(
            "--teacher", help="a classifier's hub id or folder: learn its probabilities, not the labels"
        )
        taught.add_argument("--self-distil", action="store_true", help="the starting model is its own teacher")
        add_layout_arguments(parser)
        self.add_training_arguments(parser, _LORA)

    def handle(self, *args: Any, **options: Any) -> None:
        task = ALL_TASKS[options["task"]]
        data = TrainingData(
            task,
            examples=read_labelled(options["train"], task, Layout.of(options)),
            extra=read_labelled(options["extra"], task) if options["extra"] else (),
            sentences=[sentence for source in options["unrelated"] for sentence in read_sentences(source)],
            paragraphs=[paragraph for source in options["paragraphs"] for paragraph in read_paragraphs(source)],
        )
        settings = FinetuneSettings(
            self.schedule(options, _FULL if options["full"] else _LORA),
            grounding=options["grounding"],
            encoder=options["encoder"],
            start_from=options["start_from"],
            rank=None if options["full"] else options["rank"],
            top_layers=options["top_layers"],
            limit=options["limit"],
            assembled=options["assembled"],
            teacher=options["teacher"],
            self_distil=options["self_distil"],
            control=options["control"],
        )
        count = f"{len(data.examples):,} examples, less a held-out slice"
        if settings.limit and settings.limit < len(data.examples):
            count = f"{settings.limit:,} of {len(data.examples):,} examples"
        more = f", and {len(data.extra):,} more" if data.extra else ""
        control = " A control: the module is random, and was never grounded." if settings.control else ""
        stage = self.stage(options, f"Fine-tuned on {count}{more}.{control}")
        self.report(finetune(data, settings, options["output"], stage), options["output"])
