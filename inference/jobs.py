"""Work that is too slow for a request: how it is queued, run, and given up after a crash."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django_tasks import task

from groundedbert.data.examples import Example, one_hot
from groundedbert.errors import DataError, GroundedBERTError
from groundedbert.predictor import Predictor
from groundedbert.tasks import TASKS
from inference import registry, storage
from inference.models import Evaluation, EvaluationSet, Job

logger = logging.getLogger(__name__)

# Each queue has its own process, so that a roll-back never waits behind a long check.
QUEUES = {"checks": (Job.Kind.CHECK, Job.Kind.EVALUATE), "switches": (Job.Kind.ENABLE, Job.Kind.SWITCH)}


def submit(kind: Job.Kind, checkpoint: str, who: str, **arguments: Any) -> Job:
    queue = next(name for name, kinds in QUEUES.items() if kind in kinds)
    with transaction.atomic():
        job = Job.objects.create(kind=kind, checkpoint=checkpoint, who=who, arguments=arguments)
        run.using(queue_name=queue).enqueue(job.pk)
    return job


@task(queue_name="checks")
def run(job_id: int) -> None:
    if not Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).update(status=Job.Status.RUNNING):
        return  # It was given up.
    job = Job.objects.get(pk=job_id)
    try:
        _finish(job, Job.Status.DONE, _WORK[job.kind](job))
    except GroundedBERTError as error:
        _finish(job, Job.Status.FAILED, str(error))
    except Exception as error:
        logger.exception("The job %r failed.", str(job))
        _finish(job, Job.Status.FAILED, f"It failed on the server: {error}")


def give_up(jobs: QuerySet[Job], reason: str) -> None:
    for job in jobs:
        _finish(job, Job.Status.FAILED, f"{reason} Start it again.")
    storage.sweep()


def _finish(job: Job, status: Job.Status, message: str) -> None:
    if upload := job.arguments.get("upload"):
        storage.upload_path(upload).unlink(missing_ok=True)
    Job.objects.filter(pk=job.pk).update(status=status, message=message)


def _check(job: Job) -> str:
    def announce(step: str) -> None:
        Job.objects.filter(pk=job.pk).update(message=step)

    arguments = job.arguments
    source = storage.upload_path(arguments["upload"]) if arguments.get("upload") else arguments["hub_id"]
    registry.add(source, job.checkpoint, TASKS[arguments["task"]], arguments["labels"], job.who, announce)
    if arguments["default"]:
        registry.make_default(job.checkpoint, job.who, keep_previous=True)
    return f"{job.checkpoint} passed its checks and is {'the default' if arguments['default'] else 'offered'}."


def _enable(job: Job) -> str:
    return f"{registry.enable(job.checkpoint, job.who)} is offered."


def _switch(job: Job) -> str:
    checkpoint = registry.make_default(job.checkpoint, job.who, keep_previous=job.arguments["keep_previous"])
    return f"{checkpoint} is the default for {checkpoint.task}."


def _evaluate(job: Job) -> str:
    from groundedbert.evaluation.comparison import measure

    checkpoint, data = registry.find(job.checkpoint), EvaluationSet.objects.filter(pk=job.arguments["set"]).first()
    if data is None:
        raise DataError("The evaluation set was deleted.")
    examples = [Example(tuple(texts), one_hot(TASKS[data.task], label)) for texts, label in data.examples]
    result = measure(Predictor.load(checkpoint.folder).warm(), examples)
    Evaluation.objects.update_or_create(checkpoint=checkpoint, evaluation_set=data, defaults=asdict(result))
    return f"{checkpoint} was evaluated on {data}."


_WORK: dict[str, Callable[[Job], str]] = {
    Job.Kind.CHECK: _check,
    Job.Kind.ENABLE: _enable,
    Job.Kind.SWITCH: _switch,
    Job.Kind.EVALUATE: _evaluate,
}
