"""The routes that list the offered checkpoints, and those by which staff add one."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from pydantic import BaseModel, Field
from rest_framework.authentication import TokenAuthentication
from rest_framework.request import Request

from groundedbert.checkpoints.config import Scores
from groundedbert.errors import InputError
from inference.checkpoints.forms import UploadForm
from inference.jobs import checkpoint_jobs
from inference.models import Job
from inference.serving.live import live_models
from inference.web.api.bodies import JSON, MULTIPART, check_upload, media_type, read_json
from inference.web.api.operations import OPEN, STAFF_TOKEN, operation
from inference.web.api.views import JsonView, respond
from inference.web.errors import HttpError


class OfferedModel(BaseModel):
    name: str
    kind: str = Field(description="What kind of model it is, such as classifier or matcher.")
    task: str
    default: bool
    grounded: bool
    scores_photos: bool
    labels: tuple[str, ...] = Field(description="Empty for any model but a classifier.")
    max_tokens: int | None = Field(description="The longest input of a classifier. Null for other models.")
    scores: Scores


class OfferedModels(BaseModel):
    models: list[OfferedModel]


class Models(JsonView):
    @operation(
        "list_models",
        "The offered checkpoints and their measured scores",
        tag="Models",
        answer=OfferedModels,
        errors=(),
        security=OPEN,
    )
    def get(self, request: Request) -> HttpResponse:
        loaded = live_models.loaded
        models = [
            OfferedModel(
                name=model.name,
                kind=model.kind.name,
                task=model.task,
                default=loaded.is_default(model),
                grounded=model.config.grounding is not None,
                scores_photos=model.config.scores_photos,
                labels=model.config.require_task().label_names if model.config.labels else (),
                # Only a classifier is sure to be in memory, and listing the others must not load them.
                max_tokens=model.pipeline.tokenizer.max_length if model.config.labels else None,
                scores=model.config.scores,
            )
            for model in loaded.models.values()
        ]
        return respond(OfferedModels(models=models))


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"


class StaffView(JsonView):
    authentication_classes = [BearerAuthentication, TokenAuthentication]

    def check_permissions(self, request: Request) -> None:
        if not (request.user and request.user.is_staff and request.user.has_perm("inference.add_checkpoint")):
            self.permission_denied(request, "This needs a staff user with the permission to add checkpoints.")


class _TrueOrFalse(forms.TypedChoiceField):
    """Django's `BooleanField` is made for a checkbox, and would take any word but "false" for true, even "no"."""

    def __init__(self, help_text: object) -> None:
        super().__init__(
            choices=[(word, word) for word in ("true", "True", "1", "false", "False", "0")],
            coerce=lambda word: word.lower() in ("true", "1"),
            required=False,
            empty_value=False,  # type: ignore[arg-type]
            help_text=str(help_text),
        )


class ApiUploadForm(UploadForm):
    pair = _TrueOrFalse(UploadForm.base_fields["pair"].help_text)  # type: ignore[assignment]
    default = _TrueOrFalse("Whether it becomes its task's default once it has passed.")

    @classmethod
    def schema(cls, source: str) -> dict[str, Any]:
        """The form's JSON Schema, for a checkpoint that comes by `source`: the field `file` or `hub_id`."""
        fields = {name: cls.base_fields[name] for name in cls.base_fields if name not in {"file", "hub_id"} - {source}}
        types = {forms.FileField: {"format": "binary"}, _TrueOrFalse: {"type": "boolean"}}
        return {
            "type": "object",
            "properties": {
                name: {"type": "string", "description": field.help_text} | types.get(type(field), {})
                for name, field in fields.items()
            },
            "required": [name for name, field in fields.items() if field.required or name == source],
        }


class JobProgress(BaseModel):
    url: str
    name: str
    status: str
    message: str
    report: dict[str, Any] | None = Field(description="What the check found, once it has passed.")

    @classmethod
    def of(cls, job: Job) -> "JobProgress":
        checkpoint = checkpoint_jobs.subject(job)
        return cls(
            url=f"/api/v1/jobs/{job.pk}",
            name=job.checkpoint,
            status=job.status,
            message=checkpoint_jobs.outcome(job),
            report=checkpoint.report if checkpoint else None,
        )


class Upload(StaffView):
    @operation(
        "add_checkpoint",
        "Queue a checkpoint for checking",
        tag="Models",
        body={MULTIPART: ApiUploadForm.schema("file"), JSON: ApiUploadForm.schema("hub_id")},
        answer=JobProgress,
        status=202,
        errors=(400, 401, 403, 411, 413, 415, 503, 507),
        security=STAFF_TOKEN,
    )
    def post(self, request: Request) -> HttpResponse:
        if media_type(request) == MULTIPART:
            check_upload(request, settings.MAX_UPLOAD_BYTES)
            form = ApiUploadForm(request.POST, request.FILES)
        else:
            form = ApiUploadForm(read_json(request))
        for field, messages in form.errors.items():
            raise InputError(f"{field}: {messages[0]}", "invalid", field)
        default = form.cleaned_data["default"]
        if default and not request.user.has_perm("inference.change_checkpoint"):
            message = "Changing the default needs the permission to change checkpoints."
            raise HttpError(403, "permission_denied", message)
        progress = JobProgress.of(form.submit(request.user.get_username(), default))
        return respond(progress, 202, {"Location": progress.url})


class JobStatus(StaffView):
    @operation(
        "get_job", "A check's progress", tag="Models", answer=JobProgress, errors=(401, 403, 404), security=STAFF_TOKEN
    )
    def get(self, request: Request, job_id: str) -> HttpResponse:
        job = Job.objects.filter(pk=job_id).first()
        if job is None:
            raise HttpError(404, "not_found", "There is no such job.")
        return respond(JobProgress.of(job))
