"""The model card, which is written from the config so that the two cannot disagree."""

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
        rows |= {"Labels": ", ".join(config.labels), "Temperature": f"{config.temperature:.3f}"}
    title = f"GroundedBERT: {config.require_task().question}" if config.task else "GroundedBERT, not fine-tuned"
    return "\n".join([f"# {title}\n", "| | |", "|---|---|", *(f"| {key} | {value} |" for key, value in rows.items())])


def _training(config: CheckpointConfig) -> str:
    stages = [f"{stage.data}\n\n```sh\n{stage.command}\n```" for stage in config.training]
    return "\n\n".join(["## Training, data and terms", *stages]) if stages else ""


def _scores(config: CheckpointConfig) -> str:
    rows = [
        f"| {data} | {', '.join(f'{metric} {value:g}' for metric, value in scores.items())} |"
        for data, scores in config.scores.items()
    ]
    return "\n".join(["## Measured scores\n", "| Data | One run |", "|---|---|", *rows]) if rows else ""
