"""The registry: which checkpoints exist, which are offered, and which answers by default."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models import Q

from groundedbert.config import CheckpointConfig
from groundedbert.paths import SHIPPED_WEIGHTS
from groundedbert.tasks import TASKS

TASK_CHOICES = [(task.name, f"{task.title} ({task.name})") for task in TASKS.values()]


class Checkpoint(models.Model):
    name = models.SlugField(max_length=60, unique=True)
    task = models.CharField(max_length=20, choices=TASK_CHOICES)
    stored_as = models.CharField(max_length=100, blank=True, help_text="Its folder in the home; empty if shipped.")
    enabled = models.BooleanField(default=False, help_text="Loaded and offered to visitors.")
    is_default = models.BooleanField("default", default=False)
    added = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["task", "-is_default", "name"]
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=Q(is_default=True), name="one_default_per_task"),
            models.CheckConstraint(condition=Q(is_default=False) | Q(enabled=True), name="default_is_enabled"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        return settings.HOME / "checkpoints" / self.stored_as if self.stored_as else SHIPPED_WEIGHTS / self.name

    def read_config(self) -> CheckpointConfig:
        return CheckpointConfig.read(self.folder)
