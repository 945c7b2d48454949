"""The API's OpenAPI description, derived from the tasks. Each entry is the arguments of `extend_schema`."""

import re
from typing import Any

from django.conf import settings
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse

from groundedbert.kinds.classifier import zero_shot
from groundedbert.tasks.builtin import TASKS
from groundedbert.tasks.task import Task
from groundedbert.text.checks import MAX_CHARACTERS
from inference.web.api.parsing import MAX_BATCH, MAX_EXPLAINED

TRUNCATED_HEADER = "X-Truncated"
Schema = dict[str, Any]

STRING, NUMBER, INTEGER, BOOLEAN = ({"type": kind} for kind in ("string", "number", "integer", "boolean"))
TEXT = STRING | {"minLength": 1, "maxLength": MAX_CHARACTERS}


def _object(required: Schema, **optional: Schema) -> Schema:
    return {"type": "object", "properties": required | optional, **({"required": list(required)} if required else {})}


def _array(items: Schema, least: int = 0, most: int | None = None) -> Schema:
    return {"type": "array", "items": items, "minItems": least, **({"maxItems": most} if most else {})}


def _option(schema: Schema, description: str) -> Schema:
    return schema | {"type": [schema["type"], "null"], "description": description}


_ERROR = _object({"error": STRING, "code": STRING}, field=STRING, index=INTEGER, error_type=STRING)
_ERRORS = {
    400: "The input cannot be judged.",
    401: "A key or token is needed.",
    403: "The token's user lacks the permission.",
    404: "There is no such thing.",
    411: "An upload needs a Content-Length.",
    413: "The body is too large.",
    415: "The body is not of the type that this route takes.",
    422: "The input cannot be judged.",
    424: "The model failed on this input.",
    429: "This client has sent too many requests. Retry-After says when to try again.",
    500: "The model failed on this input.",
    503: "The server is overloaded, or not ready. Retry-After says when to try again.",
    507: "The disk is full.",
}
_SCORES = _array(_object({"label": STRING, "score": NUMBER}))
_TRUNCATE = _option(BOOLEAN, "Cut the end of an overlong sentence or premise instead of refusing it.")
_TRUNCATES = _option(
    BOOLEAN,
    f"By default the end of an overlong text is cut, and the header {TRUNCATED_HEADER} says so. false refuses it.",
)
_ANOTHER_MODEL = "An offered checkpoint, instead of the default."
_MODEL = OpenApiParameter("model", str, description=_ANOTHER_MODEL)


def _responses(success: Schema | None, errors: tuple[int, ...], status: int = 200) -> dict[int, OpenApiResponse]:
    return {status: OpenApiResponse(success, "OK"), **{code: OpenApiResponse(_ERROR, _ERRORS[code]) for code in errors}}


def _runs_a_model(tag: str, name: str, summary: str, body: Schema, answer: Schema, example: Any) -> Schema:
    return {
        "operation_id": f"{tag.lower().replace(' ', '_')}_{name}",
        "tags": [tag],
        "summary": summary,
        "request": {"application/json": body},
        "responses": _responses(answer, (400, 401, 413, 415, 429, 500, 503)),
        "examples": [OpenApiExample("Example", example, request_only=True)],
        "auth": [{"apiKey": []}, {}],
    }


def predict(task: Task) -> Schema:
    texts = {field.name: TEXT | {"description": field.hint} for field in task.fields}
    options = {
        "model": _option(STRING, _ANOTHER_MODEL),
        "truncate": _TRUNCATE,
        "explain": _option(
            BOOLEAN, f"Add each word's influence and each logit's parts, for up to {MAX_EXPLAINED} inputs."
        ),
    }
    split = _object({"textual": NUMBER, "visual": NUMBER})
    word = _object({"field": STRING, "start": INTEGER, "end": INTEGER, "text": STRING, "influence": NUMBER})
    verdict = _object(
        {
            "label": STRING | {"enum": list(task.label_names)},
            "probabilities": _object(dict.fromkeys(task.label_names, NUMBER)),
            "truncated": BOOLEAN,
            "model": STRING,
        },
        explanation=_object(
            {"words": _array(word), "logits": _object(dict.fromkeys(task.label_names, split)), "margin": split}
        ),
    )
    body = {"anyOf": [_object(texts, **options), _object({"inputs": _array(_object(texts), 1, MAX_BATCH)}, **options)]}
    answer = {"oneOf": [verdict, _object({"results": _array({"oneOf": [verdict, _ERROR]})})]}
    example = dict(zip(task.field_names, task.examples[0], strict=True))
    return _runs_a_model("Predict", task.name, task.question, body, answer, example)


def hugging_face(task: Task) -> Schema:
    keys = ("text", "text_pair")[: len(task.fields)]
    forms = [_object(dict.fromkeys(keys, TEXT)), *[TEXT] * (len(keys) == 1)]
    parameters = _object(
        {},
        top_k=_option(INTEGER | {"minimum": 1}, "How many labels; all by default."),
        function_to_apply=_option(STRING | {"enum": ["softmax", "sigmoid", "none", None]}, "softmax by default."),
        truncation=_TRUNCATES,
    )
    inputs = {"anyOf": [*forms, _array({"anyOf": forms}, 1, MAX_BATCH)]}
    body = _object({"inputs": inputs}, parameters=_option(parameters, "Options."))
    example = {"inputs": dict(zip(keys, task.examples[0], strict=True))}
    return _runs_a_model("Hugging Face", task.name, task.question, body, _array(_SCORES), example) | {
        "parameters": [_MODEL]
    }


