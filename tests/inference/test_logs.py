import contextvars
import errno
import logging
import warnings

import pytest
from django.db import OperationalError, connection
from django.test import Client

from inference import logs

TEXT = "zebrafish"


def failure(error):
    """`error`, as raised while a ValueError that quotes a visitor is handled."""
    try:
        try:
            int(TEXT)
        except ValueError as cause:
            raise error from cause
    except Exception as raised:
        return raised


def for_a_visitor(work):
    def run():
        logs.begin_visitors_work("file")
        work()

    try:
        contextvars.copy_context().run(run)
    finally:
        logging.captureWarnings(False)


@pytest.mark.parametrize(
    ("logger", "send"),
    [
        ("django.security.DisallowedHost", lambda client: client.get("/", headers={"Host": f"{TEXT}.example"})),
        (
            "django.security.DisallowedHost",
            lambda client: client.post("/api/v1/predict/cola", headers={"Host": f"a {TEXT} swam"}),
        ),
        (
            "axes",
            lambda client: client.post(
                "/admin/login/", {"username": TEXT, "password": "wrong"}, headers={"User-Agent": TEXT}
            ),
        ),
    ],
    ids=["unknown host", "malformed host", "failed login"],
)
def test_a_refused_request_is_logged_without_its_text(db, client, caplog, logger, send):
    send(client)
    assert logger in caplog.text
    assert TEXT not in caplog.text


def test_a_failed_request_is_logged_with_its_cause_and_without_its_path(admin_user, caplog):
    def outage(*_):
        raise OperationalError("connection refused")

    (client := Client(raise_request_exception=False)).force_login(admin_user)
    with connection.execute_wrapper(outage):
        assert client.get(f"/admin/{TEXT}/").status_code == 503
    assert "OperationalError: connection refused" in caplog.text
    assert TEXT not in caplog.text


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (KeyError(TEXT), "KeyError: [omitted"),
        (OSError(errno.ENAMETOOLONG, "File name too long", TEXT), "OSError: File name too long"),
    ],
)
def test_a_traceback_keeps_its_frames_and_types_and_quotes_no_visitor(caplog, error, ending):
    for_a_visitor(
        lambda: logging.getLogger("inference.jobs.lifecycle").error("Job %d failed.", 7, exc_info=failure(error))
    )
    assert all(part in caplog.text for part in ("Job 7 failed.", "int(TEXT)", "ValueError", ending))
    assert TEXT not in caplog.text


def test_a_librarys_messages_and_warnings_quote_no_visitor(caplog):
    for_a_visitor(lambda: logging.getLogger("openpyxl").warning(f"The cell {TEXT} is odd."))
    for_a_visitor(lambda: warnings.warn(f"The sheet {TEXT} is odd.", stacklevel=1))
    logging.getLogger("gunicorn.test").error("Error handling connection: %s", TEXT, exc_info=failure(KeyError(TEXT)))
    assert [record.name for record in caplog.records] == ["openpyxl", "py.warnings", "gunicorn.test"]
    assert TEXT not in caplog.text


def test_work_that_is_for_no_visitor_is_logged_in_full(caplog):
    logging.getLogger("inference.serving.live").error("Cannot load it.", exc_info=failure(KeyError("encoder.weight")))
    assert "KeyError: 'encoder.weight'" in caplog.text
