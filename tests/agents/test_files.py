import json
import os

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

import tdagents
from tdenvs.errors import InputError


@pytest.fixture
def saved(tmp_path):
    tdagents.SelfPlayTD(hidden=8, seed=0).save(tmp_path / "net.safetensors")
    return tmp_path / "net.safetensors"


def edit_header(path, change):
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["tdlab"])
    change(header)
    safetensors.numpy.save_file(
        safetensors.numpy.load_file(path), path, {"tdlab": json.dumps(header)}
    )


def test_any_safetensors_reader_sees_plain_layers(saved):
    shapes = {name: array.shape for name, array in safetensors.numpy.load_file(saved).items()}
    assert shapes == {
        "layer0.weights": (198, 8),
        "layer0.biases": (8,),
        "layer1.weights": (8, 5),
        "layer1.biases": (5,),
    }


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no file"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4] + b"oops"), "checksum"),
        (lambda path: path.write_text("some notes\n" * 50), "not a tdlab file"),
        (lambda path: safetensors.numpy.save_file({"w": np.ones(2)}, path), "did not save it"),
        (lambda path: edit_header(path, lambda h: h.update(format=2)), "upgrade tdlab"),
        (lambda path: edit_header(path, lambda h: h.update({"class": "load"})), "does not know"),
        (lambda path: edit_header(path, lambda h: h["settings"].update(hidden=[9])), "shape"),
        (lambda path: edit_header(path, lambda h: h["state"].clear()), "cannot load"),
    ],
)
def test_a_bad_file_gets_one_clear_line(saved, spoil, cause):
    spoil(saved)
    with pytest.raises(InputError, match=cause) as error:
        tdagents.load(saved)
    assert saved.name in str(error.value)
    assert "\n" not in str(error.value)


def test_a_failed_save_leaves_the_old_file_and_no_litter(saved, monkeypatch):
    def disk_full(_):
        raise OSError("no space left")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        tdagents.SelfPlayTD(seed=1).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
