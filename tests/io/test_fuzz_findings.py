"""What benchmarks/fuzz_readers.py has found in saved embeddings and checkpoints."""

import json

import numpy as np
import pytest

import geomlens as gl

pytestmark = pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")


def load_changed(tmp_path, epsilon, keys, value):
    """A tree's embedding is saved as a layout at a small `epsilon`, and else as coordinates."""
    path, tree = tmp_path / "a.json", gl.read([("a", "b"), ("b", "c"), ("b", "d")], kind="tree")
    gl.embed_tree(tree, epsilon=epsilon).save(path)
    part = stored = json.loads(path.read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    path.write_text(json.dumps(stored))
    return gl.load_embedding(path)


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (("mirrors", 2, 0), 1e308),
        (("mirrors", 2, 1), 2),
        (("lengths", 1), 1e9),
        (("lengths", 1), 1e-320),
        (("radius",), 0.5),
        (("scale",), 1e-320),
    ],
)
def test_a_layout_that_would_give_wrong_distances_is_refused(tmp_path, keys, value):
    with pytest.raises(gl.InputError, match="do not fit each other"):
        load_changed(tmp_path, 0.003, ("layout", *keys), value)


def test_a_coordinate_that_overflows_is_refused_without_a_warning(tmp_path):
    with pytest.raises(gl.InputError, match="do not lie in H2"):
        load_changed(tmp_path, 1, ("coordinates", 0, 1), 1e308)


def test_a_repeated_name_gets_a_warning(tmp_path):
    with pytest.warns(gl.GeomlensWarning, match="repeats 1 name"):
        load_changed(tmp_path, 1, ("names", 0), "b")


@pytest.mark.parametrize(("place", "byte"), [(33, 255), (46, 0)])
def test_a_checkpoint_whose_directory_hides_arrays_is_refused(tmp_path, place, byte):
    path, broken = tmp_path / "a.checkpoint", np.array([[0, 1, 5], [1, 0, 1], [5, 1, 0]])
    gl.repair(broken, p=2, checkpoint=path)
    content = bytearray(path.read_bytes())
    # The second entry of the directory gets a comment that swallows the others, or no name.
    second = content.index(b"PK\x01\x02", content.index(b"PK\x01\x02") + 1)
    content[second + place] = byte
    path.write_bytes(content)
    with pytest.raises(gl.InputError, match="is damaged"):
        gl.repair(broken, p=2, checkpoint=path)
