"""The format of Text Embeddings Inference's /predict."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from groundedbert.errors import InputError
from groundedbert.kinds.classifier.verdicts import require_all
from inference.verdicts.api.hugging_face import ranked
from inference.verdicts.api.truncation import may_truncate, truncation_headers
from inference.web.api.base import ModelView, judge
from inference.web.api.parsing import check_batch_size, option, read_object


class TeiPredict(ModelView):
    def post(self, request: Request) -> Response:
        body = read_object(request)
        given: list[Any] = body["inputs"] if isinstance(body.get("inputs"), list) else [body.get("inputs")]
        if not given:
            raise InputError("The batch is empty.", "blank", "inputs")
        is_batch = all(isinstance(item, list) for item in given)
        inputs = check_batch_size(given) if is_batch else [given]
        if (option(body, "truncation_direction", str) or "right").lower() != "right":
            raise InputError("Only the end of a text can be cut.", "invalid", "truncation_direction")
        function = "none" if option(body, "raw_scores", bool) else "softmax"
        verdicts = require_all(judge(self.chosen_model(), inputs, is_batch, may_truncate(body, "truncate")))
        results = [ranked(verdict, function) for verdict in verdicts]
        headers = truncation_headers(verdict.truncated for verdict in verdicts)
        return Response(results if is_batch else results[0], headers=headers)
