import random
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from groundedbert.checkpoints.card import describe
from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.tables.sources import Layout
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.training.calibration import FEWEST_EXAMPLES, fit_temperature
from groundedbert.training.finetune import split_for_calibration, trains_on_every_row
from inference.management.base import add_layout_arguments, positive_int
from inference.management.training import TrainingCommand


class Command(TrainingCommand):
    help = "Fits a checkpoint's temperature anew, in place, on examples that neither it nor its encoder has seen."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("checkpoint", type=Path, help="its folder")
        parser.add_argument("data", help="a labelled file; for MNLI, a label may be not_entailment, as in RTE")
        parser.add_argument(
            "--with-held-out", metavar="TRAIN", help="also use the slice that `finetune` held out of this"
        )
        parser.add_argument("--limit", type=positive_int, help="use a random subset of this size")
        self.add_terms_argument(parser)
        add_layout_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        predictor = Predictor.load(options["checkpoint"])
        task, config, layout = predictor.task, predictor.config, Layout.of(options)
        examples = read_examples(options["data"], task, layout, negations=True)
        if options["with_held_out"]:
            train = read_examples(options["with_held_out"], task, layout)
            if trains_on_every_row(task, train):
                raise CommandError("`finetune` learns from every row of a file this small, so none is held out.")
            examples += split_for_calibration(task, train)[1]
        examples = random.Random(0).sample(examples, min(len(examples), options["limit"] or len(examples)))
        if len(examples) < FEWEST_EXAMPLES:
            raise CommandError(f"Calibration needs at least {FEWEST_EXAMPLES} examples, and is better with hundreds.")
        temperature = fit_temperature(predictor.logits_of(example.texts for example in examples), examples)
        stage = self.stage(options, f"Calibrated on {len(examples):,} examples.")
        # No verdict changes, so the other scores still hold.
        scores = {data: {k: v for k, v in measured.items() if k != "ece"} for data, measured in config.scores.items()}
        describe(
            options["checkpoint"],
            config.replace(temperature=temperature, training=(*config.training, stage), scores=scores),
        )
        self.stdout.write(f"The temperature is {temperature}; it was {config.temperature}.")
