"""The command line: `manage.py` in a checkout, `groundedbert` when installed."""

import io
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "demo_site.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Scored files go here, and must not depend on the locale.
    execute_from_command_line()


if __name__ == "__main__":
    main()
