"""Installs into a new environment, away from the checkout. The git install takes what is committed."""

import subprocess
import sys

import pytest

from benchmarks import servers
from benchmarks.client import Client, body_of
from groundedbert.paths import ROOT
from groundedbert.tasks.builtin import TASKS


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_both_tasks_and_starts_again_offline(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    pip, command = ["venv/bin/python", "-m", "pip", "--quiet"], str(tmp_path / "venv/bin/groundedbert")
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    # With wheels alone, so that nothing needs a C compiler. The git install has to build our own package.
    wheels_only = ["--only-binary=:all:"] if source == "wheel" else []
    subprocess.run([*pip, "install", "--no-compile", *wheels_only, package], check=True)
    if wheels_only:
        subprocess.run([*pip, "install", "--dry-run", *wheels_only, f"{package}[dev,replicas]"], check=True)
    assert not [
        name for name in ("templates", "static", "weights", "benchmarks") if any(tmp_path.glob(f"venv/lib/*/*/{name}"))
    ]

    environment = {"GROUNDEDBERT_HOME": str(tmp_path / "home"), "PYTHONPATH": ""}
    environment["DJANGO_SETTINGS_MODULE"] = "demo_site.settings"
    for network in ({}, {"HF_HUB_OFFLINE": "1"}):
        with servers.start([command, "serve", "--bind=127.0.0.1:{port}"], environment | network, "/readyz") as server:
            client = Client(server.url)
            for task in TASKS.values():
                answer = client.post(f"/api/v1/predict/{task.name}", body_of(task, task.examples[0]))
                assert answer["label"] == task.label_names[0]
            for path in ("/", "/static/site.css", "/admin/login/", "/static/admin/css/base.css", "/api/docs/"):
                assert client.fetch(path)[1]
    lacking = subprocess.run([command, "finetune"], env=environment, capture_output=True, text=True)
    assert "needs the train extra" in lacking.stderr
