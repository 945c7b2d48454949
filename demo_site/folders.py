"""Creating the folders that hold a site's state, and the secrets that are kept in them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from demo_site.environment import SettingError, env
from inference.storage.folders import problem_with


@contextmanager
def writing_in(folder: Path, variable: str) -> Iterator[None]:
    """Creates `folder` if it is missing. If it cannot be written in, the error names the `variable` that chooses it."""

    def refusal(problem: str) -> SettingError:
        remedy = f"must name a folder that this user can write in, but {folder} {problem}."
        return SettingError(f"{env.prefix}{variable} {remedy}")

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if problem := problem_with(folder):
            raise refusal(problem)
        yield
    except FileExistsError as error:
        raise refusal("is a file") from error
    except OSError as error:
        raise refusal(f"cannot be written in ({error})") from error


def generated(file: Path) -> str:
    """A random value that is generated once and kept in `file`."""
    with FileLock(file.with_suffix(".lock")):
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            file.write_text(secrets.token_urlsafe(50))
        return file.read_text().strip()
