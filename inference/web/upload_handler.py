"""How an uploaded checkpoint or data file is received."""

from typing import Any

from django.core.exceptions import TooManyFilesSent
from django.core.files.uploadhandler import TemporaryFileUploadHandler


class OneFileOnDisk(TemporaryFileUploadHandler):
    """Django's own limit on files is the one for photos. Of several files here, all but the last would be ignored."""

    def new_file(self, *details: Any, **more: Any) -> None:
        if self.file_name is not None:
            raise TooManyFilesSent
        super().new_file(*details, **more)
