"""Two replicas that share only PostgreSQL and an S3 bucket, and begin from a backup of a site that had neither."""

import pytest

from benchmarks.client import Client
from groundedbert.paths import ROOT
from groundedbert.tasks.builtin import COLA
from tests.deployment.services import bucket
from tests.end_to_end.site import DISPUTED, Site, wait_for

SHELL = "from inference import registry; "


@pytest.fixture
def replicas(postgres, tmp_path):
    with bucket() as (shared, list_keys):
        shared |= {"DATABASE_URL": postgres.new_database("bucket"), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
        sites = [Site(shared | {"GROUNDEDBERT_HOME": str(tmp_path / name)}) for name in ("one", "two")]
        yield *sites, list_keys
        for site in sites:
            site.kill()


def test_checkpoints_files_and_backups_pass_through_a_bucket(replicas, trained_folder, tmp_path):
    one, two, list_keys = replicas

    def manage(site, *arguments):
        assert (result := site.manage(*arguments)).returncode == 0, result.stderr

    manage(one, "restore", ROOT / "tests/released/backup-0.2.0.zip")
    manage(one, "add_checkpoint", trained_folder("mnli"), "--task=mnli", "--name=tiny", "--default")
    manage(one, "disable", "mnli-small")
    two.start()
    assert two.call("/readyz")[1]["models"] == {"cola": "kept", "mnli": "tiny"}

    manage(one, "add_checkpoint", trained_folder("cola"), "--task=cola", "--name=new", "--default")
    wait_for(lambda: two.ask("cola", sentence=DISPUTED)["model"] == "new", seconds=5)

    (file := tmp_path / "rows.txt").write_text("The zebrafish swam.")
    page = (client := Client(two.url)).upload(COLA, file)
    wait_for(lambda: "data-refresh" not in client.fetch(page)[1])
    assert "The zebrafish swam.," in client.fetch(f"{page}download/")[1]
    assert not [key for key in list_keys() if "/uploads/" in key]
    assert not list(two.home.glob("scratch/*"))

    manage(one, "backup", tmp_path / "backup.zip")
    before = len(list(two.home.glob("copies/*")))
    manage(one, "shell", "-c", f"{SHELL}registry.remove('kept', 'test')")
    assert len({key.split("/")[2] for key in list_keys() if "/checkpoints/" in key}) == 2
    wait_for(lambda: len(list(two.home.glob("copies/*"))) == before - 1)

    alone = Site({"GROUNDEDBERT_HOME": str(tmp_path / "alone"), "DJANGO_SETTINGS_MODULE": "demo_site.settings"})
    manage(alone, "restore", tmp_path / "backup.zip")
    manage(alone, "enable", "kept", "--default")
