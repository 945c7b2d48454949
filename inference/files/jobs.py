from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.utils import timezone
from django_tasks import task

from groundedbert.data.files import DataFile
from groundedbert.data.scoring import Scorer, count_rows, write_csv
from groundedbert.data.sources import Layout, read_inputs
from groundedbert.errors import DataError
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.tasks import TASKS
from inference import registry, shared_files
from inference.models import FileJob
from inference.work import perform

QUEUE = "files"


@task(queue_name=QUEUE)
def score_file(job_id: str) -> None:
    perform(FileJob.objects.filter(pk=job_id), _score)


def enqueue(job: FileJob) -> None:
    score_file.enqueue(str(job.pk))


def discard(jobs: Iterable[FileJob]) -> None:
    for job in jobs:
        for key in filter(None, (job.upload, job.result)):
            shared_files.delete(key)
        job.delete()


def discard_expired() -> None:
    discard(FileJob.objects.filter(expires__lte=timezone.now()))


def _score(job: FileJob) -> str:
    def report(done: int) -> None:
        if not job.update(done=done, expires=timezone.now() + settings.FILE_LIFETIME):
            raise DataError("It was deleted.")

    task, options = TASKS[job.task], job.arguments
    with shared_files.local_file(str(job.upload)) as upload, TemporaryUploadedFile("scored", None, 0, None) as result:
        file = DataFile(upload, job.file_name, settings.MAX_FILE_BYTES)
        inputs = read_inputs(file, task, Layout(options["columns"], options["labels"]))
        job.update(total=count_rows(inputs, most=settings.MAX_FILE_ROWS))
        scorer = Scorer(registry.load(job.checkpoint), inputs, options["truncate"])
        _write(scorer.rows(report), Path(result.temporary_file_path()), as_workbook=job.result.endswith(".xlsx"))
        shared_files.put(job.result, result)
    try:
        job.update(tally=asdict(scorer.tally) | {"scores": confusion_scores(task, scorer.tally.confusion)})
        report(scorer.tally.rows)
    except Exception:
        shared_files.delete(job.result)
        raise
    return ""


def _write(rows: Iterable[list[str]], file: Path, as_workbook: bool) -> None:
    if as_workbook:
        from groundedbert.data.workbooks import write_workbook

        write_workbook(file, rows)
    else:
        with file.open("w", encoding="utf-8-sig", newline="") as output:  # Excel needs the BOM.
            write_csv(output, rows)
