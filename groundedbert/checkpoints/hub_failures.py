"""Why a model could not be fetched from the Hugging Face hub, in words that say what to do about it."""

from huggingface_hub import errors
from huggingface_hub.utils import httpx

from groundedbert.errors import CheckpointError

UNKNOWN_COMMIT = "0" * 40
"""Recorded for a model that was read from GROUNDEDBERT_ENCODERS, whose folders do not say which commit they hold."""


def cannot_fetch(name: str, revision: str, error: BaseException) -> CheckpointError:
    return CheckpointError(f"Cannot fetch {name} from the Hugging Face hub. {_reason(name, revision, error)}")


def _reason(name: str, revision: str, error: BaseException) -> str:
    offline = f"To work offline, put the model's files in FOLDER/{name} and set GROUNDEDBERT_ENCODERS=FOLDER."
    token = "set HF_TOKEN on the server to the token of an account that has access"
    match error:
        case errors.LocalEntryNotFoundError(__cause__=BaseException() as cause):  # It wraps the real failure.
            return _reason(name, revision, cause)
        case CheckpointError():
            return str(error)
        case _ if revision == UNKNOWN_COMMIT:
            return f"It was first read from a folder, so its commit is not known. {offline}"
        case errors.GatedRepoError():
            return f"It is gated. Ask for access on its page, and {token}."
        case errors.RepositoryNotFoundError():
            return f"It does not exist, or is private. Check the name, or {token}."
        case errors.RevisionNotFoundError():
            return f"It has no revision {revision!r}. Name one of its branches, tags or commits after the @."
        case errors.HfHubHTTPError(response=response):
            said = f" ({' '.join(error.server_message.split())[:200]})" if error.server_message else ""
            is_passing = response.status_code == 429 or response.status_code >= 500
            advice = "Try again later." if is_passing else f"Check the name and revision. If it is private, {token}."
            return f"The hub answered {response.status_code} {response.reason_phrase}{said}. {advice}"
        case errors.OfflineModeIsEnabled():
            return f"HF_HUB_OFFLINE is set, and the cache does not hold all of it. {offline}"
        case httpx.TimeoutException():
            return f"The hub did not answer in time. Check the connection, and try again. {offline}"
        case httpx.TransportError():
            return f"The connection failed ({error}). Check it, and try again. {offline}"
    words = " ".join(str(error).split()).rstrip(".")
    return f"{words or type(error).__name__}. {offline}"
