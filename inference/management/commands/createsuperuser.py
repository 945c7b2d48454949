from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from inference import registry


class Command(createsuperuser.Command):
    """Django's command, made to work on a new home."""

    def execute(self, *args: Any, **options: Any) -> Any:
        registry.set_up()
        return super().execute(*args, **options)
