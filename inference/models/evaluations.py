"""Admins' labelled sets, and checkpoints' results on them."""

from django.db import models

from inference.models.checkpoints import Checkpoint


class EvaluationSet(models.Model):
    name = models.CharField(max_length=100, unique=True)
    task = models.CharField(max_length=60)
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
