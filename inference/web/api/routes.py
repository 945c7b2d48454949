from inference.web.api.views import api_route  # noqa: F401
