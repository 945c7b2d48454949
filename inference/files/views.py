import secrets
from pathlib import PurePath
from uuid import UUID

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from inference import shared_files
from inference.access import key_required
from inference.files.forms import FileForm
from inference.files.jobs import discard
from inference.live import live_models
from inference.models import FileJob


def _own_jobs(request: HttpRequest) -> QuerySet[FileJob]:
    return FileJob.objects.filter(owner=request.session.get("file_owner"), expires__gt=timezone.now())


@never_cache
@key_required
def upload(request: HttpRequest) -> HttpResponse:
    owner = request.session.get("file_owner") or secrets.token_urlsafe(32)
    form = FileForm(live_models.lineup, owner, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        request.session["file_owner"] = owner
        return redirect("file", form.submit().pk)
    limits = {
        "bytes": settings.MAX_FILE_BYTES,
        "rows": settings.MAX_FILE_ROWS,
        "life": settings.FILE_LIFETIME.seconds // 60,
    }
    response = render(request, "pages/files.html", {"form": form, "jobs": _own_jobs(request), "limits": limits})
    if form.has_error(NON_FIELD_ERRORS, "busy"):
        response.status_code, response["Retry-After"] = 429, "60"
    elif form.errors:
        response.status_code = 400
    return response


@never_cache
def status(request: HttpRequest, job_id: UUID) -> HttpResponse:
    job = get_object_or_404(_own_jobs(request), pk=job_id)
    if request.method == "POST":
        discard([job])
        return redirect("files")
    return render(request, "pages/file.html", {"job": job})


@never_cache
@require_safe
def download(request: HttpRequest, job_id: UUID) -> FileResponse:
    job = get_object_or_404(_own_jobs(request), pk=job_id, status=FileJob.Status.DONE)
    if not shared_files.exists(job.result):
        raise Http404
    name = f"{PurePath(job.file_name).stem}-scored{PurePath(job.result).suffix}"
    return FileResponse(shared_files.open_file(job.result), as_attachment=True, filename=name)
