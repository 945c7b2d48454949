from typing import Any

from django.core.management.base import CommandError, CommandParser

from benchmarks.arithmetic import matrix_product_rate
from benchmarks.contenders import installed_peers
from benchmarks.run import run_benchmark
from groundedbert.data.examples import read_inputs
from groundedbert.engines.loading import prepare
from groundedbert.tasks import TASKS
from inference.management.base import ProjectCommand, checkpoint_folder, comma_list, positive_float

_HUB_DEV_SETS = {"cola": "hub:nyu-mll/glue:cola:validation", "mnli": "hub:nyu-mll/glue:mnli:validation_matched"}


class Command(ProjectCommand):
    help = "Starts this server and its peers on loopback, one after another, and times them over HTTP."

    def add_arguments(self, parser: CommandParser) -> None:
        for task in TASKS:
            parser.add_argument(
                f"--{task}", metavar="FILE", help="inputs for this task; with no file, GLUE's from the hub"
            )
        parser.add_argument("--peers", type=comma_list, help="stock, tuned or none; default: those installed")
        parser.add_argument("--seconds", type=positive_float, default=5, help="for each load; default: %(default)s")

    def handle(self, *args: Any, **options: Any) -> None:
        kinds = [kind for kind in options["peers"] or installed_peers() if kind != "none"]
        if missing := set(kinds) - set(installed_peers()):
            raise CommandError(f"No peer {missing.pop()} is installed. For tuned: pip install -e '.[peers]'")
        sources = {task: options[task] for task in TASKS if options[task]} or _HUB_DEV_SETS
        tables = {task: read_inputs(source, TASKS[task]) for task, source in sources.items()}
        for task in TASKS.values():
            prepare(checkpoint_folder(task, None))
        peak = matrix_product_rate()
        self.stdout.write(f"Matrix-product rate: {peak / 1e9:.0f} GFLOP/s")
        for name, (table, columns) in tables.items():
            inputs = [tuple(row.cells[index] for index in columns) for row in table.rows]
            for line in run_benchmark(checkpoint_folder(TASKS[name], None), inputs, kinds, options["seconds"], peak):
                self.stdout.write(line)
                self.stdout.flush()
