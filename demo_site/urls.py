from django.contrib import admin
from django.urls import include, path, re_path

from inference import access, health, metrics
from inference.files import views as files
from inference.pages import views as pages
from inference.photos.page import grounding

urlpatterns = [
    path("", include("inference.api.urls")),
    path("", pages.home, name="home"),
    path("result/", pages.result, name="result"),
    path("result", pages.result),
    path("zero-shot/", pages.zero_shot, name="zero-shot"),
    path("grounding/", grounding, name="grounding"),
    path("files/", files.upload, name="files"),
    path("files/<uuid:job_id>/", files.status, name="file"),
    path("files/<uuid:job_id>/download/", files.download, name="download"),
    path("unlock/", access.unlock, name="unlock"),
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    re_path(r"^metrics/?$", metrics.metrics),
    path("admin/", admin.site.urls),
]

handler400 = "inference.error_views.bad_request"
handler404 = "inference.error_views.not_found"
handler500 = "inference.error_views.server_error"
