from inference.web.api.bodies import check_upload, media_type  # noqa: F401

MAX_BATCH, MAX_EXPLAINED = 256, 16
