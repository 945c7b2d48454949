"""The command line: `manage.py` in a checkout, `groundedbert` when installed."""

import io
import os
import re
import sys
from importlib.metadata import requires

from django.conf import settings
from django.core.management import execute_from_command_line

from demo_site.environment import SettingError
from groundedbert.paths import ROOT, home
from inference.storage import faults

_EXTRAS = "train|benchmark|replicas|onnx"


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "demo_site.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Scored files are printed, and must not depend on the locale.
    sys.path.append(str(ROOT))  # This finds `benchmarks`, which a wheel does not install at the top level.
    try:
        _refuse_backup_of_missing_home()
        execute_from_command_line()
    except SettingError as error:
        sys.exit(str(error))
    except Exception as error:
        if extra := _missing_extra(error):
            sys.exit(f"This needs the {extra} extra. Install the package again with it: pip install '.[{extra}]'")
        if settings.configured and (explanation := faults.explain(error)):  # From one of Django's commands.
            sys.exit(explanation)
        raise


def _refuse_backup_of_missing_home() -> None:
    """This comes before Django reads its settings, which would create the home."""
    arguments = sys.argv[1:]
    is_backup = arguments[:1] == ["backup"] and not {"-h", "--help"} & set(arguments)
    if is_backup and not os.environ.get("DATABASE_URL") and not os.path.lexists(home()):
        raise SettingError(f"There is no site to back up: {home()} does not exist. Set GROUNDEDBERT_HOME to its home.")


def _missing_extra(error: BaseException | None) -> str | None:
    """The package's extra that would provide a missing module. Django may have wrapped the failure in its own error."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__context__
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return None
    package = error.name.partition(".")[0].removesuffix("2")  # Django tries psycopg2 after psycopg.
    provider = re.compile(rf"(?:django-)?{re.escape(package)}\b.*extra == .({_EXTRAS})\b")
    return next((match[1] for line in requires("groundedbert") or () if (match := provider.match(line))), None)


if __name__ == "__main__":
    main()
