import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from groundedbert.experiments.grid import Grid, Results
from groundedbert.experiments.page import write_page
from groundedbert.experiments.report import tables
from groundedbert.experiments.runner import Runner
from groundedbert.paths import home
from inference.management.training import TrainingCommand


class Command(TrainingCommand):
    help = "Runs a grid's unfinished cells and prints its tables. Several copies can share the work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("grid", type=Path, help="a TOML file; the results of NAME.toml go to NAME-results")
        parser.add_argument("--data", type=Path, help="the folder that its paths lie in; without it, nothing is run")
        parser.add_argument("--only", nargs="+", default=(), metavar="NAME", help="the cells to run, such as 'cola-*'")
        parser.add_argument("--page", type=Path, help="a Markdown file to write the tables and the plot into")
        self.add_terms_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        file = options["grid"]
        grid, results = Grid.read(file), Results(file.with_name(f"{file.stem}-results"))
        if options["data"]:
            work, stage = home() / "experiments" / file.stem, self.stage(options, f"A cell of {file.name}.")
            for name, scores in Runner(grid, results, options["data"], work, stage).run(options["only"]):
                self.stderr.write(f"{name}: {json.dumps(scores)}", style_func=self.style.SUCCESS)
        self.stdout.write(tables(grid, results))
        if options["page"]:
            write_page(grid, results, options["page"])
