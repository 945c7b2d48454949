"""The formats of `huggingface_hub.InferenceClient`."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from groundedbert.errors import InputError
from groundedbert.kinds.classifier import zero_shot
from groundedbert.kinds.classifier.verdicts import Prediction, require_all
from groundedbert.text.lists import split_commas
from inference.verdicts.api.truncation import may_truncate, truncation_headers
from inference.web.api.base import ModelView, judge
from inference.web.api.parsing import check_batch_size, option, read_object

FUNCTIONS: dict[str, Callable[[Prediction], Iterable[float]]] = {
    "softmax": lambda verdict: verdict.probabilities.values(),
    "sigmoid": lambda verdict: ((1 + math.tanh(logit / 2)) / 2 for logit in verdict.logits),
    "none": lambda verdict: verdict.logits,
}


def ranked(verdict: Prediction, function: str) -> list[dict[str, Any]]:
    scores = zip(verdict.probabilities, FUNCTIONS[function](verdict), strict=True)
    return [{"label": label, "score": score} for label, score in sorted(scores, key=lambda item: -item[1])]


class TextClassification(ModelView):
    def post(self, request: Request) -> Response:
        body = read_object(request)
        parameters = option(body, "parameters", dict) or {}
        top_k, function = option(parameters, "top_k", int), option(parameters, "function_to_apply", str)
        if top_k is not None and top_k < 1:
            raise InputError("top_k must be 1 or more.", "invalid", "top_k")
        if function is not None and function not in FUNCTIONS:
            raise InputError(
                f"function_to_apply must be one of {', '.join(FUNCTIONS)}.", "invalid", "function_to_apply"
            )
        is_batch = isinstance(body.get("inputs"), list)
        inputs = [_texts(item) for item in (check_batch_size(body["inputs"]) if is_batch else [body.get("inputs")])]
        verdicts = require_all(judge(self.chosen_model(), inputs, is_batch, may_truncate(parameters, "truncation")))
        return Response(
            [ranked(verdict, function or "softmax")[:top_k] for verdict in verdicts],
            headers=truncation_headers(verdict.truncated for verdict in verdicts),
        )


def _texts(item: object) -> list[object]:
    if not isinstance(item, dict):
        return [item]
    return [item.get("text"), item["text_pair"]] if item.get("text_pair") is not None else [item.get("text")]


class ZeroShot(ModelView):
    def post(self, request: Request) -> Response:
        body = read_object(request)
        parameters = option(body, "parameters", dict) or {}
        labels, template = parameters.get("candidate_labels"), option(parameters, "hypothesis_template", str)
        model = self.chosen_model()
        pairs = zero_shot.encode_pairs(
            model.pipeline,
            body.get("inputs"),
            split_commas(labels) if isinstance(labels, str) else option(parameters, "candidate_labels", list) or [],
            zero_shot.DEFAULT_TEMPLATE if template is None else template,
            may_truncate(parameters, "truncation"),
        )
        multi_label = bool(option(parameters, "multi_label", bool))
        scores = zero_shot.rank(model.pipeline, pairs, multi_label)
        return Response(
            [{"label": label, "score": score} for label, score in scores],
            headers=truncation_headers([any(pair.truncated for pair in pairs.values())]),
        )
