"""Reading settings from the environment, with an error that names a variable that is wrong."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import environ

from groundedbert.errors import GroundedBERTError
from groundedbert.text.lists import split_commas

T = TypeVar("T")

env = environ.Env()
env.prefix = "GROUNDEDBERT_"


class SettingError(GroundedBERTError):
    pass


def names(variable: str) -> list[str]:
    return list(split_commas(os.environ.get(env.prefix + variable, "")))


def parsed(variable: str, parse: Callable[[str], T], default: T) -> T:
    text = os.environ.get(env.prefix + variable, "").strip()
    try:
        return parse(text) if text else default
    except ValueError as error:
        raise SettingError(f"{env.prefix}{variable} is not valid: {error}.") from error


def database(home: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "db.sqlite3"}
    if url := os.environ.get("DATABASE_URL"):
        config = dict(env.db_url_config(url))
    options: dict[str, Any]
    if config.get("ENGINE") == "django.db.backends.postgresql":
        # A database that does not answer must not hold a thread for minutes.
        options = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
    elif config.get("ENGINE") == "django.db.backends.sqlite3":
        # Several processes share the file: readers must not block, and writers must queue instead of failing.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON"
        options = {"init_command": pragmas, "transaction_mode": "IMMEDIATE", "timeout": 20}
    else:
        raise SettingError(
            "DATABASE_URL must start with postgres:// or sqlite://. Unset it to use the home's database."
        )
    return config | {"OPTIONS": options | config.get("OPTIONS", {})}


def storage_folder(storage: str, home: Path) -> Path | None:
    """The folder that the STORAGE setting names, or None if it names an S3 bucket."""
    if storage.startswith("s3://"):
        return None
    if "://" in storage:
        raise SettingError(f"{env.prefix}STORAGE must be a folder, or s3://BUCKET/PREFIX.")
    return Path(storage or home).expanduser().resolve()


def storage_backend(storage: str, folder: Path | None) -> dict[str, Any]:
    if folder:
        options = {"location": folder, "allow_overwrite": True}
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": options}
    # boto3 finds the credentials, the region and any other endpoint in its own AWS_ variables.
    url = urlsplit(storage)
    bucket = {"bucket_name": url.netloc, "location": url.path.strip("/"), "max_memory_size": 2**24}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": bucket}
