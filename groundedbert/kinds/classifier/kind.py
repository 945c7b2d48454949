from groundedbert.kinds.classifier.predictor import Predictor, network_of
from groundedbert.kinds.kind import Kind, Report, Upload


def _check(upload: Upload) -> Report:
    from groundedbert.kinds.classifier.check import check  # It imports torch.

    return check(upload)


CLASSIFIER = Kind(
    name="classifier",
    task_of=lambda config: config.task if config.labels else None,
    networks=lambda folder: [network_of(folder)],
    load=Predictor.load,
    check=_check,
)
