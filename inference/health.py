"""Probes for a load balancer or an orchestrator."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from groundedbert.tasks import TASKS
from inference.live import live_models


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    defaults = live_models.lineup.defaults
    if missing := [task for task in TASKS if task not in defaults]:
        body = {"status": "not_ready", "error": f"No model is loaded for {' or '.join(missing)}.", "code": "not_ready"}
        return JsonResponse(body, status=503, headers={"Retry-After": "1"})
    engine = next(iter(defaults.values())).predictor.engine
    return JsonResponse(
        {
            "status": "ready",
            "device": engine.device,
            "engine": engine.name,
            "precision": engine.precision,
            "models": {task: model.name for task, model in defaults.items()},
        }
    )
