import struct
import zlib

import numpy as np
import pytest
import scipy.io

from manifold_core.data.readers import read_table
from tests.data.tables import POINTS, notes, saved


def element(kind, data):
    return struct.pack("=II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(array_class, *parts):
    return element(14, element(6, struct.pack("=II", array_class, 0)) + b"".join(parts))


def unnamed_bytes(count):
    return matrix(
        9, element(5, struct.pack("=ii", 1, count)), element(1, b""), element(2, bytes(count))
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_a_matrix_is_read_beside_an_object_and_its_workspace(compressed):
    names = [element(1, name) for name in (b"results", b"MCOS", b"table")]
    variables = [matrix(17, *names, unnamed_bytes(6)), unnamed_bytes(5000)]
    if compressed:
        variables = [struct.pack("=II", 15, len(v)) + v for v in map(zlib.compress, variables)]
    table = read_table(saved(scipy.io.savemat, {"M": POINTS}) + b"".join(variables))
    np.testing.assert_array_equal(table.features, POINTS)
    assert "Did not read “results”" in notes(table)
    assert "workspace" not in notes(table)
    with pytest.raises(ValueError, match="no array of numbers"):
        read_table(saved(scipy.io.savemat, {}) + b"".join(variables))


@pytest.mark.parametrize(
    ("shape", "labelled"),
    [
        ((6, 5, 30), True),
        ((16, 12, 9), True),
        ((8, 8, 8), True),
        ((6, 5, 3, 30), True),
        ((6, 5, 30), False),
        ((16, 16, 9), False),
    ],
)
def test_images_are_stacked_along_the_last_axis(shape, labelled):
    stack = np.random.default_rng(0).normal(size=shape)
    labels = {"labels": np.arange(shape[-1]) % 2} if labelled else {}
    table = read_table(saved(scipy.io.savemat, {"images": stack, **labels}))
    np.testing.assert_array_equal(table.features.iloc[3], stack[..., 3].ravel())
    assert list(table.metadata) == list(labels)
    assert table.facts.image_shape == (shape[:2] if len(shape) == 3 else None)


def test_labels_can_show_that_images_are_stacked_along_the_first_axis():
    stack = np.random.default_rng(0).normal(size=(9, 12, 16))
    table = read_table(saved(scipy.io.savemat, {"X": stack, "y": np.arange(9) % 2}))
    np.testing.assert_array_equal(table.features, stack.reshape(9, -1))
