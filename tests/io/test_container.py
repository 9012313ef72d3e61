import numpy as np
import pytest

from driftrl.core.arrays import records
from driftrl.core.errors import InputError
from driftrl.io.container import Container

NOTES = Container("notes", 2)


def test_a_manifest_comes_back_with_its_arrays(tmp_path):
    table = records(2, flag=np.bool_, value=np.float64)
    table["value"] = 1.5, -np.inf
    packed = NOTES.pack({"deep": [{"table": table}], "count": np.int64(3), "array": "array0"})
    packed.write(tmp_path / "file")
    found = NOTES.read(tmp_path / "file")
    assert found.checksum == packed.checksum == NOTES.stored_checksum(tmp_path / "file")
    assert (found.version, found.manifest["count"], found.manifest["array"]) == (2, 3, "array0")
    loaded = found.manifest["deep"][0]["table"]
    assert loaded.dtype.isalignedstruct
    assert loaded.tolist() == table.tolist()


def test_another_kind_or_a_later_version_is_refused(tmp_path):
    NOTES.pack({}).write(tmp_path / "file")
    assert Container("agent", 2).stored_checksum(tmp_path / "file") is None
    with pytest.raises(InputError, match="not a driftrl agent file"):
        Container("agent", 2).read(tmp_path / "file")
    with pytest.raises(InputError, match="newer driftrl"):
        Container("notes", 1).read(tmp_path / "file")


@pytest.mark.parametrize("value", [object(), np.array([{}])])
def test_what_would_need_a_pickle_is_refused(value):
    with pytest.raises(InputError, match="cannot hold"):
        NOTES.pack({"value": value})
