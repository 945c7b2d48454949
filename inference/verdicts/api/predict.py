"""/api/v1/predict/{task}: verdicts in this project's own format."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any, ClassVar, Literal

from django.http import HttpResponse
from pydantic import BaseModel, Field, RootModel, conlist, create_model, model_validator
from rest_framework.request import Request
from typing_extensions import TypedDict

from groundedbert.errors import EngineError, InputError
from groundedbert.kinds.classifier.explanation import Explanation, explain
from groundedbert.tasks import own
from groundedbert.tasks.builtin import TASKS
from groundedbert.tasks.task import Task
from inference.verdicts.api.base import MAX_BATCH, TaskView, check_batch_size, example_texts, judge
from inference.web.api.bodies import Body, ModelName, Text, parse, read_json
from inference.web.api.views import respond
from inference.web.errors import ErrorAnswer, Omittable, http_error

MAX_EXPLAINED = 16


class Options(Body):
    model: ModelName = None
    truncate: bool | None = Field(default=None, description="Cut an overlong first text instead of refusing it.")
    explain: bool | None = Field(default=None, description=f"Explain each verdict, for up to {MAX_EXPLAINED} inputs.")


class Question(Options):
    """A request with one input, or with a batch. Each task has a subclass for each of the two."""

    keys: ClassVar[dict[str, str]]
    """Each key under which a text may be sent, and the name of the field that it fills."""

    @model_validator(mode="before")
    @classmethod
    def _is_well_formed(cls, sent: dict[str, Any]) -> dict[str, Any]:
        if "inputs" not in sent:
            return cls._by_field_name(sent)
        fields, inputs = " and ".join(dict.fromkeys(cls.keys.values())), sent["inputs"]
        if cls.keys.keys() & sent.keys():
            raise InputError(f"Send either inputs or {fields}, not both.", "conflicting_fields", "inputs")
        if not isinstance(inputs, list | None):
            return sent  # pydantic reports the wrong type.
        inputs = check_batch_size(inputs or [], MAX_EXPLAINED if sent.get("explain") is True else MAX_BATCH)
        for index, item in enumerate(inputs):
            if not isinstance(item, dict):
                raise InputError(f"Each input must be an object with {fields}.", "wrong_type", "inputs", index)
            for name in filter(item.__contains__, Options.model_fields):
                message = f"The option {name} goes beside inputs, not inside."
                raise InputError(message, "conflicting_fields", name, index)
        return sent | {"inputs": [cls._by_field_name(item, index) for index, item in enumerate(inputs)]}

    @classmethod
    def _by_field_name(cls, item: dict[str, Any], index: int | None = None) -> dict[str, Any]:
        for key, name in cls.keys.items():
            if key != name and key in item:
                if name in item:
                    raise InputError(f"Send either {name} or {key}, not both.", "conflicting_fields", name, index)
                item = item | {name: item[key]}
        return item


class Verdict(BaseModel):
    label: str
    probabilities: dict[str, float]
    truncated: bool
    model: str
    explanation: Omittable[Explanation] = None


@lru_cache(maxsize=256)
def _declare(task: Task) -> SimpleNamespace:
    """The requests and answers with one task's fields and labels. Building them is slow, so they are cached."""

    def declared(name: str, base: type[BaseModel], **fields: Any) -> Any:
        return create_model(f"{name}_{task.name}", __base__=base, **fields)

    # CoLA and MNLI take only their own field names. Other tasks take the usual ones too.
    keys = {name: name for name in task.field_names}
    texts = {}
    for field, usual in zip(task.fields, own.FIELDS, strict=False):
        hint = field.hint
        if task.name not in TASKS and field.name != usual.name:
            keys[usual.name], hint = field.name, f"{hint}. It may be sent as {usual.name} instead.".lstrip(". ")
        texts[field.name] = Text, Field(description=hint or None)
    inputs = conlist(declared("Input", Body, **texts), min_length=1, max_length=MAX_BATCH)
    single, batch = declared("Single", Question, **texts), declared("Batch", Question, inputs=(inputs, ...))
    single.keys = batch.keys = keys
    probabilities = TypedDict(f"Probabilities_{task.name}", dict.fromkeys(task.label_names, float))  # type: ignore[misc]
    verdict = declared("Verdict", Verdict, label=(Literal[task.label_names], ...), probabilities=(probabilities, ...))
    results = declared("Results", BaseModel, results=(list[verdict | ErrorAnswer], ...))  # type: ignore[valid-type]
    return SimpleNamespace(single=single, batch=batch, verdict=verdict, results=results)


class Predict(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        declared = _declare(task)
        body, answer = declared.single | declared.batch, declared.verdict | declared.results
        return {
            "body": create_model(f"Request_{task.name}", __base__=RootModel[body]),  # type: ignore[valid-type]
            "answer": create_model(f"Answer_{task.name}", __base__=RootModel[answer]),  # type: ignore[valid-type]
            "example": dict(zip(task.field_names, example_texts(task), strict=True)),
        }

    def post(self, request: Request, task: str) -> HttpResponse:
        declared, sent = _declare(self.task), read_json(request)
        is_batch = "inputs" in sent
        asked = parse(declared.batch if is_batch else declared.single, sent)
        items = asked.inputs if is_batch else [asked]
        inputs = [[getattr(item, name) for name in self.task.field_names] for item in items]
        model = self.loaded.choose(task, asked.model)
        verdicts = judge(model.pipeline, inputs, is_batch, bool(asked.truncate))
        if not any(verdicts):
            raise EngineError(0 if is_batch else None)
        results = [
            declared.verdict(
                label=verdict.label,
                probabilities=verdict.probabilities,
                truncated=verdict.truncated,
                model=model.name,
                explanation=explain(model.pipeline, texts, verdict) if asked.explain else None,
            )
            if verdict
            else http_error(EngineError(index)).answer
            for index, (texts, verdict) in enumerate(zip(inputs, verdicts, strict=True))
        ]
        return respond(declared.results(results=results) if is_batch else results[0])
