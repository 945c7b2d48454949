"""The registry of checkpoints, the work done on them, and the record of both."""

from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from groundedbert.config import CheckpointConfig
from groundedbert.paths import SHIPPED_WEIGHTS
from groundedbert.tasks import TASKS

TASK_CHOICES = [(task.name, f"{task.title} ({task.name})") for task in TASKS.values()]


class Checkpoint(models.Model):
    """A row exists only for a checkpoint that has passed its checks and lies whole in its folder."""

    name = models.SlugField(max_length=60, unique=True)
    task = models.CharField(max_length=20, choices=TASK_CHOICES)
    stored_as = models.CharField(max_length=100, blank=True, help_text="Its folder in the home; empty if shipped.")
    report = models.JSONField(default=dict, help_text="What the checks found.")
    enabled = models.BooleanField("offered", default=False)
    is_default = models.BooleanField("default", default=False)
    replaced = models.DateTimeField(null=True, help_text="When it last stopped being the default.")
    added = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["task", "-is_default", "name"]
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=Q(is_default=True), name="one_default_per_task"),
            models.CheckConstraint(condition=Q(is_default=False) | Q(enabled=True), name="default_is_enabled"),
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def previous_default(cls, task: str) -> Self | None:
        return cls.objects.filter(task=task, is_default=False, replaced__isnull=False).order_by("replaced").last()

    @property
    def folder(self) -> Path:
        return settings.CHECKPOINTS_DIR / self.stored_as if self.stored_as else SHIPPED_WEIGHTS / self.name

    def read_config(self) -> CheckpointConfig:
        return CheckpointConfig.read(self.folder)


class Change(models.Model):
    """Who changed what. It holds names, not keys, so that it outlives the user and the checkpoint."""

    when = models.DateTimeField(auto_now_add=True)
    who = models.CharField(max_length=200)
    checkpoint = models.CharField(max_length=60, db_index=True)
    what = models.CharField(max_length=300)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.who}: {self.checkpoint} {self.what}"


class Job(models.Model):
    """Slow work for the worker process, as the admin watches it."""

    class Kind(models.TextChoices):
        CHECK = "check"
        ENABLE = "enable", "Offer"
        SWITCH = "switch", "Switch to"
        EVALUATE = "evaluate"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=20, choices=Kind)
    checkpoint = models.CharField(max_length=60)
    arguments = models.JSONField(default=dict)
    who = models.CharField(max_length=200)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    message = models.TextField(blank=True, help_text="The current step, the outcome, or the reason for failing.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.checkpoint}"

    @classmethod
    def unfinished(cls) -> models.QuerySet[Self]:
        return cls.objects.filter(status__in=[cls.Status.QUEUED, cls.Status.RUNNING])

    @property
    def is_finished(self) -> bool:
        return self.status in (self.Status.DONE, self.Status.FAILED)


class EvaluationSet(models.Model):
    name = models.CharField(max_length=100, unique=True)
    task = models.CharField(max_length=20, choices=TASK_CHOICES)
    examples = models.JSONField(help_text="A list of [texts, label name].")
    size = models.PositiveIntegerField("examples")
    added = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["task", "name"]

    def __str__(self) -> str:
        return self.name


class Evaluation(models.Model):
    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE, related_name="evaluations")
    evaluation_set = models.ForeignKey(EvaluationSet, models.CASCADE, related_name="evaluations")
    scores = models.JSONField()
    confusion = models.JSONField(help_text="Gold labels by verdicts, in the task's order.")
    latency_ms = models.FloatField()

    class Meta:
        ordering = ["checkpoint__name"]
        constraints = [models.UniqueConstraint(fields=["checkpoint", "evaluation_set"], name="one_evaluation_per_set")]

    def __str__(self) -> str:
        return f"{self.checkpoint} on {self.evaluation_set}"

    @property
    def confusion_rows(self) -> list[tuple[str, list[int]]]:
        return list(zip(TASKS[self.checkpoint.task].label_names, self.confusion, strict=True))
