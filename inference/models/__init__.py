from inference.models.checkpoints import Change, Checkpoint
from inference.models.evaluations import Evaluation, EvaluationSet
from inference.models.work import FileJob, Job, Work

__all__ = ["Change", "Checkpoint", "Evaluation", "EvaluationSet", "FileJob", "Job", "Work"]
