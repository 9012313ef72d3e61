import gzip

import duckdb
import numpy as np
import pytest

from driftrl.core.errors import InputError
from driftrl.io.cells import read_labels, read_numbers
from driftrl.io.table import Table

NAMES = ("state", "action", "reward", "next_state")
BODY = "low,go,0.5,high\nhigh,stay,-1200.25,mid\nmid,go,3,low\n"
LOG = "state,action,reward,next_state\n" + BODY


def table_of(tmp_path, text, name="log.csv"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Table(path, NAMES)


def assert_is_the_log(table):
    at = table.columns(NAMES, ["step"])
    (state, next_state), names = read_labels(table, [at["state"], at["next_state"]], 10)
    assert names == ("low", "high", "mid")
    assert (state.tolist(), next_state.tolist()) == ([0, 1, 2], [1, 2, 0])
    assert read_numbers(table, at["reward"]).tolist() == [0.5, -1200.25, 3]


SPELLINGS = {
    "clean": LOG,
    "no header": BODY,
    "bom and crlf": "\ufeff" + LOG.replace("\n", "\r\n"),
    "mixed line ends": LOG.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "tabs": LOG.replace(",", "\t"),
    "bars": LOG.replace(",", "|"),
    "aligned": LOG.replace(",", "   "),
    "european": LOG.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": LOG.replace("-1200.25", '"-1,200.25"'),
    "titles": "Run 7\nExported,2024-01-31\n\n" + LOG,
    "empty rows": LOG.replace("\n", "\n\n  \n,,,\n"),
    "header spelling": "State , ACTION,Reward,Next State\n" + BODY,
    "trailing separator": LOG.replace("\n", ",\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table_agree(tmp_path, spelling):
    assert_is_the_log(table_of(tmp_path, SPELLINGS[spelling]))


def test_gzip_and_parquet(tmp_path):
    assert_is_the_log(table_of(tmp_path, gzip.compress(LOG.encode()), "log.csv.gz"))
    (tmp_path / "log.csv").write_text(LOG)
    duckdb.read_csv(str(tmp_path / "log.csv")).write_parquet(str(tmp_path / "log.parquet"))
    assert_is_the_log(Table(tmp_path / "log.parquet"))


def test_names_are_taken_literally(tmp_path):
    (tmp_path / "a1.csv").write_text("x\n1\n")
    assert_is_the_log(table_of(tmp_path, LOG, "a[1].csv"))
    with pytest.raises(InputError, match="cannot read"):
        Table(tmp_path / "*.csv")
    table = table_of(tmp_path, "it's; --,b\n1,2\n", "it's.csv")
    assert read_numbers(table, table.column("it's; --")).tolist() == [1]


@pytest.mark.parametrize("row", [0, 1, 5, 299])
@pytest.mark.parametrize("ragged", ["7", "7,8,9", '7,"8'])
@pytest.mark.parametrize("header", ["", "a,b\n"])
def test_a_malformed_row_is_named_wherever_it_is(tmp_path, row, ragged, header):
    rows = ["1.5,2"] * 300
    rows[row] = ragged
    with pytest.raises(InputError, match=f"line {row + 1 + bool(header)} has"):
        table_of(tmp_path, header + "\n".join(rows))


def test_lines_count_titles_empty_rows_and_quoted_breaks(tmp_path):
    table = table_of(tmp_path, 'Title\n\nnote,x\n"two\nlines",1\n\nok,oops\nok,2\n')
    with pytest.raises(InputError, match=r"log\.csv, line 7, column 'x': 'oops'"):
        read_numbers(table, 1)


@pytest.mark.parametrize("text", ['a,b\nx,"1,234"\ny,5\n', "a;b\nx;1.234\ny;5\n"])
def test_an_ambiguous_mark_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"line 2.*1.234' is ambiguous"):
        read_numbers(table_of(tmp_path, text), 1)


def test_another_column_settles_the_mark(tmp_path):
    assert read_numbers(table_of(tmp_path, "a;b\n0,5;1.234\n"), 1).tolist() == [1234]


def test_columns_by_name_and_number(tmp_path):
    table = table_of(tmp_path, LOG)
    assert [table.column(key) for key in (3, "3", "Reward")] == [2, 2, 2]
    with pytest.raises(InputError, match="Did you mean 'reward'"):
        table.column("rewrd")
    with pytest.raises(InputError, match="columns 1 to 4"):
        table.column(0)


def test_whole_numbers_stay_as_they_are(tmp_path):
    (first, second), names = read_labels(table_of(tmp_path, "a,b\n3,0\n1.0,7\n"), [0, 1], 10)
    assert (first.tolist(), second.tolist(), names) == ([3, 1], [0, 7], None)


@pytest.mark.parametrize(
    ("first", "second"), [("1", "1.5"), ("1", "-1"), ("1", "10"), ("1", "NaN"), ("low", "LOW")]
)
def test_bad_labels_are_named(tmp_path, first, second):
    with pytest.raises(InputError, match=f"line 3, column 'a': '{second}'"):
        read_labels(table_of(tmp_path, f"a,b\n{first},0\n{second},0\n"), [0], 10)


def test_words_are_numbered_as_a_plain_loop_would(tmp_path):
    pairs = np.random.default_rng(0).integers(300, size=(2000, 2))
    text = "a,b,c\n" + "".join(f"s{a},s{b},0\n" for a, b in pairs)
    numbers, names = read_labels(table_of(tmp_path, text), [0, 1], 300)
    seen = {}
    expected = [[seen.setdefault(f"s{each}", len(seen)) for each in pair] for pair in pairs]
    assert np.transpose(numbers).tolist() == expected
    assert names == tuple(seen)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "no rows"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", LOG.encode("utf-16"), "UTF-8"),
        # The bytes name the test, and parallel workers must agree on names: so no time stamp.
        ("a.csv.gz", gzip.compress(LOG.encode(), mtime=0)[:-12], "truncated"),
        ("a.parquet", LOG.encode(), "not a table"),
    ],
)
def test_unreadable_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, content, name)


def test_two_encodings_of_an_accent_are_one_label(tmp_path):
    table = table_of(tmp_path, "state,action,reward,next_state\nus\u00e9,go,1,use\u0301\n")
    assert read_labels(table, [0, 3], 10)[1] == ("us\u00e9",)
