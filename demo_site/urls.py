"""Each folder of `inference` that has a `urls.py` brings its own routes."""

from pathlib import Path

from django.contrib import admin
from django.urls import include, path

import inference

# The classifiers' routes come first, because they are the most used and routes are tried in order.
_FOLDERS = sorted(
    (file.parent.name for file in Path(inference.__path__[0]).glob("*/urls.py")),
    key=lambda name: (name != "verdicts", name),
)

urlpatterns = [*(path("", include(f"inference.{name}.urls")) for name in _FOLDERS), path("admin/", admin.site.urls)]

handler400 = "inference.web.error_views.bad_request"
handler404 = "inference.web.error_views.not_found"
handler500 = "inference.web.error_views.server_error"
