"""/tei/{task}/predict: the format of Hugging Face's Text Embeddings Inference (TEI)."""

from typing import Any

from django.http import HttpResponse
from pydantic import Field, RootModel, SkipValidation
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.kinds.classifier.verdicts import require_all
from groundedbert.tasks.task import Task
from inference.verdicts.api.base import Batch, TaskView, check_batch_size, example_texts, judge
from inference.verdicts.api.rankings import Ranking, Truncates, ranked, truncation_headers
from inference.web.api.bodies import Body, Text, parse, read_json
from inference.web.api.views import respond


class TeiTextRequest(Body):
    # The predictor checks how many texts an input has, as well as the texts themselves.
    inputs: SkipValidation[Text | tuple[Text] | Batch[tuple[Text]]]
    truncation_direction: str | None = Field(default=None, description="Only Right: the end of a text is what is cut.")
    raw_scores: bool | None = Field(default=None, description="Logits, not probabilities.")
    truncate: Truncates = None


class TeiPairRequest(TeiTextRequest):
    inputs: SkipValidation[tuple[Text, Text] | Batch[tuple[Text, Text]]]  # type: ignore[assignment]


class TeiAnswer(RootModel[Ranking | list[Ranking]]):
    """A ranking for one input, or a list of them for a batch."""


class TeiPredict(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        example, errors = {"inputs": list(example_texts(task))}, (400, 401, 413, 415, 422, 424, 429, 503)
        body = TeiPairRequest if len(task.fields) == 2 else TeiTextRequest
        return {"body": body, "answer": TeiAnswer, "example": example, "errors": errors}

    def post(self, request: Request, task: str) -> HttpResponse:
        asked = parse(TeiTextRequest, read_json(request))
        given: list[Any] = asked.inputs if isinstance(asked.inputs, list) else [asked.inputs]
        if not given:
            raise InputError("The batch is empty.", "blank", "inputs")
        is_batch = all(isinstance(item, list) for item in given)  # A list of texts is one input.
        inputs = check_batch_size(given) if is_batch else [given]
        if (asked.truncation_direction or "right").lower() != "right":
            raise InputError("Only the end of a text can be cut.", "invalid", "truncation_direction")
        predictor = self.model_in_query().pipeline
        verdicts = require_all(judge(predictor, inputs, is_batch, asked.truncate is not False))
        rankings = [ranked(verdict, "none" if asked.raw_scores else "softmax") for verdict in verdicts]
        headers = truncation_headers(verdict.truncated for verdict in verdicts)
        return respond(TeiAnswer(rankings if is_batch else rankings[0]), headers=headers)
