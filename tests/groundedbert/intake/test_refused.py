import io
import json
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from groundedbert.errors import CheckpointError
from tests import tiny


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def edit_weights(folder, changes):
    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()} | changes
    save_file({name: weight for name, weight in weights.items() if weight is not None}, folder / "model.safetensors")


def random(*shape):
    return 0.02 * torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"classifier.weight": None, "classifier.bias": None}, "no classification head"),
        ({"bert.pooler.dense.weight": None}, "no pooler"),
        ({"classifier.weight": random(3, 32), "classifier.bias": torch.zeros(3)}, "head is untrained"),
        ({"classifier.weight": random(3, 32), "classifier.bias": random(3)}, "head looks untrained"),
        ({"bert.encoder.layer.2.output.dense.weight": None}, r"missing \(1\), such as encoder.layer.2.output"),
        ({"classifier.weight": random(5, 32), "classifier.bias": random(5)}, "5 classes, but mnli has 3"),
        ({"classifier.bias": torch.tensor([0, torch.nan, 0])}, "holds NaN"),
        ({"bert.encoder.layer.0.output.dense.bias": random(7)}, r"shape \[7\], but the config asks for \[32\]"),
    ],
)
def test_faulty_weights_are_refused(upload, take, changes, reason):
    edit_weights(upload, changes)
    with pytest.raises(CheckpointError, match=reason):
        take(upload)


@pytest.mark.parametrize(
    ("file", "changes", "reason"),
    [
        ("config.json", {"auto_map": {"AutoModel": "mine.Model"}}, "remote code"),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["mine.Tokenizer", None]}}, "remote code"),
        ("config.json", {"model_type": "gpt2"}, "Use a BERT, RoBERTa or DeBERTa"),
        ("config.json", {"format_version": 99}, "format version 99.*Upgrade"),
        ("config.json", {"num_hidden_layers": 10**9}, "num_hidden_layers"),
        ("config.json", {"hidden_size": 2**20}, "the config asks for"),
        ("tokenizer_config.json", {"vocab_file": __file__}, "points at a file outside"),
    ],
)
def test_faulty_settings_are_refused(upload, take, edit_json, file, changes, reason):
    edit_json(upload / file, **changes)
    with pytest.raises(CheckpointError, match=reason):
        take(upload)


@pytest.mark.parametrize("kind", ["ours", "adapter", "shards"])
def test_a_config_that_points_at_the_servers_files_is_refused(upload, take, tmp_path, kind):
    (folder := tmp_path / "pointer").mkdir()
    if kind == "ours":
        config = {"format_version": 1, "encoder": {"id": str(upload), "revision": "0" * 40}}
        (folder / "config.json").write_text(json.dumps(config))
    elif kind == "adapter":
        (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(upload)}))
    else:
        shutil.copy(upload / "config.json", folder)
        index = {"weight_map": {"a": "../upload/model.safetensors"}}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(CheckpointError, match=r"not a path on the server|outside its folder"):
        take(folder)


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("model.safetensors", "weights are missing"),
        ("tokenizer*", "tokenizer is missing"),
        ("config.json", "no config"),
    ],
)
def test_a_missing_file_is_named(upload, take, pattern, reason):
    for file in upload.glob(pattern):
        file.unlink()
    with pytest.raises(CheckpointError, match=reason):
        take(upload)


def test_a_tokenizer_that_does_not_fit_the_embeddings_is_refused(upload, take):
    tiny.make_tokenizer("bert", cased=True).save_pretrained(upload)
    with pytest.raises(CheckpointError, match="tokenizer does not fit"):
        take(upload)


def test_a_model_for_another_task_is_refused(upload, take):
    with pytest.raises(CheckpointError, match="3 classes, but cola has 2"):
        take(upload, "cola")


@pytest.mark.parametrize("form", ["weights", "zip", "gztar"])
def test_a_truncated_file_is_refused(upload, take, form):
    file = upload / "model.safetensors" if form == "weights" else Path(shutil.make_archive(upload, form, upload))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(CheckpointError, match="truncated or damaged"):
        take(upload if form == "weights" else file)


def test_a_flipped_bit_in_a_tar_is_refused(upload, take):
    archive = Path(shutil.make_archive(upload, "gztar", upload))
    content = bytearray(archive.read_bytes())
    content[len(content) // 2] ^= 1
    archive.write_bytes(content)
    with pytest.raises(CheckpointError, match="truncated or damaged"):
        take(archive)


@pytest.mark.parametrize("place", ["alone", "old format", "as weights", "in a folder"])
def test_a_whole_model_pickle_is_refused_and_never_run(upload, take, tmp_path, place):
    (upload / "model.safetensors").unlink()
    file = upload / ("pytorch_model.bin" if place == "as weights" else "model.pt")
    torch.save(Trap(tmp_path / "sprung"), file, _use_new_zipfile_serialization=place != "old format")
    if place == "in a folder":
        (upload / "config.json").unlink()
    with pytest.raises(CheckpointError, match="is a pickle"):
        take(file if place in ("alone", "old format") else upload)
    assert not (tmp_path / "sprung").exists()


def write_tar(path, name, link=None, kind=tarfile.SYMTYPE):
    with tarfile.open(path, "w:gz") as archive:
        member = tarfile.TarInfo(name)
        if link:
            member.type, member.linkname = kind, link
        archive.addfile(member, io.BytesIO())


def write_zip(path, name, link=None):
    with zipfile.ZipFile(path, "w") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
        archive.writestr(member, link or "")


@pytest.mark.parametrize("write", [write_tar, write_zip])
@pytest.mark.parametrize(
    ("name", "link"),
    [("../escaped", None), ("{tmp}/escaped", None), ("a\\..\\..\\escaped", None), ("a/b", "../../x"), ("b", "{tmp}")],
)
def test_a_path_or_link_that_leaves_the_folder_is_refused(take, tmp_path, write, name, link):
    write(tmp_path / "archive", name.format(tmp=tmp_path), link and link.format(tmp=tmp_path))
    with pytest.raises(CheckpointError, match="leaves the archive"):
        take(tmp_path / "archive")
    assert not (tmp_path / "escaped").exists()


def test_a_hard_link_that_leaves_the_folder_is_refused(take, tmp_path):
    write_tar(tmp_path / "archive", "config.json", "../x", tarfile.LNKTYPE)
    with pytest.raises(CheckpointError, match="leaves the archive"):
        take(tmp_path / "archive")


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_an_archive_that_unpacks_past_the_limit_is_refused_before_it_does(upload, take, tmp_path, form):
    (upload / "zeros").write_bytes(bytes(2**23))
    with pytest.raises(CheckpointError, match="past the limit"):
        take(Path(shutil.make_archive(upload, form, upload)), limit=2**22)
    assert not (tmp_path / "scratch0/zeros").exists()


def test_two_models_in_one_upload_are_refused(upload, take, tmp_path):
    for name in "ab":
        shutil.copytree(upload, tmp_path / "both" / name)
    with pytest.raises(CheckpointError, match="several models, in a and b"):
        take(tmp_path / "both")
