from collections.abc import Iterable
from dataclasses import asdict

from django.conf import settings
from django.utils import timezone
from django_tasks import task

from groundedbert.data.files import DataFile
from groundedbert.data.scoring import Scorer, count_rows, write_csv
from groundedbert.data.sources import Layout, read_inputs
from groundedbert.errors import DataError
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.predictor import Predictor
from groundedbert.tasks import TASKS
from inference import registry
from inference.models import FileJob
from inference.work import perform

QUEUE = "files"


@task(queue_name=QUEUE)
def score_file(job_id: str) -> None:
    perform(FileJob.objects.filter(pk=job_id), _score)


def discard(jobs: Iterable[FileJob]) -> None:
    for job in jobs:
        for file in filter(None, (job.upload, job.result)):
            file.unlink(missing_ok=True)
        job.delete()


def discard_expired() -> None:
    discard(FileJob.objects.filter(expires__lte=timezone.now()))


def _score(job: FileJob) -> str:
    task, options = TASKS[job.task], job.arguments
    file = DataFile(settings.UPLOADS_DIR / options["upload"], job.file_name, settings.MAX_FILE_BYTES)
    inputs = read_inputs(file, task, Layout(options["columns"], options["labels"]))
    job.update(total=count_rows(inputs, most=settings.MAX_FILE_ROWS))
    scorer = Scorer(Predictor.load(registry.find(job.checkpoint).folder), inputs, options["truncate"])

    def report(done: int) -> None:
        if not job.update(done=done, expires=timezone.now() + settings.FILE_LIFETIME):
            raise DataError("It was deleted.")

    job.result.parent.mkdir(exist_ok=True)
    try:
        if job.result.suffix == ".xlsx":
            from groundedbert.data.workbooks import write_workbook

            write_workbook(job.result, scorer.rows(report))
        else:
            with job.result.open("w", encoding="utf-8-sig", newline="") as output:  # Excel needs the BOM.
                write_csv(output, scorer.rows(report))
        job.update(tally=asdict(scorer.tally) | {"scores": confusion_scores(task, scorer.tally.confusion)})
        report(scorer.tally.rows)
    except Exception:
        job.result.unlink(missing_ok=True)
        raise
    return ""
