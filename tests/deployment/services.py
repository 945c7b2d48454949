"""PostgreSQL, nginx and a mock S3, each on loopback and in a folder of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.servers import free_port
from groundedbert.paths import ROOT
from tests.end_to_end.site import wait_for


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            wait_for(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None
            yield process
        finally:
            process.terminate()


class Postgres:
    def __init__(self):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._folder, self._port = tempfile.mkdtemp(), free_port()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        environment = {"PGDATA": self._folder, "PGHOST": "127.0.0.1", "PGPORT": str(self._port), "PGUSER": "test"}
        command = [self._programs / program, *arguments]
        subprocess.run(command, env=environment, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "--log=/dev/null", f"--options=-h 127.0.0.1 -k {self._folder}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, name):
        self._run("createdb", name)
        return f"postgres://test@127.0.0.1:{self._port}/{name}"

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)


@contextmanager
def nginx(folder, replica_ports):
    """The shipped configuration, with only its addresses and files changed. Gives its port and its log."""
    port, log = free_port(), folder / "nginx.log"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", *subject, *files], check=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    user = "user root;\n" if os.geteuid() == 0 else ""  # Its workers must be able to enter pytest's folder.
    changes = {f"replica{number}:8000": f"127.0.0.1:{port}" for number, port in enumerate(replica_ports, 1)} | {
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/groundedbert/tls": str(folder),
        "pid /run": f"{user}pid {folder}",
        "http {": "http {" + "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds),
    }
    config = (ROOT / "deploy/nginx.conf").read_text()
    for old, new in changes.items():
        assert old in config
        config = config.replace(old, new)
    (folder / "nginx.conf").write_text(config)
    command = [shutil.which("nginx") or "/usr/sbin/nginx", "-c", folder / "nginx.conf", "-g", "daemon off;"]
    with log.open("ab") as output, running(command, port, stdout=output, stderr=output):
        yield port, log


@contextmanager
def bucket():
    """Gives the environment that uses it, and a function that lists its keys."""
    import boto3

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with running(command, port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        access = {"endpoint_url": f"http://127.0.0.1:{port}", "aws_access_key_id": "x", "aws_secret_access_key": "x"}
        files = boto3.resource("s3", region_name="us-east-1", **access).create_bucket(Bucket="models").objects
        environment = {"AWS_" + name.upper().removeprefix("AWS_"): value for name, value in access.items()}
        environment |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        environment |= {"GROUNDEDBERT_STORAGE": "s3://models/site", "GROUNDEDBERT_SECRET_KEY": "a test's own " * 5}
        yield environment, lambda: [file.key for file in files.all()]
