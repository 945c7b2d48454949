from inference.web.errors import HttpError as ApiError  # noqa: F401
