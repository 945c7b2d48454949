"""What the classifiers' routes share. Each has a task in its address, and works for every task that is served."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

from drf_spectacular.utils import extend_schema_view
from pydantic import Field
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import Outcome
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.task import Task, Texts
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.web.api.operations import operation
from inference.web.api.views import ModelView
from inference.web.errors import HttpError
from inference.web.workloads import TEXT, handles

MAX_BATCH = 256

T = TypeVar("T")
Batch = Annotated[list[T], Field(min_length=1, max_length=MAX_BATCH)]
Endpoint = tuple[str, str, str, Any]
"""As drf-spectacular lists a route: its path, its regular expression, an HTTP method and its view."""


@handles(TEXT)
class TaskView(ModelView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        """Arguments for `operation`, which describe the route for one task."""
        raise NotImplementedError

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # An admin may change the models at any moment. The task and the model must come from the same snapshot.
        self.loaded = live_models.loaded
        tasks, name = self.loaded.tasks, kwargs["task"]
        if name not in tasks:
            raise HttpError(404, "unknown_task", f"There is no such task. Choose from: {', '.join(tasks)}.")
        self.task = tasks[name]
        super().initial(request, *args, **kwargs)

    def model_in_query(self) -> LiveModel[Predictor]:
        """The model that the query string names, or else the task's default."""
        return self.loaded.choose(self.task.name, self.request.query_params.get("model"))


def list_each_task(endpoints: list[Endpoint]) -> Iterator[Endpoint]:
    """drf-spectacular's preprocessing hook. It lists a `TaskView` once for each task that is served now."""
    tasks = live_models.loaded.tasks
    for pattern, regex, method, view in endpoints:
        if not issubclass(view.cls, TaskView):
            yield pattern, regex, method, view
            continue
        names = list(tasks) if "{task}" in pattern else [MNLI.name]  # The zero-shot routes have none in their address.
        for name in names:
            path = pattern.replace("{task}", name)
            described = operation(**_usual_description(path, tasks[name]) | view.cls.describe(tasks[name]))
            # drf-spectacular keeps a description on the view's class, so each task needs a subclass of its own.
            subclass = extend_schema_view(**{method.lower(): described})(type(view.cls.__name__, (view.cls,), {}))
            yield path, regex, method, subclass.as_view()  # type: ignore[attr-defined]


def _usual_description(path: str, task: Task) -> dict[str, Any]:
    parts = path.strip("/").replace("hf/zero-shot", "hf/zero_shot").split("/")
    tag = {"api": "Predict", "hf": "Hugging Face", "tei": "TEI"}[parts[0]]
    name = "_".join(parts if parts[2:] in (["health"], ["info"]) else [*tag.lower().split(), task.name])
    return {"name": name, "summary": task.question, "tag": tag, "model_in_query": parts[0] != "api"}


def example_texts(task: Task) -> Texts:
    """An input that the interactive docs can send. A task that has no examples of its own gets a plain one."""
    return task.examples[0] if task.examples else ("It is raining.", "The street is wet.")[: len(task.fields)]


def check_batch_size(items: list[T], most: int = MAX_BATCH) -> list[T]:
    if not 1 <= len(items) <= most:
        raise InputError(f"A batch holds 1 to {most} inputs, and this has {len(items)}.", "batch_size", "inputs")
    return items


def judge(predictor: Predictor, inputs: Sequence[Sequence[object]], is_batch: bool, truncate: bool) -> list[Outcome]:
    """If an input is refused, the error has its index only in a batch."""
    encoded = predictor.encode_many(inputs, truncate) if is_batch else [predictor.encode(inputs[0], truncate)]
    return predictor.judge_each(encoded)
