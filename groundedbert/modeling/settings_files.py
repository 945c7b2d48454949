"""Reading a transformers folder's config and tokenizer, without following anything that they point at."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, PretrainedConfig, PreTrainedTokenizerBase

from groundedbert.checkpoints.config import CONFIG_FILE, read_json_object
from groundedbert.errors import CheckpointError
from groundedbert.modeling.families import family_of

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spm.model")
_TOKENIZER_FILES = (*_VOCABULARIES, "merges.txt", "added_tokens.json", "special_tokens_map.json")
_TOKENIZER_SETTINGS = {
    *("tokenizer_class", "model_max_length", "added_tokens_decoder", "add_prefix_space", "split_by_punct"),
    *("do_lower_case", "strip_accents", "tokenize_chinese_chars"),
    *(f"{name}_token" for name in ("bos", "eos", "cls", "sep", "pad", "unk", "mask")),
}
_LARGEST_SIZES = {"num_hidden_layers": 256, "n_layers": 256, "max_position_embeddings": 8192}
# A model may have more embeddings than its tokenizer has tokens, because the table is padded to a round size.
_SPARE_EMBEDDINGS = 1024


def load_config(folder: Path) -> PretrainedConfig:
    raw = _read_settings(folder / CONFIG_FILE)
    family = family_of(raw)
    if raw.get("quantization_config"):
        raise CheckpointError("The model is quantised. Save it in floating point.")
    for key, most in _LARGEST_SIZES.items():
        if not (isinstance(raw.get(key, 1), int) and 1 <= raw.get(key, 1) <= most):
            raise CheckpointError(f"{key} in {CONFIG_FILE} must be from 1 to {most}.")
    # An "implementation" setting could name code on the hub. The head's size is read from its weights instead.
    dropped = ("_", "transformers_", "num_labels", "id2label", "label2id", "problem_type", "dtype", "torch_dtype")
    kept = {key: value for key, value in raw.items() if not key.startswith(dropped) and "implementation" not in key}
    config = AutoConfig.for_model(**kept)
    config.update(dict(family.bert_settings(config)))
    return config


def load_label_names(folder: Path) -> tuple[str, ...]:
    """The labels' names in the order of the head's outputs, if the folder gives any."""
    names = read_json_object(folder / CONFIG_FILE).get("id2label") if (folder / CONFIG_FILE).is_file() else None
    if not isinstance(names, dict):
        return ()
    return tuple(str(names.get(str(index), f"LABEL_{index}")) for index in range(len(names)))


def has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _VOCABULARIES)


def load_tokenizer(folder: Path, config: PretrainedConfig) -> PreTrainedTokenizerBase:
    settings_file = folder / "tokenizer_config.json"
    settings = _read_settings(settings_file) if settings_file.is_file() else {}
    if not has_tokenizer(folder):
        raise CheckpointError("The tokenizer is missing. Add it with tokenizer.save_pretrained().")
    settings = {key: value for key, value in settings.items() if key in _TOKENIZER_SETTINGS}
    tokenizer = _load_copy(folder, config, settings)
    vocabulary = tokenizer.get_vocab()
    is_cased = 20 * sum(piece.istitle() for piece in vocabulary) > len(vocabulary)
    if is_cased and getattr(tokenizer, "do_lower_case", False):  # BERT's tokenizer lower-cases unless told not to.
        tokenizer = _load_copy(folder, config, settings | {"do_lower_case": False})
    size = max(vocabulary.values()) + 1
    if not config.vocab_size - _SPARE_EMBEDDINGS <= size <= config.vocab_size:
        raise CheckpointError(
            f"The tokenizer does not fit the model: it has {size:,} tokens for {config.vocab_size:,} embeddings. "
            "Include the tokenizer that the model was trained with."
        )
    return tokenizer


def _load_copy(folder: Path, config: PretrainedConfig, settings: dict[str, Any]) -> PreTrainedTokenizerBase:
    """Loads the tokenizer from a copy of its files, so that transformers sees only the settings that we allow."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in _TOKENIZER_FILES:
            if (folder / name).is_file():
                shutil.copyfile(folder / name, Path(scratch) / name)
        special_tokens = Path(scratch) / "special_tokens_map.json"
        if special_tokens.is_file():  # transformers takes each of its keys for a setting too.
            tokens = _read_settings(special_tokens)
            special_tokens.write_text(json.dumps({key: tokens[key] for key in tokens.keys() & _TOKENIZER_SETTINGS}))
        (Path(scratch) / "tokenizer_config.json").write_text(json.dumps(settings))
        return AutoTokenizer.from_pretrained(scratch, config=config, trust_remote_code=False)


def _read_settings(file: Path) -> dict[str, Any]:
    settings = read_json_object(file)
    if settings.get("auto_map") or settings.get("custom_pipelines"):
        raise CheckpointError(
            f"{file.name} asks for remote code, which is never run. Save the model with transformers' own classes."
        )
    for key, value in settings.items():
        # Older releases of transformers left their author's paths here. Those lead nowhere, and are ignored.
        names_file = key.endswith(("_file", "_weights")) or key in ("vocab", "merges")
        if names_file and isinstance(value, str) and Path(value).name != value and (file.parent / value).exists():
            raise CheckpointError(f"{key} in {file.name} points at a file outside the checkpoint. Remove that entry.")
    return settings
