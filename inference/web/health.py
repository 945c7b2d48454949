"""The routes by which a load balancer, an orchestrator or Prometheus watches the server."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from groundedbert.tasks.builtin import COLA, TASKS
from inference.serving.live import live_models
from inference.serving.model import NotReadyError
from inference.web.access import has_key, key_needed
from inference.web.errors import error_response, with_status
from inference.web.workloads import SERVER_HEALTH, handles


@handles(SERVER_HEALTH)
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@handles(SERVER_HEALTH)
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    defaults = live_models.loaded.defaults
    if missing := [task for task in TASKS if task not in defaults]:
        error = NotReadyError(f"No model is loaded for {' or '.join(missing)}.")
        return with_status(JsonResponse({"status": "not_ready", "error": str(error), "code": error.code}), error)
    models = {task: model.name for task, model in defaults.items() if model.is_loaded}
    return JsonResponse({"status": "ready", **defaults[COLA.name].backend, "models": models})


@handles(SERVER_HEALTH)
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not has_key(request):
        return error_response(request, key_needed())
    return HttpResponse(generate_latest(), content_type=CONTENT_TYPE_LATEST)
