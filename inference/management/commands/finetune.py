from argparse import ArgumentTypeError
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from groundedbert.checkpoints.config import CheckpointConfig, find_checkpoint
from groundedbert.data.datasets.examples import Example, examples_in
from groundedbert.data.datasets.labelled import read_labelled
from groundedbert.data.datasets.own import read_own_task
from groundedbert.data.datasets.unlabelled import read_paragraphs, read_sentences
from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.tasks.builtin import ALL_TASKS, MNLI
from groundedbert.tasks.own import check_task_name
from groundedbert.tasks.task import Task
from groundedbert.training.defaults import FEW_EXAMPLES, FULL_LEARNING_RATE, LORA, default_schedule
from groundedbert.training.finetune import TrainingData, finetune, trains_on_every_row
from groundedbert.training.start import FinetuneSettings, require_same_task
from inference.management.base import add_layout_arguments, positive_int
from inference.management.training import TrainingCommand

_FEWEST_ROWS = 5


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("must be from 0 to 1")
    return float(text)


class Command(TrainingCommand):
    help = "Trains a model on a task's labelled text, alone or under torchrun. Run it again to resume."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "task", help=f"a name of your own, to learn the file's own labels; or {', '.join(ALL_TASKS)}"
        )
        parser.add_argument("train", help="a GLUE, CSV, TSV, XLSX, JSON or SQuAD file, or hub:ID[:CONFIG]:SPLIT")
        start = parser.add_mutually_exclusive_group(required=True)
        start.add_argument("--grounding", help="a grounded checkpoint, whose module and encoder are used")
        start.add_argument("--encoder", help="a hub id or a folder, for a model that is not grounded")
        start.add_argument("--start-from", help="a fine-tuned checkpoint to train further")
        parser.add_argument("--control", action="store_true", help="give --grounding's module random weights")
        method = parser.add_mutually_exclusive_group()
        method.add_argument(
            "--rank", type=positive_int, default=FinetuneSettings.rank, help="LoRA's; default: %(default)s"
        )
        method.add_argument("--full", action="store_true", help=f"train the whole encoder, at {FULL_LEARNING_RATE}")
        parser.add_argument("--top-layers", type=positive_int, help="adapt only this many layers, which is faster")
        parser.add_argument("--limit", type=positive_int, help="train on a random subset of this size")
        parser.add_argument("--extra", help="more examples, such as `synthesize` writes; seen once, never held out")
        parser.add_argument(
            "--unrelated", type=Path, nargs="+", default=[], help="for mnli, more sentences for unrelated pairs"
        )
        parser.add_argument(
            "--paragraphs", type=Path, nargs="+", default=[], help="for mnli, real long premises: SQuAD or text files"
        )
        parser.add_argument(
            "--assembled", type=share, help="for mnli, scales its long premises and logical pairs; 0 to 1"
        )
        taught = parser.add_mutually_exclusive_group()
        taught.add_argument(
            "--teacher", help="a classifier's hub id or folder: learn its probabilities, not the labels"
        )
        taught.add_argument("--self-distil", action="store_true", help="the starting model is its own teacher")
        add_layout_arguments(parser)
        self.add_training_arguments(parser, LORA, ", or what suits a small file")

    def handle(self, *args: Any, **options: Any) -> None:
        name = check_task_name(options["task"])
        _refuse_unused_options(name, options)
        if task := ALL_TASKS.get(name):
            examples = read_labelled(options["train"], task, Layout.of(options))
        else:
            task, examples = self._read_own(name, options)
        data = TrainingData(
            task,
            examples,
            extra=read_labelled(options["extra"], task) if options["extra"] else (),
            sentences=[sentence for source in options["unrelated"] for sentence in read_sentences(source)],
            paragraphs=[paragraph for source in options["paragraphs"] for paragraph in read_paragraphs(source)],
        )
        size = min(len(examples), options["limit"] or len(examples)) + len(data.extra)
        defaults = default_schedule(size, options["full"], not options["start_from"], options["batch_size"])
        settings = FinetuneSettings(
            self.schedule(options, defaults),
            grounding=options["grounding"],
            encoder=options["encoder"],
            start_from=options["start_from"],
            rank=None if options["full"] else options["rank"],
            top_layers=options["top_layers"],
            limit=options["limit"],
            assembled=FinetuneSettings.assembled if options["assembled"] is None else options["assembled"],
            teacher=options["teacher"],
            self_distil=options["self_distil"],
            control=options["control"],
            fit_head_first=task.is_own or (bool(task.labels) and size < FEW_EXAMPLES),
        )
        count = f"{len(examples):,} examples, less a held-out slice"
        if trains_on_every_row(task, examples):
            count = f"{len(examples):,} examples (the scores are those of a trial run without the held-out slice)"
        if settings.limit and settings.limit < len(data.examples):
            count = f"{settings.limit:,} of {len(data.examples):,} examples"
        more = f", and {len(data.extra):,} more" if data.extra else ""
        control = " A control: the module is random, and was never grounded." if settings.control else ""
        stage = self.stage(options, f"Fine-tuned on {count}{more}.{control}")
        self.report(finetune(data, settings, options["output"], stage), options["output"])

    def _read_own(self, name: str, options: dict[str, Any]) -> tuple[Task, list[Example]]:
        """Also says what was read, so that the user can see a wrong column or a misspelt label."""
        source, layout = options["train"], Layout.of(options)
        if options["start_from"]:
            task = CheckpointConfig.read(find_checkpoint(options["start_from"])).require_task()
            require_same_task(options["start_from"], task.name, name)
            inputs = read_inputs(source, task, layout)
        else:
            inputs = read_own_task(source, name, layout)
        examples = examples_in(inputs)
        counts = Counter(example.label for example in examples)
        if len(counts) < 2 and not options["start_from"]:
            raise CommandError(f"The rows of {inputs.table.name} that have a text all have the same label.")
        labels = ", ".join(f"{label} ({counts[index]:,})" for index, label in enumerate(inputs.task.label_names))
        notes = [f"Learning {name} from {inputs.describe()}.", f"The labels, with their numbers of rows: {labels}."]
        if skipped := sum(1 for _ in inputs.table.rows()) - len(examples):
            notes.append(f"Rows that are left out, because they have no label or no text: {skipped:,}.")
        if rare := [label for index, label in enumerate(inputs.task.label_names) if counts[index] < _FEWEST_ROWS]:
            notes.append(f"Under {_FEWEST_ROWS} rows are too few to learn a label well. Check: {', '.join(rare)}.")
        self.stderr.write("\n".join(notes), style_func=str)
        return inputs.remembering_task(), examples


def _refuse_unused_options(name: str, options: dict[str, Any]) -> None:
    for option in ("unrelated", "paragraphs", "assembled"):
        if name != MNLI.name and options[option] not in (None, []):
            raise CommandError(f"--{option} is only for mnli. Leave it out for {name}.")
    if options["paragraphs"] and options["assembled"] == 0:
        raise CommandError("--assembled 0 makes no long premises, so it cannot use --paragraphs.")
    if (options["teacher"] or options["self_distil"]) and name in ALL_TASKS and not ALL_TASKS[name].labels:
        raise CommandError(f"A teacher gives probabilities for labels, and {name} has no labels.")
