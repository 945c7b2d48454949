"""The pages that give verdicts. They change nothing, so they need no CSRF token, and visitors get no cookie."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from groundedbert.errors import InputError
from groundedbert.kinds.classifier.explanation import explain
from groundedbert.kinds.classifier.zero_shot import encode_pairs, rank
from groundedbert.tasks.builtin import TASKS
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.verdicts.pages import highlights
from inference.verdicts.pages.forms import TaskForm, ZeroShotForm, anchor_of
from inference.verdicts.pages.paragraph import Paragraph, judge_paragraph
from inference.verdicts.pages.sharing import curl_call, share_link
from inference.verdicts.pages.verdict import Bar, Verdict
from inference.web.access import key_required
from inference.web.errors import HttpError, error_response, with_status
from inference.web.workloads import TEXT, handles

_ASKING = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@key_required
def home(request: HttpRequest) -> HttpResponse:
    forms = [TaskForm(task, live_models.loaded) for task in live_models.loaded.tasks.values()]
    curl = curl_call(request, "/api/v1/predict/cola", forms[0].examples[0])
    return render(request, "pages/home.html", {"forms": forms, "curl": curl})


@handles(TEXT)
@csrf_exempt
@_ASKING
@key_required
def result(request: HttpRequest) -> HttpResponse:
    data = request.POST or request.GET  # A shared link carries its input in the query.
    loaded = live_models.loaded
    # CoLA and MNLI need no `task`, because links from earlier releases have none.
    name = data.get("task") or next((task.name for task in TASKS.values() if task.fields[0].name in data), None)
    if name is None:
        return redirect("home")
    task = loaded.tasks.get(name)
    if task is None:
        return error_response(request, HttpError(404, "unknown_task", "This site does not offer that task now."))
    form = TaskForm(task, loaded, data)
    others = [(anchor_of(other), other.question) for other in loaded.tasks.values() if other != task]
    context: dict[str, Any] = {"form": form, "others": others}
    with form.showing_refusals():
        model, inputs = form.chosen_model(), dict(zip(task.field_names, form.texts, strict=True))
        options: dict[str, Any] = {"model": model.name} | ({"truncate": True} if form.truncates else {})
        comparing = "compare" in data
        body: dict[str, Any]
        if comparing:
            context["comparison"] = columns = _compare(form, model)
            paragraph = next(column.get("paragraph") for column in columns if column["model"] is model)
            body = _as_batch(paragraph) if paragraph else inputs
        elif paragraph := judge_paragraph(model, form.texts[0], form.truncates):
            context["paragraph"], body = paragraph, _as_batch(paragraph)
        else:
            context, body = context | _explained(form, model), inputs | {"explain": True}
        context |= {
            "model": model,
            "link": share_link(request, {"task": name} | inputs | options | ({"compare": "1"} if comparing else {})),
            "curl": curl_call(request, f"/api/v1/predict/{task.name}", body | options),
        }
    return with_status(render(request, "pages/result.html", context), form.refusal)


@handles(TEXT)
@csrf_exempt
@_ASKING
@key_required
def zero_shot(request: HttpRequest) -> HttpResponse:
    form, context = ZeroShotForm(live_models.loaded, request.POST or None), {}
    if form.is_bound:
        with form.showing_refusals():
            model, text, parameters = form.chosen_model(), form.texts[0], form.parameters()
            labels, template = parameters["candidate_labels"], parameters["hypothesis_template"]
            pairs = encode_pairs(model.pipeline, text, labels, template, form.truncates)
            scores = rank(model.pipeline, pairs, parameters["multi_label"])
            curl = curl_call(request, f"/hf/zero-shot?model={model.name}", {"inputs": text, "parameters": parameters})
            context = {"bars": [Bar(*score) for score in scores], "model": model, "curl": curl}
    return with_status(render(request, "pages/zero_shot.html", context | {"form": form}), form.refusal)


def _explained(form: TaskForm, model: LiveModel) -> dict[str, Any]:
    prediction = form.judge(model)
    explanation = explain(model.pipeline, form.texts, prediction)
    return {
        "verdict": Verdict.of(form.task, prediction),
        "explanation": explanation,
        "highlighted": [
            (field, highlights.highlight(explanation, field.name, text))
            for field, text in zip(form.text_fields, form.texts, strict=True)
        ],
        "strongest": highlights.strongest(explanation),
        "visual_share": highlights.visual_share(explanation),
    }


def _compare(form: TaskForm, chosen: LiveModel) -> list[dict[str, Any]]:
    """A column for each offered model. If a model other than the chosen one refuses the input, its column says so."""
    columns: list[dict[str, Any]] = []
    for model in form.loaded.offered(form.task.name):
        try:
            if paragraph := judge_paragraph(model, form.texts[0], form.truncates):
                columns.append({"model": model, "paragraph": paragraph})
            else:
                columns.append({"model": model, "verdict": Verdict.of(form.task, form.judge(model))})
        except InputError as error:
            if model is chosen:
                raise
            columns.append({"model": model, "error": str(error)})
    return columns


def _as_batch(paragraph: Paragraph) -> dict[str, Any]:
    return {"inputs": [{"sentence": passage.text} for passage in paragraph.judged]}
