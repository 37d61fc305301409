import json
import os
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tnframe import ModelFileError, load, storage
from tnframe.storage import file


@pytest.fixture
def path(tmp_path):
    storage.write({"weights": np.arange(100.0), "scale": 1.5}, tmp_path / "model.tnf")
    return tmp_path / "model.tnf"


def rewrite_header(path, **changes):
    with safe_open(path, "numpy") as opened:
        header = opened.metadata()
    save_file({name: a.copy() for name, a in load_file(path).items()}, path, header | changes)


@pytest.mark.parametrize("length", [0, 4, 8, 100, -100, -1])
def test_a_truncated_file(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(
        ModelFileError, match=r"model\.tnf is not a tnframe model file, or it is trunc"
    ):
        load(path)


@pytest.mark.parametrize("content", [b"x,y\n1,2\n3,4\n", pickle.dumps({"a": np.ones(9)})])
def test_a_foreign_file(path, content):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="not a tnframe model file"):
        load(path)


def test_someone_elses_safetensors_file(path):
    save_file({"weight": np.ones(3)}, path)
    with pytest.raises(ModelFileError, match="a safetensors file, but not a tnframe model"):
        load(path)


def test_a_file_without_an_estimator(path):
    with pytest.raises(ModelFileError, match="holds no estimator"):
        load(path)


def test_a_newer_file(path):
    rewrite_header(path, version="99")
    with pytest.raises(ModelFileError, match=r"format version 99.*needs a newer tnframe"):
        load(path)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"type": "record", "name": "future", "source": "tnframe"}, r"'future'.*Upgrade tnframe"),
        ({"type": "record", "name": "noise", "fields": {"future": 1}}, "future.*newer version"),
        ({"type": "future"}, "future.*newer version"),
    ],
)
def test_a_newer_part_in_a_file_of_this_version(path, node, message):
    tree = json.dumps(node)
    rewrite_header(path, tree=tree, sha256=file._checksum(tree, load_file(path)))
    with pytest.raises(ModelFileError, match=message):
        load(path)


@pytest.mark.parametrize(("old", "new"), [(b"1.5]", b"2.5]"), (np.float64(7).tobytes(), bytes(8))])
def test_a_changed_byte_is_noticed(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ModelFileError, match="is damaged"):
        load(path)


def test_the_size_limit_holds_both_ways_before_any_copy(path, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 500)
    monkeypatch.setattr(file, "safetensors", None)
    for action in (lambda: storage.read(path), lambda: storage.write(np.zeros(100), path)):
        with pytest.raises(ModelFileError, match="the limit for a model file is 500"):
            action()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        storage.write(np.ones(5), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_again_keeps_a_link_and_the_permissions(path):
    path.chmod(0o640)
    link = path.with_name("latest.tnf")
    link.symlink_to(path)
    storage.write("new", link)
    assert (storage.read(path), link.is_symlink(), path.stat().st_mode & 0o777) == (
        "new",
        True,
        0o640,
    )


def test_a_wrong_path_is_named(tmp_path):
    for action in (load, lambda path: storage.write(1, path)):
        with pytest.raises(FileNotFoundError, match=r"absent.model\.tnf"):
            action(tmp_path / "absent" / "model.tnf")
        with pytest.raises(IsADirectoryError):
            action(tmp_path)
