"""The routes by which a load balancer, an orchestrator or Prometheus watches the server."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from groundedbert.tasks.builtin import TASKS
from inference.serving.live import live_models
from inference.web.access import KEY_NEEDED, has_key
from inference.web.error_views import error_response


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    defaults = live_models.loaded.defaults
    if missing := [task for task in TASKS if task not in defaults]:
        body = {"status": "not_ready", "error": f"No model is loaded for {' or '.join(missing)}.", "code": "not_ready"}
        return JsonResponse(body, status=503, headers={"Retry-After": "1"})
    engine = defaults[next(iter(TASKS))].pipeline.engine
    return JsonResponse(
        {
            "status": "ready",
            "device": engine.device,
            "engine": engine.name,
            "precision": engine.precision,
            "models": {task: model.name for task, model in defaults.items() if model.is_loaded},
        }
    )


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not has_key(request):
        return error_response(request, 401, "not_authenticated", KEY_NEEDED, {"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(), content_type=CONTENT_TYPE_LATEST)
