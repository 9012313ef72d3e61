from driftrl.core.text import table_lines


def test_wide_letters_align_and_nothing_is_obeyed():
    rows = [["name", "n"], ["日本語", "10"], ["[b]\x1b", "5"]]
    assert table_lines(rows) == ["name      n", "日本語   10", "[b]\\x1b   5"]
    assert table_lines(rows, is_prose=True)[0] == "name     n"


def test_a_long_name_folds_to_fit_and_its_figure_stays_whole():
    assert table_lines([["a" * 20, "1 ± 2"]], 23) == ["a" * 16 + "  1 ± 2", "aaaa"]
