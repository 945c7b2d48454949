from django.contrib import admin
from django.urls import include, path, re_path

from inference import health
from inference.pages import views as pages

urlpatterns = [
    path("api/v1/", include("inference.api.urls")),
    path("", pages.home, name="home"),
    path("result/", pages.result, name="result"),
    path("result", pages.result),
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    path("admin/", admin.site.urls),
]

handler400 = "inference.error_views.bad_request"
handler404 = "inference.error_views.not_found"
handler500 = "inference.error_views.server_error"
