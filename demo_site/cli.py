"""The command line: `manage.py` in a checkout, `groundedbert` when installed."""

import os

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "demo_site.settings")
    execute_from_command_line()


if __name__ == "__main__":
    main()
