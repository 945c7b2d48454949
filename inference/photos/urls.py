from django.urls import path

from inference.photos.api import Ground
from inference.photos.page import grounding
from inference.web.api.views import api_route

urlpatterns = [path("grounding/", grounding, name="grounding"), api_route("api/v1/ground", Ground)]
