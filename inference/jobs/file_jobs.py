"""Scoring a visitor's file in the worker, and deleting the result again."""

from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.db import connection
from django_tasks import task

from groundedbert.data.files import DataFile
from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.errors import DataError
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.scored_files import ResultWriter
from groundedbert.kinds.classifier.scoring import Scorer, measure
from inference import registry
from inference.jobs import file_scratch
from inference.jobs.file_preview import Preview
from inference.jobs.lifecycle import perform
from inference.models import FileJob
from inference.storage import checkpoint_files, shared_files

QUEUE = "files"


@task(queue_name=QUEUE)
def score_file(job_id: str) -> None:
    perform(FileJob.objects.filter(pk=job_id), _score)


def enqueue(job: FileJob) -> None:
    score_file.enqueue(str(job.pk))


def discard(jobs: Iterable[FileJob]) -> None:
    """Deletes the jobs and their files. If one is running, the worker notices within a moment and stops it."""
    for job in jobs:
        _delete_files(job.upload, job.result, job.preview)
        job.delete()
        _empty_write_ahead_log()


def clear_unclaimed_results() -> None:
    """Deletes results whose job has failed or is gone. A process that is killed just after storing leaves these."""
    stored = {*shared_files.list_files("results"), *shared_files.list_files("previews")}
    jobs = FileJob.objects.exclude(status=FileJob.Status.FAILED).only("file_name")
    _delete_files(*stored - {key for job in jobs for key in (job.result, job.preview)})


def _score(job: FileJob) -> str:
    with file_scratch.folder_for(job) as folder, shared_files.local_file(str(job.upload), folder) as upload:
        try:
            _score_into(folder, job, DataFile(upload, job.file_name, settings.MAX_FILE_BYTES))
        except Exception:
            _delete_files(job.result, job.preview)
            raise
    return ""


def _score_into(folder: Path, job: FileJob, file: DataFile) -> None:
    checkpoint = registry.find_as_of(job.checkpoint, job.created)
    task, truncate = checkpoint_files.read_config(checkpoint).require_labels(), job.arguments["truncate"]
    inputs = read_inputs(file, task, Layout.of(job.arguments))
    size = measure(inputs.table, settings.MAX_FILE_ROWS)
    _report(job, total=size.rows, done=0)
    with registry.using(checkpoint) as model:
        scorer = Scorer(Predictor.load(model), inputs, truncate)
    writer, preview = ResultWriter(inputs, size.width, truncate), Preview(inputs)
    with file_scratch.temporary_files_in(folder):
        writer.save(folder / "result", preview.watch(scorer.rows(lambda done: _report(job, done=done))))
    with (folder / "result").open("rb") as result:
        shared_files.put(job.result, File(result))
    preview.store(job)
    scores = confusion_scores(task, scorer.tally.confusion)
    # The labels are kept with the counts, because the job's page may outlive the task.
    _report(job, tally=scorer.tally.summary() | {"labels": task.label_names, "scores": scores, "suffix": writer.suffix})


def _report(job: FileJob, **changes: object) -> None:
    if not job.update(**changes):
        raise DataError("It was deleted or given up.")


def _delete_files(*keys: str | None) -> None:
    for key in filter(None, keys):
        shared_files.delete(key)


def _empty_write_ahead_log() -> None:
    """SQLite's log would keep the deleted row, with the file's name and any cell that a refusal quoted."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
