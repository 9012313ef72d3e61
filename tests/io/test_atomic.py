import pytest

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write


def test_failure_leaves_only_the_old_file(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")

    def interrupted():
        with atomic_write(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_links_and_permissions_survive(tmp_path):
    target, link = tmp_path / "a.txt", tmp_path / "link.txt"
    target.touch(0o640)
    mode = target.stat().st_mode
    link.symlink_to(target)
    with atomic_write(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode) == ("new", mode)


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    with atomic_write(tmp_path / "new") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.parametrize("name", [".", "absent/a.txt"])
def test_an_impossible_target_is_named(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"), atomic_write(tmp_path / name):
        pass
