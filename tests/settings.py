"""The real settings, in a home of the tests' own."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("GROUNDEDBERT_") and name != "GROUNDEDBERT_ENCODERS"]:
    del os.environ[name]
os.environ.pop("DATABASE_URL", None)
os.environ["GROUNDEDBERT_HOME"] = tempfile.mkdtemp(prefix="groundedbert-tests-")
os.environ["GROUNDEDBERT_DEVICE"] = "cpu"
atexit.register(shutil.rmtree, os.environ["GROUNDEDBERT_HOME"], ignore_errors=True)

from demo_site.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
