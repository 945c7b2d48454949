"""How an uploaded checkpoint or data file is received."""

from typing import Any

from django.core.exceptions import TooManyFilesSent
from django.core.files.uploadhandler import TemporaryFileUploadHandler


class OneFileOnDisk(TemporaryFileUploadHandler):
    """Refuses a second file, which a form would silently take instead of the first.

    Django's own limit on the number of files cannot do this, because it must admit several photos.
    """

    def new_file(self, *details: Any, **more: Any) -> None:
        if self.file_name is not None:
            raise TooManyFilesSent
        super().new_file(*details, **more)
