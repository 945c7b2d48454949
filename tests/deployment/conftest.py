import pytest

from tests.deployment.services import Postgres


@pytest.fixture(scope="session")
def postgres():
    (server := Postgres()).start()
    yield server
    server.remove()
