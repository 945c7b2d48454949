"""Tiny models of each family, with real tokenizers."""

import re
import string

import torch
from PIL import Image
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    BertTokenizer,
    BitImageProcessor,
    DebertaV2Tokenizer,
    DetrConfig,
    DetrForObjectDetection,
    DetrImageProcessor,
    Dinov2Config,
    Dinov2Model,
    DistilBertTokenizer,
    ResNetConfig,
    RobertaTokenizer,
)

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import CheckpointConfig, GroundingConfig
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.tasks.builtin import COLA, MNLI

MAX_LENGTH = 96
_TEXTS = [text for task in (COLA, MNLI) for example in probe_set(task) for text in example.texts]
WORDS = sorted({word for text in _TEXTS for word in re.findall(r"[a-z]{2,}", text.lower())})
_CHARACTERS = list(string.ascii_lowercase + string.digits + string.punctuation)

COLOURS = {"dog": "red", "car": "blue", "book": "green", "soup": "yellow", "park": "black", "train": "white"}

_DETR_LAYERS = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
_DEBERTA = {"model_type": "deberta-v2", "relative_attention": True, "type_vocab_size": 0, "pooler_hidden_size": 32}
ARCHITECTURES = {
    "bert": {"model_type": "bert"},
    "roberta": {"model_type": "roberta", "type_vocab_size": 1, "max_position_embeddings": MAX_LENGTH + 2},
    "deberta-v3": _DEBERTA
    | {"pos_att_type": ["p2c", "c2p"], "position_buckets": 16, "share_att_key": True}
    | {"position_biased_input": False, "norm_rel_ebd": "layer_norm"},
    "deberta-v2": _DEBERTA | {"pos_att_type": ["c2p", "p2c"], "max_relative_positions": 20, "conv_kernel_size": 3},
    "distilbert": {"model_type": "distilbert", "hidden_dim": 48},
}


def make_tokenizer(model_type, cased=False):
    if model_type in ("bert", "distilbert"):
        words = [*WORDS, *(map(str.title, WORDS) if cased else ())]
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *_CHARACTERS, *(f"##{c}" for c in _CHARACTERS)]
        tokenizer = BertTokenizer if model_type == "bert" else DistilBertTokenizer
        return tokenizer(vocab={piece: index for index, piece in enumerate(pieces)}, do_lower_case=not cased)
    if model_type == "roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), "<mask>"]
        return RobertaTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}, merges=[])
    special = [(piece, 0.0) for piece in ("[PAD]", "[CLS]", "[SEP]", "[UNK]")]
    characters = [(piece, -9.0) for piece in ("▁", *_CHARACTERS, *string.ascii_uppercase)]
    return DebertaV2Tokenizer(vocab=[*special, *((f"▁{word}", -3.0) for word in WORDS), *characters])


def make_classifier(architecture, labels=3, cased=False, **changes):
    settings = ARCHITECTURES[architecture]
    tokenizer = make_tokenizer(settings["model_type"], cased)
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 48}
    sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": MAX_LENGTH, "initializer_range": 0.2}
    config = AutoConfig.for_model(**sizes | settings | changes, num_labels=labels, pad_token_id=tokenizer.pad_token_id)
    torch.manual_seed(0)
    return AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


def save(folder, *parts, **options):
    for part in parts:
        part.save_pretrained(folder, **options)
    return folder


def memorise(model, tokenizer, task, also=()):
    """Teaches a classifier the probe set, and the (texts, label index) pairs in `also`, in the task's label order."""
    texts, labels = zip(*[(example.texts, example.label) for example in probe_set(task)], *also, strict=True)
    batch = tokenizer(*map(list, zip(*texts, strict=True)), padding=True, truncation=True, max_length=MAX_LENGTH)
    batch = {name: torch.tensor(values) for name, values in batch.items()}
    optimizer = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 3e-3)
    for _ in range(400):
        loss = torch.nn.functional.cross_entropy(model(**batch).logits, torch.tensor(labels))
        if loss < 0.02:
            return model, tokenizer
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    raise AssertionError(f"The tiny model did not learn: its loss is {loss}.")


def as_ours(folder, task):
    """A transformers classifier as a GroundedBERT, with its outputs taken in the task's order."""
    pretrained = load_pretrained(folder)
    model = GroundedBERT(CheckpointConfig().answering(task), pretrained)
    model.head = pretrained.head
    return model.eval()


def grounded_model(encoder_folder, task=MNLI):
    grounding = GroundingConfig(dim=8, hidden_sizes=(16,), image_size=10)
    config = CheckpointConfig(grounding=grounding, normalize_text=not task.is_own).answering(task)
    torch.manual_seed(0)
    return GroundedBERT(config, load_pretrained(encoder_folder)).eval()


def save_photos_and_encoder(folder):
    """A photo of one colour for each of a few words, in Flickr8k's layout. Returns an image encoder's folder."""
    for word, colour in COLOURS.items():
        Image.new("RGB", (40, 30), colour).save(folder / f"{word}.jpg")
    captions = [f"{word}.jpg#{n}\t{start} {word}" for word in COLOURS for n, start in enumerate(["the", "my", "our"])]
    (folder / "Flickr8k.token.txt").write_text("\n".join(captions))
    for split in ("train", "test"):
        (folder / f"Flickr_8k.{split}Images.txt").write_text("\n".join(f"{word}.jpg" for word in COLOURS))
    torch.manual_seed(0)
    vision = Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=56))
    return save(folder / "vision", vision, BitImageProcessor())


def save_detr(folder):
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 8, 16], depths=[1, 1, 1, 1], out_features=["stage4"])
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in _DETR_LAYERS.items()}
    torch.manual_seed(0)
    config = DetrConfig(backbone_config=backbone, d_model=16, num_queries=20, num_labels=3, init_std=0.5, **sizes)
    return save(folder, DetrForObjectDetection(config), DetrImageProcessor())
