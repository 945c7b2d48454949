"""The registry: which checkpoints exist, which are offered, and who changed that."""

from datetime import datetime
from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from groundedbert.paths import SHIPPED_WEIGHTS


class Checkpoint(models.Model):
    """A registered checkpoint. Its row is created only once it has passed its checks and all its files are stored."""

    name = models.SlugField(max_length=60, unique=True)
    task = models.CharField(max_length=60)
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
    def default_for(cls, task: str) -> Self | None:
        return cls.objects.filter(task=task, is_default=True).first()

    @classmethod
    def previous_default(cls, task: str) -> Self | None:
        return cls.objects.filter(task=task, is_default=False, replaced__isnull=False).order_by("replaced").last()

    @classmethod
    def as_named_at(cls, name: str, moment: datetime) -> Self | None:
        """The checkpoint that had `name` at `moment`. None if it has been deleted, even if another has the name now."""
        was_deleted = Change.deletions(name).filter(when__gt=moment).exists()
        return None if was_deleted else cls.objects.filter(name=name).first()

    def history(self) -> "models.QuerySet[Change]":
        """Its changes, without those to any deleted checkpoint that had the same name."""
        deletion = Change.deletions(self.name).first()
        return Change.objects.filter(checkpoint=self.name, pk__gt=deletion.pk if deletion else 0)

    @property
    def state(self) -> str:
        return "the default" if self.is_default else "offered" if self.enabled else "not offered"

    @property
    def folder(self) -> Path:
        """Its folder on this machine. With remote storage, `checkpoint_files.fetch` copies the files there."""
        return settings.CHECKPOINTS_DIR / self.stored_as if self.stored_as else SHIPPED_WEIGHTS / self.name


class Change(models.Model):
    """Who changed what. It holds names, not keys, so that it outlives the user and the checkpoint."""

    DELETED = "deleted"

    when = models.DateTimeField(auto_now_add=True)
    who = models.CharField(max_length=200)
    checkpoint = models.CharField(max_length=60, db_index=True)
    what = models.CharField(max_length=300)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.who}: {self.checkpoint} {self.what}"

    @classmethod
    def deletions(cls, name: str) -> models.QuerySet[Self]:
        return cls.objects.filter(checkpoint=name, what=cls.DELETED)
