from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils.text import slugify

from groundedbert.data.datasets.lexical import read_categories, read_concreteness, read_wic
from groundedbert.experiments.markdown import write_section
from groundedbert.experiments.probes import questions
from groundedbert.experiments.probes.findings import Finding
from groundedbert.experiments.probes.report import findings_table, plot
from groundedbert.experiments.probes.representations import Representer
from inference.management.base import ProjectCommand, checkpoint_folder, positive_int


class Command(ProjectCommand):
    help = (
        "Compares a checkpoint's representations with its plain encoder's: concreteness, homonyms, categories and "
        "syntax. Prints a table with bootstrap intervals, and saves a plot."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="a checkpoint's name or folder")
        parser.add_argument("--concreteness", type=Path, metavar="FILE", help="Brysbaert's ratings")
        parser.add_argument("--wic", type=Path, nargs="+", default=(), metavar="FILE", help="for homonyms and syntax")
        parser.add_argument("--semcat", type=Path, metavar="FOLDER", help="a .txt file of words for each category")
        parser.add_argument("--plain", help="the plain encoder's hub id or folder, if the checkpoint does not name it")
        parser.add_argument("--limit", type=positive_int, default=6000, help="items in a probe; default: %(default)s")
        parser.add_argument("--page", type=Path, help="a Markdown file for the table; the plot goes beside it")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (options["concreteness"] or options["wic"] or options["semcat"]):
            raise CommandError("Name at least one of --concreteness, --wic and --semcat.")
        ratings = read_concreteness(options["concreteness"]) if options["concreteness"] else {}
        pairs = [pair for file in options["wic"] for pair in read_wic(file)]
        category_of = read_categories(options["semcat"]) if options["semcat"] else {}
        representer = Representer.load(checkpoint_folder(None, options["model"]), options["plain"])
        limit = options["limit"]
        findings: list[Finding] = []
        if options["concreteness"]:
            findings += questions.concreteness(representer, ratings, limit)
        if options["semcat"]:
            findings += questions.categories(representer, category_of, ratings, limit)
        if options["wic"]:
            findings += questions.homonyms(representer, pairs, limit)
            findings += questions.word_order(representer, [text for pair in pairs for text in pair.sentences], limit)
        self.stdout.write(table := findings_table(findings))
        title, page = Path(options["model"]).resolve().name, options["page"]
        picture = (page.parent if page else Path()) / f"probes-{slugify(title)}.png"
        picture.parent.mkdir(parents=True, exist_ok=True)
        plot(findings, title, picture)
        if page:
            write_section(page, picture.stem, f"{table}\n\n![The same figures as dots, with intervals]({picture.name})")
        self.stderr.write(f"Saved {picture}.", style_func=self.style.SUCCESS)
