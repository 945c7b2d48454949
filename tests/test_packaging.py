import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from groundedbert.paths import ROOT, shipped_checkpoints


def run(*arguments, folder, **environment):
    settings = {"GROUNDEDBERT_HOME": str(folder / "home"), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | settings | environment, cwd=folder, capture_output=True, text=True)


def test_the_wheel_has_three_top_level_names_and_finds_its_own_files(tmp_path):
    with zipfile.ZipFile(next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "groundedbert",
        "inference",
        "demo_site",
    }
    script = """
import benchmarks
from django.contrib.staticfiles.finders import find
from django.template.loader import get_template
from groundedbert.paths import shipped_checkpoints
print(benchmarks.__file__, find("site.css"), get_template("pages/home.html").origin, *shipped_checkpoints().values())
"""
    result = run("-m", "demo_site.cli", "shell", "-v0", "-c", script, folder=site)
    found = result.stdout.split()
    assert len(found) == 3 + len(shipped_checkpoints()), result.stderr
    assert all(path.startswith(str(site)) for path in found[1:])


def test_the_production_settings_pass_djangos_deployment_checks(tmp_path):
    arguments = "-m", "demo_site.cli", "check", "--deploy", "--fail-level=WARNING"
    result = run(*arguments, folder=tmp_path, GROUNDEDBERT_HTTPS="true", GROUNDEDBERT_ALLOWED_HOSTS="example.org")
    assert result.stdout.strip() == "System check identified no issues (0 silenced).", result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [("GROUNDEDBERT_RATE_LIMIT", "fast"), ("GROUNDEDBERT_STORAGE", "ftp://x"), ("DATABASE_URL", "mysql://x/y")],
)
def test_a_wrong_setting_is_named_in_one_line(tmp_path, name, value):
    (message,) = run("-m", "demo_site.cli", "serve", folder=tmp_path, **{name: value}).stderr.splitlines()
    assert message.startswith(name)


def test_a_command_whose_extra_is_missing_names_it(tmp_path):
    script = "import sys; sys.modules['accelerate'] = None; from demo_site.cli import main; main()"
    assert "needs the train extra" in run("-c", script, "finetune", folder=tmp_path).stderr


def test_serving_imports_no_training_code(tmp_path):
    script = """
import sys, demo_site.wsgi, demo_site.urls, inference.server.app, inference.jobs.worker
assert "torch" not in sys.modules
import groundedbert.kinds.matcher.matcher, groundedbert.modeling.vision.detectors, groundedbert.engines.export
import groundedbert.intake.check, groundedbert.kinds.classifier.check
print(*{name.split(".")[1] for name in sys.modules if name.startswith("groundedbert.")})
"""
    result = run("-c", script, folder=tmp_path)
    assert "modeling" in result.stdout.split(), result.stderr
    assert not {"training", "experiments", "features"} & set(result.stdout.split())
