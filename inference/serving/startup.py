"""Gets the models ready in a thread of the web process, so that the server answers health checks meanwhile."""

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future

from inference.serving.live import live_models

_WAIT_SECONDS = 30


class Startup:
    def __init__(self) -> None:
        self._is_preparing = False
        self._loaded: Future[None] | None = None

    def begin(self, prepare: Callable[[], bool] | None) -> None:
        """`prepare` fetches and compiles the models, and returns whether the server can go on to load them."""
        self._is_preparing, self._loaded = prepare is not None, Future()
        threading.Thread(target=self._run, args=[prepare, self._loaded], name="startup", daemon=True).start()

    async def wait_for_models(self) -> bool:
        """Whether start-up is over. Loading takes seconds, so a request waits for it. Preparing can take minutes."""
        if self._loaded is None or self._loaded.done():
            return True
        if not self._is_preparing:
            await asyncio.wait([asyncio.wrap_future(self._loaded)], timeout=_WAIT_SECONDS)
        return self._loaded.done()

    def _run(self, prepare: Callable[[], bool] | None, loaded: Future[None]) -> None:
        if prepare and not prepare():
            return
        self._is_preparing = False
        live_models.start()
        live_models.first_load.wait()
        loaded.set_result(None)
        gc.freeze()  # What is loaded so far need not be walked again by every full collection.


startup = Startup()
