"""A site's lasting data as one zip file, which any database and any storage can take back."""

import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.files import File
from django.core.management import call_command
from django.core.serializers.base import DeserializationError
from django.db import connection

from groundedbert.errors import DataError
from inference import registry
from inference.models import Change, Checkpoint, EvaluationSet
from inference.storage import checkpoint_files, shared_files
from inference.storage.folders import problem_with

_RECORDS = "records.json"
# Sessions, jobs and visitors' files are short-lived, and a backup must not keep them longer.
_MODELS = ["auth.Group", "auth.User", "authtoken.Token", "admin.LogEntry"]
_MODELS += [f"inference.{name}" for name in ("Checkpoint", "Change", "EvaluationSet", "Evaluation")]


def back_up(target: Path) -> None:
    """The server may be running. The file has password hashes and tokens, so only its owner can read it."""
    if Checkpoint._meta.db_table not in connection.introspection.table_names():
        raise DataError(
            f"There is no site to back up: the database {connection.settings_dict['NAME']} is empty. "
            "Set GROUNDEDBERT_HOME and DATABASE_URL as they are set for the server."
        )
    registry.set_up()  # The site may have last run under an earlier release.
    if os.path.lexists(target):
        raise DataError(f"{target} already exists. Choose another name.")
    if problem := problem_with(target.parent):
        raise DataError(f"Nothing was saved, because the folder {target.parent} {problem}.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        records, partial = Path(scratch, _RECORDS), Path(scratch, "backup.zip")
        with registry.changing(), records.open("w", encoding="utf-8") as output:
            call_command("dumpdata", *_MODELS, natural_foreign=True, stdout=output)
            uploaded = list(Checkpoint.objects.exclude(stored_as=""))
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w") as archive:
            archive.write(records, _RECORDS, zipfile.ZIP_DEFLATED)
            for checkpoint in uploaded:
                _add_files(archive, checkpoint)
        partial.rename(target)


def _add_files(archive: zipfile.ZipFile, checkpoint: Checkpoint) -> None:
    keys = shared_files.list_files(checkpoint_files.key_of(checkpoint.folder))
    try:
        for key in keys:
            with shared_files.open_file(key) as source, archive.open(key, "w", force_zip64=True) as copy:
                shutil.copyfileobj(source, copy)
    except FileNotFoundError:
        keys = []
    if not keys or not Checkpoint.objects.filter(pk=checkpoint.pk).exists():
        raise DataError(f"The files of {checkpoint} are missing from the storage, or it has just been deleted.")


def restore(source: Path) -> None:
    """Only into a new site, so that nothing is overwritten. The records come last, and all at once."""
    lasting = (User, Group, Change, EvaluationSet)
    if any(model._default_manager.exists() for model in lasting) or Checkpoint.objects.exclude(stored_as="").exists():
        raise DataError("This site already has users or checkpoints. Restore into a new home or database.")
    if os.path.lexists(source) and not os.access(source, os.R_OK):
        raise DataError(f"This user may not read {source}.")
    try:
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as scratch:
            records = archive.extract(_RECORDS, scratch)
            for key in archive.namelist():
                if key.startswith("checkpoints/") and not key.endswith("/"):
                    with Path(archive.extract(key, scratch)).open("rb") as file:
                        shared_files.put(key, File(file))
                    Path(file.name).unlink()
            with registry.changing():
                Checkpoint.objects.all().delete()
                call_command("loaddata", records, verbosity=0)
    except (FileNotFoundError, IsADirectoryError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{source} is not a whole backup: {error}") from error
    except DeserializationError as error:
        raise DataError(f"{source} is from a newer release, or damaged: {error.__cause__ or error}") from error
    registry.set_up()
