from contextlib import closing

from filelock import FileLock

from groundedbert.engines import graphs
from groundedbert.paths import SHIPPED_WEIGHTS
from tests.end_to_end.site import DISPUTED, Site


def test_a_first_start_reports_its_health_while_it_compiles_and_ends_clearly_if_the_hub_is_out_of_reach(
    tmp_path, monkeypatch
):
    """This server also has to do without uvloop and gunicorn's C parser, which not every installation has."""
    for module in ("uvloop", "gunicorn_h1c"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    environment = {"GROUNDEDBERT_HOME": str(tmp_path / "home"), "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    environment |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "GROUNDEDBERT_ENCODERS": ""}
    site = Site(environment | {"PYTHONPATH": str(tmp_path)})
    monkeypatch.setenv("GROUNDEDBERT_HOME", str(site.home))
    (cache := graphs._cache_of(SHIPPED_WEIGHTS / "cola-small")).mkdir(parents=True)
    try:
        with FileLock(cache / "lock"):  # The server's export waits for this.
            site.start(health_path="/healthz")
            for status, answer in (site.call("/readyz"), site.call("/api/v1/predict/cola", {"sentence": DISPUTED})):
                assert (status, answer["code"]) == (503, "not_ready")
            with closing(site.connect()) as connection:
                connection.request("GET", "/")
                page = connection.getresponse()
                assert (page.status, page.headers["Retry-After"]) == (503, "5")
                assert b"The server is starting" in page.read()
        assert site.server.process.wait(300) == 1
        log = site.server.log.read_text()
    finally:
        site.kill()
    assert "Cannot fetch cross-encoder/nli-deberta-v3-small" in log.splitlines()[-1]
    assert "Traceback" not in log
