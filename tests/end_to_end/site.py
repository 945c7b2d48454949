import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import servers

PASSWORD = "a test's own password"
DISPUTED = "The children walked home."


class Site:
    def __init__(self, environment, port=None):
        self.environment, self.home = environment, Path(environment["GROUNDEDBERT_HOME"])
        self._running, self.port = ExitStack(), port

    def start(self, health_path="/readyz"):
        self.server = self._running.enter_context(
            servers.start(servers.our_command(), self.environment, health_path, port=self.port)
        )
        self.url = self.server.url

    def kill(self):
        """With SIGKILL."""
        self._running.close()

    def connect(self):
        return HTTPConnection(self.url.removeprefix("http://"), timeout=60)

    def call(self, path, body=None, headers=None):
        with closing(self.connect()) as connection:
            content = json.dumps(body) if isinstance(body, dict) else body
            headers = {"Content-Type": "application/json"} | (headers or {})
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    def ask(self, task, **body):
        status, answer = self.call(f"/api/v1/predict/{task}", body)
        assert status == 200, answer
        return answer

    def manage(self, *arguments, **environment):
        command = [sys.executable, "manage.py", *arguments]
        return subprocess.run(command, env=os.environ | self.environment | environment, capture_output=True, text=True)

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "db.sqlite3")) as database:
            return database.execute(sql).fetchall()


def log_in(page, url):
    page.goto(url)
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").first.fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return result
