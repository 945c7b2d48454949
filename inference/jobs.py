"""Admins' work on checkpoints that is too slow for a request."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django_tasks import task

from groundedbert.data.examples import Example, one_hot
from groundedbert.errors import DataError
from groundedbert.tasks import TASKS
from inference import registry, shared_files
from inference.models import Evaluation, EvaluationSet, Job
from inference.work import perform

# Each queue has its own process, so that a roll-back never waits behind a long check.
QUEUES = {"checks": (Job.Kind.CHECK, Job.Kind.EVALUATE), "switches": (Job.Kind.ENABLE, Job.Kind.SWITCH)}


def submit(kind: Job.Kind, checkpoint: str, who: str, **arguments: Any) -> Job:
    with transaction.atomic():
        job = Job.objects.create(kind=kind, checkpoint=checkpoint, who=who, arguments=arguments)
        enqueue(job)
    return job


def enqueue(job: Job) -> None:
    run.using(queue_name=next(name for name, kinds in QUEUES.items() if job.kind in kinds)).enqueue(job.pk)


@task(queue_name="checks")
def run(job_id: int) -> None:
    perform(Job.objects.filter(pk=job_id), lambda job: _WORK[job.kind](job))


def _check(job: Job) -> str:
    arguments = job.arguments
    task, labels = TASKS[arguments["task"]], arguments["labels"]
    with shared_files.local_file(job.upload) if job.upload else nullcontext(arguments["hub_id"]) as source:
        registry.add(source, job.checkpoint, task, labels, job.who, lambda step: job.update(message=step))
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
    result = measure(registry.load(job.checkpoint).warm(), examples)
    Evaluation.objects.update_or_create(checkpoint=checkpoint, evaluation_set=data, defaults=asdict(result))
    return f"{checkpoint} was evaluated on {data}."


_WORK: dict[str, Callable[[Job], str]] = {
    Job.Kind.CHECK: _check,
    Job.Kind.ENABLE: _enable,
    Job.Kind.SWITCH: _switch,
    Job.Kind.EVALUATE: _evaluate,
}
