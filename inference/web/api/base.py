"""What the routes that run a model share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request
from rest_framework.views import APIView

from groundedbert.kinds.classifier.verdicts import Outcome
from groundedbert.tasks.task import Task
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.web.access import KEY_NEEDED, has_key


class ModelView(APIView):
    task: ClassVar[Task]

    @classmethod
    def for_task(cls, task: Task, **documentation: Any) -> type[Self]:
        view = type(f"{cls.__name__}{task.name.title()}", (cls,), {"task": task})
        method = "post" if hasattr(cls, "post") else "get"
        return extend_schema_view(**{method: extend_schema(**documentation)})(view)

    def chosen_model(self) -> LiveModel:
        """The one that the query string names, or the task's default."""
        return live_models.loaded.choose(self.task.name, self.request.query_params.get("model"))

    def check_permissions(self, request: Request) -> None:
        if not has_key(request):
            raise NotAuthenticated(KEY_NEEDED)

    def get_authenticate_header(self, request: Request) -> str:
        return "Bearer"


def judge(model: LiveModel, inputs: Sequence[Sequence[object]], is_batch: bool, truncate: bool) -> list[Outcome]:
    """An error names its index only in a batch."""
    predictor = model.pipeline
    return model.pipeline.judge_each(
        predictor.encode_many(inputs, truncate) if is_batch else [predictor.encode(inputs[0], truncate)]
    )
