"""What /metrics reports. One process answers all requests, so these live in its memory."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, disable_created_metrics, generate_latest

from groundedbert.allowance import Allowance
from inference.access import KEY_NEEDED, has_key
from inference.error_views import error_response

disable_created_metrics()

REQUESTS = Counter("groundedbert_requests", "Requests answered or refused.", ["route", "status"])
LATENCY = Histogram(
    "groundedbert_request_duration_seconds",
    "From a request's headers to the end of its answer, without refusals.",
    ["route"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)
QUEUE = Gauge("groundedbert_queue_tokens", "Tokens waiting or running.", ["queue"])
QUEUE_LIMIT = Gauge("groundedbert_queue_limit_tokens", "The size past which a queue refuses more.", ["queue"])
BATCH_SIZE = Histogram(
    "groundedbert_batch_size", "Inputs in each run of an engine.", ["model"], buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
MODEL = Gauge(
    "groundedbert_model_info", "1 for each loaded model.", ["model", "task", "default", "engine", "device", "precision"]
)


def watch_queue(name: str, allowance: Allowance) -> None:
    QUEUE.labels(name).set_function(lambda: allowance.held)
    QUEUE_LIMIT.labels(name).set(allowance.limit)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not has_key(request):
        return error_response(request, 401, "not_authenticated", KEY_NEEDED, {"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(), content_type=CONTENT_TYPE_LATEST)
