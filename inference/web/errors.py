"""How an error is answered over HTTP. Pages, API routes and the server's front all take their statuses from here."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from groundedbert.errors import EngineError, InputError, UnavailableError
from inference.storage import faults
from inference.web.workloads import SERVER_HEALTH, route_of

MODEL_ERRORS = (InputError, UnavailableError, EngineError)
"""What asking a model can raise. Their messages are fit to show to a visitor."""

# On the /tei/ routes, an error has the status and the `error_type` that Text Embeddings Inference 1.9 would give it.
_TEI_BY_CODE = {
    "blank": (400, "Empty"),
    "malformed_json": (400, "Validation"),
    "bad_request": (400, "Validation"),
    "unknown_host": (400, "Validation"),
    "engine_error": (424, "Backend"),
    "overloaded": (429, "Overloaded"),
    "rate_limited": (429, "Overloaded"),
}
_TEI_BY_STATUS = {400: (422, "Validation"), 503: (503, "Unhealthy")}

T = TypeVar("T")
Omittable = Annotated[T | SkipJsonSchema[None], Field(json_schema_extra=lambda schema: schema.pop("default"))]
"""A field of an answer that is left out while it is None, and so is never null."""


class ErrorAnswer(BaseModel):
    error: str
    code: str = Field(description="It is stable, so programs can rely on it.")
    field: Omittable[str] = Field(default=None, description="The field at fault, if there is one.")
    index: Omittable[int] = Field(
        default=None, description="The place in the batch of the input at fault, counted from 0."
    )
    error_type: Omittable[str] = Field(
        default=None, description="Only on the /tei/ routes: TEI's name for this kind of error."
    )


@dataclass(eq=False)
class HttpError(Exception):
    """An error with its status. An API view may raise one."""

    status: int
    code: str
    message: str
    field: str | None = None
    index: int | None = None
    retry_after: int | None = None
    """The seconds after which the same request may succeed."""

    @property
    def headers(self) -> dict[str, str]:
        if self.status == 401:
            return {"WWW-Authenticate": "Bearer"}
        return {"Retry-After": str(self.retry_after)} if self.retry_after else {}

    @property
    def answer(self) -> ErrorAnswer:
        batch = "images" if self.field == "images" else "inputs"
        message = self.message if self.index is None else f"{batch}[{self.index}]: {self.message}"
        return ErrorAnswer(error=message, code=self.code, field=self.field, index=self.index)


def http_error(error: BaseException | None) -> HttpError:
    """Gives any exception its status. An unexpected one's own message is left out, as it may hold paths or secrets."""
    if isinstance(error, HttpError):
        return error
    if isinstance(error, InputError):
        return HttpError(400, error.code, str(error), error.field, error.index)
    if isinstance(error, EngineError):
        return HttpError(500, error.code, str(error), index=error.index)
    if fault := faults.recognise(error):
        return HttpError(507 if fault.code == "disk_full" else 503, fault.code, fault.message, retry_after=30)
    if isinstance(error, UnavailableError):
        return HttpError(503, error.code, str(error), retry_after=1)
    return HttpError(500, "server_error", "Something went wrong on the server. Its log has the cause.")


def with_status(page: HttpResponse, error: BaseException | None) -> HttpResponse:
    """Gives a page that shows `error` the status and the headers that go with it. With None, the page is unchanged."""
    if error:
        known = http_error(error)
        page.status_code = known.status
        for name, value in known.headers.items():
            page[name] = value
    return page


def error_response(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    """The whole answer to a request that has failed: JSON on the routes for programs, and a page elsewhere."""
    known, path = http_error(error), request.path_info
    if not path.startswith(settings.API_PREFIXES) and route_of(path).workload is not SERVER_HEALTH:
        page = render_to_string("pages/error.html", {"status": known.status, "message": known.message})
        return with_status(HttpResponse(page), known)
    status, answer = known.status, known.answer
    if path.startswith("/tei/"):
        usual = status, "Validation" if status < 500 else "Backend"
        status, answer.error_type = _TEI_BY_CODE.get(known.code) or _TEI_BY_STATUS.get(status, usual)
    return JsonResponse(answer.model_dump(exclude_none=True), status=status, headers=known.headers)


def too_large(limit: int, advice: str = "") -> HttpError:
    return HttpError(413, "body_too_large", f"{too_large_message(limit)} {advice}".strip())


def too_large_message(limit: int) -> str:
    size = f"{limit / 2**30:g} GB" if limit >= 2**30 else f"{limit / 2**20:.3g} MB"
    return f"The request is larger than the limit of {size}."
