from zipfile import ZipFile

import numpy as np
import pytest

from driftrl.core.errors import InputError
from driftrl.io.arrays import read_arrays


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_is_refused_or_harmless(tmp_path, save):
    path = tmp_path / "a.npz"
    save(path, x=np.arange(6).reshape(2, 3))
    whole = path.read_bytes()
    assert read_arrays(path)["x"].tolist() == [[0, 1, 2], [3, 4, 5]]
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position])
        with pytest.raises(InputError, match=r"a\.npz"):
            read_arrays(path)
        path.write_bytes(whole[:position] + b"\xff" + whole[position + 1 :])
        try:
            arrays = read_arrays(path)
        except InputError:
            continue
        assert arrays["x"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([{}]))
    with pytest.raises(InputError, match="'x' holds pickled"):
        read_arrays(tmp_path / "a.npz")


@pytest.mark.parametrize(("length", "message"), [(10**12, "limit"), (10**8, "truncated")])
def test_a_declared_size_is_checked(tmp_path, length, message):
    with ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match=f"'x'.*{message}"):
        read_arrays(tmp_path / "a.npz")
