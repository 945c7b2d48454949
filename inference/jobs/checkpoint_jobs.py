"""Admins' work on checkpoints that is too slow for a request."""

from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django_tasks import task

from groundedbert.data.datasets.examples import Example, one_hot
from groundedbert.errors import DataError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.tasks.task import Task
from inference import registry
from inference.jobs.lifecycle import perform
from inference.models import Checkpoint, Evaluation, EvaluationSet, Job
from inference.storage import shared_files

# Each queue has its own process, so that a roll-back never waits behind a long check.
QUEUES = {"checks": (Job.Kind.CHECK, Job.Kind.EVALUATE), "switches": (Job.Kind.ENABLE, Job.Kind.SWITCH)}

_DEEDS: dict[str, str] = {
    Job.Kind.CHECK: "passed its checks",
    Job.Kind.ENABLE: "was offered",
    Job.Kind.SWITCH: "was made the default",
    Job.Kind.EVALUATE: "was evaluated",
}


def submit(kind: Job.Kind, checkpoint: str, who: str, **arguments: Any) -> Job:
    with transaction.atomic():
        job = Job.objects.create(kind=kind, checkpoint=checkpoint, who=who, arguments=arguments)
        enqueue(job)
    return job


def enqueue(job: Job) -> None:
    run.using(queue_name=next(name for name, kinds in QUEUES.items() if job.kind in kinds)).enqueue(job.pk)


def subject(job: Job) -> Checkpoint | None:
    """The checkpoint that a job has worked on, and never another that had or has its name. None until it is done."""
    return Checkpoint.as_named_at(job.checkpoint, job.created) if job.status == Job.Status.DONE else None


def outcome(job: Job) -> str:
    """The job's message. If its checkpoint has changed since, this says what the job did and what holds now."""
    if job.status != Job.Status.DONE:
        return job.message
    checkpoint = subject(job)
    made_default = job.kind == Job.Kind.SWITCH or job.arguments.get("default")
    if checkpoint is None:
        since = "deleted"
    elif made_default and not checkpoint.is_default:
        since = "replaced"
    elif job.kind != Job.Kind.EVALUATE and not checkpoint.enabled:
        since = "withdrawn"
    else:
        return job.message
    return f"{job.checkpoint} {_DEEDS[Job.Kind.SWITCH if made_default else job.kind]}, and has since been {since}."


@task(queue_name="checks")
def run(job_id: int) -> None:
    perform(Job.objects.filter(pk=job_id), _work)


def _work(job: Job) -> str:
    """Does the job, and returns the message that tells its outcome."""
    if job.kind == Job.Kind.CHECK:
        return _check(job)
    checkpoint = registry.find_as_of(job.checkpoint, job.created)
    if job.kind == Job.Kind.ENABLE:
        return f"{registry.enable(checkpoint.name, job.who)} is offered."
    if job.kind == Job.Kind.SWITCH:
        registry.make_default(checkpoint.name, job.who, keep_previous=job.arguments["keep_previous"])
        return f"{checkpoint} is the default for {checkpoint.task}."
    return _evaluate(job, checkpoint)


def _check(job: Job) -> str:
    arguments = job.arguments
    task, labels, pair = arguments["task"], arguments["labels"], arguments.get("pair", False)
    with shared_files.local_file(job.upload) if job.upload else nullcontext(arguments["hub_id"]) as source:
        added = registry.add(source, job.checkpoint, task, labels, job.who, lambda step: job.update(message=step), pair)
    if arguments["default"]:
        added = registry.make_default(added.name, job.who, keep_previous=True)
    job.update(arguments=arguments | {"default": added.is_default})  # A task's first checkpoint becomes it unasked.
    return f"{added} passed its checks and is {added.state}."


def _evaluate(job: Job, checkpoint: Checkpoint) -> str:
    from groundedbert.evaluation.classification import measure

    data = _evaluation_set(job, EvaluationSet.objects.all())
    with registry.using(checkpoint) as folder:
        predictor = Predictor.load(folder).warm()
        result = measure(predictor, _examples(data, predictor.task))
    with registry.changing():  # The checkpoint or the set may have been deleted during the run.
        checkpoint = registry.as_it_is_now(checkpoint)
        data = _evaluation_set(job, EvaluationSet.objects.defer("examples").select_for_update())
        Evaluation.objects.update_or_create(checkpoint=checkpoint, evaluation_set=data, defaults=asdict(result))
    return f"{checkpoint} was evaluated on {data}."


def _examples(data: EvaluationSet, task: Task) -> list[Example]:
    """A set outlives its task, whose name may since have been given to a task with other fields or labels."""
    if any(len(texts) != len(task.fields) or label not in task.label_names for texts, label in data.examples):
        raise DataError(f"{data} was made when {task.name} had other fields or labels. Upload the set again.")
    return [Example(tuple(texts), one_hot(task, label)) for texts, label in data.examples]


def _evaluation_set(job: Job, sets: QuerySet[EvaluationSet]) -> EvaluationSet:
    data = sets.filter(pk=job.arguments["set"]).first()
    if data is None:
        raise DataError("The evaluation set was deleted.")
    return data
