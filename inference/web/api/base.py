from inference.web.api.views import ModelView  # noqa: F401
