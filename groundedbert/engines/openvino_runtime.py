"""OpenVINO with its telemetry off. Import it from here, never directly."""

import sys

# `import openvino` reports to an analytics service. With this package out of reach, it falls back to a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

__all__ = ["ov"]
