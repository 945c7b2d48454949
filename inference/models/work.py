"""Jobs for the worker process, with the progress that is shown to whoever asked for them."""

import uuid
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.utils import timezone


class Work(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    checkpoint = models.CharField(max_length=60)
    arguments = models.JSONField(default=dict)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    message = models.TextField(blank=True, help_text="The current step, the outcome, or the reason for failing.")
    replica = models.CharField(max_length=100, blank=True, db_default="", help_text="Whose worker runs it.")
    heartbeat = models.DateTimeField(null=True, help_text="When that worker was last alive.")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-created"]

    @classmethod
    def unfinished(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(status__in=[cls.Status.QUEUED, cls.Status.RUNNING])

    @property
    def is_finished(self) -> bool:
        return self.status in (self.Status.DONE, self.Status.FAILED)

    @property
    def upload(self) -> str | None:
        """The storage's key of the file that it works on, which is kept only until it is finished."""
        name = self.arguments.get("upload")
        return f"uploads/{name}" if name else None

    def update(self, **changes: Any) -> bool:
        """Stores `changes`, unless the job has been deleted or has ended meanwhile: an outcome is final."""
        return bool(self.unfinished().filter(pk=self.pk).update(**changes))


class Job(Work):
    """Work on a checkpoint, for an admin."""

    class Kind(models.TextChoices):
        CHECK = "check"
        ENABLE = "enable", "Offer"
        SWITCH = "switch", "Switch to"
        EVALUATE = "evaluate"

    kind = models.CharField(max_length=20, choices=Kind)
    who = models.CharField(max_length=200)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.checkpoint}"


class FileJob(Work):
    """A visitor's file to score: the one place where visitors' text is stored. It has no admin page."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.CharField(max_length=64, db_index=True, help_text="A secret in the uploader's session.")
    task = models.CharField(max_length=60)
    file_name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    total = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    tally = models.JSONField(null=True)
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.id)

    @classmethod
    def expired(cls) -> models.QuerySet["FileJob"]:
        """The finished jobs whose lifetime is over. A job never expires while it waits or runs."""
        return cls._default_manager.filter(expires__lte=timezone.now()).exclude(pk__in=cls.unfinished())

    def update(self, **changes: Any) -> bool:
        """Also moves the expiry, so that the lifetime counts from the last update, which is the job's end."""
        return super().update(**{"expires": timezone.now() + settings.FILE_LIFETIME} | changes)

    @property
    def result(self) -> str:
        """The storage's key of the download."""
        return f"results/{self.id}{'.xlsx' if self.file_name.lower().endswith('.xlsx') else '.csv'}"

    @property
    def preview(self) -> str:
        """The storage's key of the first rows. They are not in the database, whose logs outlive a deletion."""
        return f"previews/{self.id}.json"
