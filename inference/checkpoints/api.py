"""The routes by which staff add checkpoints."""

from django import forms
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import TokenAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from groundedbert.errors import InputError
from inference.checkpoints.forms import UploadForm
from inference.jobs import checkpoint_jobs
from inference.models import Job
from inference.web.api import schemas
from inference.web.api.errors import ApiError
from inference.web.api.parsing import check_upload, media_type, read_object


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"


class MayAddCheckpoints(BasePermission):
    message = "This needs a staff user with the permission to add checkpoints."

    def has_permission(self, request: Request, view: APIView) -> bool:
        return bool(request.user and request.user.is_staff and request.user.has_perm("inference.add_checkpoint"))


class StaffView(APIView):
    authentication_classes = [BearerAuthentication, TokenAuthentication]
    permission_classes = [MayAddCheckpoints]


class ApiUploadForm(UploadForm):
    default = forms.TypedChoiceField(
        required=False,
        choices=[(word, word) for word in ("true", "True", "1", "false", "False", "0")],
        coerce=lambda word: str(word).lower() in ("true", "1"),
    )


class Upload(StaffView):
    @extend_schema(**schemas.UPLOAD)
    def post(self, request: Request) -> Response:
        if media_type(request) == "multipart/form-data":
            check_upload(request, settings.MAX_UPLOAD_BYTES)
            form = ApiUploadForm(request.POST, request.FILES)
        else:
            form = ApiUploadForm(read_object(request))
        for field, messages in form.errors.items():
            raise InputError(f"{field}: {messages[0]}", "invalid", field)
        default = bool(form.cleaned_data["default"])
        if default and not request.user.has_perm("inference.change_checkpoint"):
            raise ApiError(403, "permission_denied", "Changing the default needs the permission to change checkpoints.")
        job = form.submit(request.user.get_username(), default)
        return Response(_describe(job), status=202, headers={"Location": _url(job)})


class JobStatus(StaffView):
    @extend_schema(**schemas.JOB)
    def get(self, request: Request, job_id: str) -> Response:
        job = Job.objects.filter(pk=job_id).first()
        if job is None:
            raise ApiError(404, "not_found", "There is no such job.")
        return Response(_describe(job))


def _url(job: Job) -> str:
    return f"/api/v1/jobs/{job.pk}"


def _describe(job: Job) -> dict[str, object]:
    checkpoint = checkpoint_jobs.subject(job) if job.status == Job.Status.DONE else None
    described = {
        "url": _url(job),
        "name": job.checkpoint,
        "status": job.status,
        "message": checkpoint_jobs.outcome(job),
    }
    return described | {"report": checkpoint.report if checkpoint else None}
