from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from groundedbert.tasks.builtin import TASKS
from inference.files.forms import FileForm
from inference.jobs.file_jobs import discard
from inference.jobs.file_preview import load_preview
from inference.models import FileJob
from inference.serving.live import live_models
from inference.storage import shared_files
from inference.web.access import key_required
from inference.web.errors import HttpError, with_status
from inference.web.workloads import FILE, handles


def _own_jobs(request: HttpRequest) -> QuerySet[FileJob]:
    return FileJob.objects.filter(owner=request.session.get("file_owner")).exclude(pk__in=FileJob.expired())


def _new_owner(request: HttpRequest) -> str:
    """A secret for a new uploader. It comes from the CSRF secret, so both requests of a double click get the same."""
    get_token(request)  # Makes the secret if there is none.
    return salted_hmac("file_owner", request.META["CSRF_COOKIE"], algorithm="sha256").hexdigest()


@handles(FILE)
@never_cache
@key_required
def upload(request: HttpRequest) -> HttpResponse:
    owner = request.session.get("file_owner") or _new_owner(request)
    form = FileForm(live_models.loaded, owner, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        request.session["file_owner"] = owner
        return redirect("file", form.submit().pk)
    limits = {
        "bytes": settings.MAX_FILE_BYTES,
        "rows": settings.MAX_FILE_ROWS,
        "life": settings.FILE_LIFETIME.seconds // 60,
    }
    context = {"form": form, "jobs": _own_jobs(request), "limits": limits}
    page = render(request, "pages/files.html", context, status=400 if form.errors else 200)
    is_busy = form.has_error(NON_FIELD_ERRORS, "busy")
    return with_status(page, HttpError(429, "busy", "", retry_after=60)) if is_busy else page


@never_cache
def status(request: HttpRequest, job_id: UUID) -> HttpResponse:
    if request.method == "POST":
        job = FileJob.objects.filter(pk=job_id).first()
        if job and job.owner != request.session.get("file_owner"):
            raise Http404
        discard([job] if job else [])  # After a second click, or once it has expired, it is gone already.
        return redirect("files")
    job = get_object_or_404(_own_jobs(request), pk=job_id)
    return render(request, "pages/file.html", {"job": job} | _outcome(job))


def _outcome(job: FileJob) -> dict[str, Any]:
    if job.status == FileJob.Status.FAILED:
        return {"form": FileForm.like(job, live_models.loaded)}
    if job.status == FileJob.Status.DONE:
        labels = (job.tally or {}).get("labels") or TASKS[job.task].label_names  # Before 0.5.0, none were stored.
        return {"preview": load_preview(job), "labels": labels}
    return {}


@never_cache
@require_safe
def download(request: HttpRequest, job_id: UUID) -> FileResponse:
    job = get_object_or_404(_own_jobs(request), pk=job_id, status=FileJob.Status.DONE)
    if not shared_files.exists(job.result):
        raise Http404
    suffix = (job.tally or {}).get("suffix") or PurePath(job.result).suffix
    name = f"{PurePath(job.file_name.removesuffix('.gz')).stem}-scored{suffix}"
    return FileResponse(shared_files.open_file(job.result), as_attachment=True, filename=name)
