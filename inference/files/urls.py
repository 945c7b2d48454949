from django.urls import path

from inference.files import views

urlpatterns = [
    path("files/", views.upload, name="files"),
    path("files/<uuid:job_id>/", views.status, name="file"),
    path("files/<uuid:job_id>/download/", views.download, name="download"),
]
