from groundedbert.kinds.kind import Kind, Report, Upload
from groundedbert.kinds.matcher.matcher import Matcher, networks_of

MATCHING = "matching"
"""The task of every matcher."""


def _check(upload: Upload) -> Report:
    from groundedbert.kinds.matcher.check import check  # It imports torch.

    return check(upload)


MATCHER = Kind(
    name="matcher",
    task_of=lambda config: MATCHING if config.scores_photos else None,
    networks=networks_of,
    load=Matcher.load,
    check=_check,
    task=MATCHING,
    needs_default=False,
    takes_photos=True,
)
