"""/hf/{task} and /hf/zero-shot: the formats of `huggingface_hub.InferenceClient`."""

from typing import Annotated, Any, Literal

from django.http import HttpResponse
from pydantic import Field, RootModel, SkipValidation, field_validator
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.kinds.classifier import zero_shot
from groundedbert.kinds.classifier.verdicts import require_all
from groundedbert.tasks.task import Task
from groundedbert.text.lists import split_commas
from inference.verdicts.api.base import Batch, TaskView, check_batch_size, example_texts, judge
from inference.verdicts.api.rankings import Ranking, Truncates, ranked, ranking, truncation_headers
from inference.web.api.bodies import Body, Text, parse, read_json
from inference.web.api.views import respond


class OneText(Body):
    text: Text


class TextPair(OneText):
    text_pair: Text


class Parameters(Body):
    top_k: int | None = Field(default=None, ge=1, description="How many labels; all by default.")
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = Field(
        default=None, description="softmax by default."
    )
    truncation: Truncates = None


class TextRequest(Body):
    # The predictor checks how many texts an input has, as well as the texts themselves.
    inputs: SkipValidation[Text | OneText | Batch[Text | OneText]]
    parameters: Parameters | None = None


class PairRequest(TextRequest):
    inputs: SkipValidation[TextPair | Batch[TextPair]]  # type: ignore[assignment]


class Rankings(RootModel[list[Ranking]]):
    """A ranking for each input, even if there is only one."""


def _texts(item: object) -> list[object]:
    if not isinstance(item, dict):
        return [item]
    return [item.get("text"), item["text_pair"]] if item.get("text_pair") is not None else [item.get("text")]


class TextClassification(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        example = dict(zip(TextPair.model_fields, example_texts(task), strict=False))
        body = PairRequest if len(task.fields) == 2 else TextRequest
        return {"body": body, "answer": Rankings, "example": {"inputs": example}}

    def post(self, request: Request, task: str) -> HttpResponse:
        asked = parse(TextRequest, read_json(request))
        options, is_batch = asked.parameters or Parameters(), isinstance(asked.inputs, list)
        inputs = list(map(_texts, check_batch_size(asked.inputs) if isinstance(asked.inputs, list) else [asked.inputs]))
        predictor = self.model_in_query().pipeline
        verdicts = require_all(judge(predictor, inputs, is_batch, options.truncation is not False))
        rankings = [ranked(verdict, options.function_to_apply or "softmax", options.top_k) for verdict in verdicts]
        return respond(Rankings(rankings), headers=truncation_headers(verdict.truncated for verdict in verdicts))


class ZeroShotParameters(Body):
    candidate_labels: SkipValidation[
        Annotated[list[Text], Field(min_length=1, max_length=zero_shot.MAX_LABELS)] | str
    ] = Field(description="A list, or one string with commas between the labels.")
    hypothesis_template: str | None = Field(default=None, description=f"By default: {zero_shot.DEFAULT_TEMPLATE}")
    multi_label: bool | None = Field(default=None, description="Score each label by itself.")
    truncation: Truncates = None

    def labels(self) -> list[str]:
        if not isinstance(self.candidate_labels, list | str | None):
            raise InputError("candidate_labels must be a list.", "wrong_type", "candidate_labels")
        given = self.candidate_labels or []
        return list(split_commas(given)) if isinstance(given, str) else given


class ZeroShotRequest(Body):
    inputs: Text
    parameters: ZeroShotParameters

    @field_validator("parameters", mode="before")
    @classmethod
    def _lacks_only_its_labels(cls, sent: object) -> object:
        """Without `parameters`, the error should say that the labels are missing."""
        return {} if sent is None else sent


class ZeroShot(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        example = {"inputs": "The striker scored twice.", "parameters": {"candidate_labels": ["sports", "cooking"]}}
        described = {"name": "hugging_face_zero_shot", "summary": "Which of these labels fits the text?"}
        return described | {"body": ZeroShotRequest, "answer": Ranking, "example": example}

    def post(self, request: Request, task: str) -> HttpResponse:
        asked = parse(ZeroShotRequest, read_json(request))
        options, predictor = asked.parameters, self.model_in_query().pipeline
        template = zero_shot.DEFAULT_TEMPLATE if options.hypothesis_template is None else options.hypothesis_template
        truncate = options.truncation is not False
        pairs = zero_shot.encode_pairs(predictor, asked.inputs, options.labels(), template, truncate)
        scores = zero_shot.rank(predictor, pairs, bool(options.multi_label))
        return respond(ranking(scores), headers=truncation_headers([any(pair.truncated for pair in pairs.values())]))
