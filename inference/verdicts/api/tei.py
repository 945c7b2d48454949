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
from inference.web.api.operations import Decorator, operation
from inference.web.api.views import respond


class TeiRequest(Body):
    inputs: Any
    truncation_direction: str | None = Field(default=None, description="Only Right: the end of a text is what is cut.")
    raw_scores: bool | None = Field(default=None, description="Logits, not probabilities.")
    truncate: Truncates = None

    @property
    def is_batch(self) -> bool:
        """A list of texts is one input. Only a list of lists is a batch."""
        return isinstance(self.inputs, list) and all(isinstance(item, list) for item in self.inputs)

    def texts(self) -> list[list[object]]:
        if self.inputs == []:
            raise InputError("The batch is empty.", "blank", "inputs")
        if self.is_batch:
            return check_batch_size(self.inputs)
        return [self.inputs if isinstance(self.inputs, list) else [self.inputs]]


# The predictor checks how many texts an input has, as well as the texts themselves.
class TeiTextRequest(TeiRequest):
    inputs: SkipValidation[Text | tuple[Text] | Batch[tuple[Text]]]


class TeiPairRequest(TeiRequest):
    inputs: SkipValidation[tuple[Text, Text] | Batch[tuple[Text, Text]]]


class TeiAnswer(RootModel[Ranking | list[Ranking]]):
    """A ranking for one input, or a list of them for a batch."""


def _request_for(task: Task) -> type[TeiRequest]:
    return TeiTextRequest if len(task.fields) == 1 else TeiPairRequest


class TeiPredict(TaskView):
    @classmethod
    def describe(cls, task: Task, path: str) -> Decorator:
        return operation(
            f"tei_{task.name}",
            task.question,
            tag="TEI",
            body=_request_for(task),
            answer=TeiAnswer,
            example={"inputs": list(example_texts(task))},
            model_in_query=True,
            errors=(400, 401, 413, 415, 422, 424, 429, 503),
        )

    def post(self, request: Request, task: str) -> HttpResponse:
        asked = parse(_request_for(self.task), read_json(request))
        inputs = asked.texts()
        if (asked.truncation_direction or "right").lower() != "right":
            raise InputError("Only the end of a text can be cut.", "invalid", "truncation_direction")
        predictor = self.model_in_query().pipeline
        verdicts = require_all(judge(predictor, inputs, asked.is_batch, asked.truncate is not False))
        rankings = [ranked(verdict, "none" if asked.raw_scores else "softmax") for verdict in verdicts]
        headers = truncation_headers(verdict.truncated for verdict in verdicts)
        return respond(TeiAnswer(rankings if asked.is_batch else rankings[0]), headers=headers)
