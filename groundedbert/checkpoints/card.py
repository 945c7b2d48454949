"""The model card, which is written from the config so that the two cannot disagree."""

import re
from pathlib import Path

from groundedbert.checkpoints.config import CARD_FILE, CheckpointConfig


def describe(folder: Path, config: CheckpointConfig) -> None:
    """Writes a checkpoint's config and its card."""
    config.write(folder)
    sections = [_summary(config), _training(config), _scores(config)]
    (folder / CARD_FILE).write_text("\n\n".join(filter(None, sections)) + "\n", encoding="utf-8")


def _summary(config: CheckpointConfig) -> str:
    encoder, grounding = config.encoder, config.grounding
    rows = {
        "Encoder": f"`{encoder.id}` at `{encoder.revision}`" if encoder else "in this folder",
        "Adapter": "LoRA" if config.adapter else "none",
        "Visual embedding": "none: not grounded",
    }
    if grounding:
        rows["Visual embedding"] = f"d = {grounding.dim}, by the {grounding.traits.title} method"
    if grounding and grounding.image_encoder:
        rows["Image encoder"] = f"`{grounding.image_encoder_name}` (not needed for predictions)"
    if config.labels:
        rows |= {"Labels": ", ".join(map(_as_text, config.labels)), "Temperature": f"{config.temperature:.3f}"}
    title = f"GroundedBERT: {config.require_task().question}" if config.task else "GroundedBERT, not fine-tuned"
    lines = [f"| {key} | {value} |" for key, value in rows.items()]
    return "\n".join([f"# {_as_text(title)}\n", "| | |", "|---|---|", *lines])


def _training(config: CheckpointConfig) -> str:
    stages = [f"{stage.data}\n\n{_as_code(stage.command)}" for stage in config.training]
    return "\n\n".join(["## Training, data and terms", *stages]) if stages else ""


def _scores(config: CheckpointConfig) -> str:
    rows = [
        f"| {_as_text(data)} | {', '.join(f'{metric} {value:g}' for metric, value in scores.items())} |"
        for data, scores in config.scores.items()
    ]
    return "\n".join(["## Measured scores\n", "| Data | One run |", "|---|---|", *rows]) if rows else ""


def _as_text(text: str) -> str:
    """A user's words on one line, with a backslash before each character that could start Markdown, HTML or a link."""
    return re.sub(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def _as_code(command: str) -> str:
    """The fence is longer than any run of backticks in the command, which may quote labels and column names."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return f"{fence}sh\n{command}\n{fence}"
