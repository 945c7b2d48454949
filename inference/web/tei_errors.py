"""Our errors as Text Embeddings Inference 1.9 reports them: with its name for their kind, and its status."""

_BY_CODE = {
    "blank": (400, "Empty"),
    "malformed_json": (400, "Validation"),
    "bad_request": (400, "Validation"),
    "unknown_host": (400, "Validation"),
    "engine_error": (424, "Backend"),
    "overloaded": (429, "Overloaded"),
    "rate_limited": (429, "Overloaded"),
}
_BY_STATUS = {400: (422, "Validation"), 503: (503, "Unhealthy")}


def tei_error(status: int, code: str) -> tuple[int, str]:
    """TEI's status and `error_type` for an error that has our `status` and `code`."""
    return _BY_CODE.get(code) or _BY_STATUS.get(status) or (status, "Validation" if status < 500 else "Backend")