def tei(task: Task) -> Schema:
    one = _array(TEXT, len(task.fields), len(task.fields))
    inputs = {"anyOf": [one, _array(one, 1, MAX_BATCH), *[TEXT] * (len(task.fields) == 1)]}
    body = _object({"inputs": inputs}, truncate=_TRUNCATES, raw_scores=_option(BOOLEAN, "Logits, not probabilities."))
    answer, example = {"anyOf": [_SCORES, _array(_SCORES)]}, {"inputs": list(task.examples[0])}
    return _runs_a_model("TEI", task.name, task.question, body, answer, example) | {
        "parameters": [_MODEL],
        "responses": _responses(answer, (400, 401, 413, 415, 422, 424, 429, 503)),
    }


def health(address: str) -> Schema:
    summary = "Can the model answer?"
    return _of_endpoint(address, "health") | {"summary": summary, "responses": _responses(None, (400, 422, 503))}


def info(address: str) -> Schema:
    answer = _object(
        dict.fromkeys(("model_id", "model_dtype", "version"), STRING)
        | dict.fromkeys(("max_input_length", "max_client_batch_size"), INTEGER)
        | {"model_type": {"type": "object"}, "auto_truncate": BOOLEAN}
    )
    return _of_endpoint(address, "info") | {
        "summary": "The model, its labels and its limits",
        "responses": _responses(answer, (400, 401, 422, 429, 503)),
        "auth": [{"apiKey": []}, {}],
    }


def _of_endpoint(address: str, route: str) -> Schema:
    return {
        "operation_id": re.sub(r"\W", "_", f"{address}/{route}"),
        "tags": ["TEI" if address.startswith("tei/") else "Hugging Face"],
        "parameters": [_MODEL],
    }


_ZERO_SHOT_PARAMETERS = _object(
    {"candidate_labels": {"anyOf": [_array(TEXT, 1, zero_shot.MAX_LABELS), STRING]}},
    multi_label=_option(BOOLEAN, "Score each label by itself."),
    hypothesis_template=_option(STRING, f"By default: {zero_shot.DEFAULT_TEMPLATE}"),
    truncation=_TRUNCATES,
)
ZERO_SHOT = _runs_a_model(
    "Hugging Face",
    "zero_shot",
    "Which of these labels fits the text?",
    _object({"inputs": TEXT, "parameters": _ZERO_SHOT_PARAMETERS}),
    _SCORES,
    {"inputs": "The striker scored twice.", "parameters": {"candidate_labels": ["sports", "cooking"]}},
) | {"parameters": [_MODEL]}

_BOX = _object(dict.fromkeys(("left", "top", "right", "bottom", "confidence"), NUMBER) | {"label": STRING})
_WORD = _object({"text": STRING, "score": NUMBER}, attention=_array(NUMBER))
_PHOTOS = _array(STRING | {"format": "binary"}, 1, settings.MAX_PHOTOS)
_GROUNDING: Schema = {"tags": ["Grounding"], "auth": [{"apiKey": []}, {}]}
GROUND: Schema = _GROUNDING | {
    "operation_id": "ground",
    "summary": "How well does this caption, and each of its words, fit each photo?",
    "request": {
        "multipart/form-data": _object(
            {"caption": TEXT, "images": _PHOTOS}, model=STRING | {"description": _ANOTHER_MODEL}
        )
    },
    "responses": _responses(
        _object(
            {"images": _array(_object({"score": NUMBER, "tokens": _array(_WORD)}, boxes=_array(_BOX))), "model": STRING}
        ),
        (400, 401, 411, 413, 415, 429, 503),
    ),
}
GROUND_STATE: Schema = _GROUNDING | {
    "operation_id": "ground_state",
    "summary": "Start loading the image encoder, and see how far that is",
    "parameters": [_MODEL],
    "responses": _responses(_object({"model": STRING, "state": STRING, "message": STRING}), (400, 401, 503)),
}

_TASK = STRING | {"enum": list(TASKS)}
_CHECKPOINT = {"name": STRING, "task": _TASK, "default": BOOLEAN, "grounded": BOOLEAN, "labels": _array(STRING)}
_CHECKPOINT |= {"scores_photos": BOOLEAN}
MODELS: Schema = {
    "operation_id": "list_models",
    "tags": ["Models"],
    "summary": "The offered checkpoints and their measured scores",
    "responses": _responses(
        _object({"models": _array(_object(_CHECKPOINT | {"max_tokens": INTEGER, "scores": {"type": "object"}}))}), ()
    ),
    "auth": [],
}

_JOB = _object(
    {"url": STRING, "name": STRING, "status": STRING, "message": STRING, "report": {"type": ["object", "null"]}}
)
_STAFF: Schema = {"tags": ["Models"], "auth": [{"staffToken": []}]}
UPLOAD: Schema = _STAFF | {
    "operation_id": "add_checkpoint",
    "summary": "Queue a checkpoint for checking",
    "request": {
        media: _object({"name": STRING, "task": _TASK} | source, labels=STRING, default=BOOLEAN)
        for media, source in {
            "multipart/form-data": {"file": STRING | {"format": "binary"}},
            "application/json": {"hub_id": STRING},
        }.items()
    },
    "responses": _responses(_JOB, (400, 401, 403, 411, 413, 415, 503, 507), status=202),
}
JOB: Schema = _STAFF | {
    "operation_id": "get_job",
    "summary": "A check's progress",
    "responses": _responses(_JOB, (401, 403, 404)),
}
