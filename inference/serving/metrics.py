"""What /metrics reports. One process answers all requests, so these live in its memory."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from groundedbert.engines.capacity import Capacity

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


def watch_queue(name: str, capacity: Capacity) -> None:
    QUEUE.labels(name).set_function(lambda: capacity.held)
    QUEUE_LIMIT.labels(name).set(capacity.limit)
