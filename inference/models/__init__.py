from inference.models.checkpoints import TASK_CHOICES, Change, Checkpoint
from inference.models.evaluations import Evaluation, EvaluationSet
from inference.models.work import FileJob, Job, Work

__all__ = ["TASK_CHOICES", "Change", "Checkpoint", "Evaluation", "EvaluationSet", "FileJob", "Job", "Work"]
