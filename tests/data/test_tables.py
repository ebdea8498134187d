"""Text tables, as programs, spreadsheets and people write them."""

from pathlib import Path

import numpy as np
import pytest

from nircli.data.readers import tables
from tests.support.data import load, recording, refusal, values

TRACE = [0.5, 0, -1.25]


def table(text, encoding="utf-8"):
    Path("x.csv").write_bytes(text.encode(encoding))
    return "x.csv"


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("0.5\n0\n-1.25", ""),
        ("\ufeffcurrent\r\n0.5\r\n0\r\n\r\n-1.25\r\n\r\n", ""),
        ("0.5\r0\r-1.25\r", ""),
        ("t,current\n0,0.5\n1,0\n2,-1.25\n", "current"),
        ("t, Current\n0, 5e-1\n1, 0\n2, \u22121.25\n,\n", "current"),
        ('"t","current, nA"\n"0","0.5"\n"1","0"\n"2","-1.25"\n', "current, nA"),
        ("t;current\n0;0,5\n1;0\n2;-1,25\n", "current"),
        ('t,current\n0,"0,5"\n1,0\n2,"-1,25"\n', "1"),
        ("0\t0,5\n1\t0\n2\t-1,25\n", "1"),
        ("# t current\n0   0.5\n1   0\n2  -1.25\n", "current"),
        ("# t current\n0,0.5\n1,0\n2,-1.25\n", "current"),
        ("Run 3, chip 2, 2024\n\nrate,1000\nt,current\n0,0.5\n1,0\n2,-1.25\n", "current"),
        ("t,current\ns,nA\n0,0.5\n1,0\n2,-1.25\n", "current"),
        ("t,current,\n0,0.5,\n1,0,\n2,-1.25,\n", "current"),
        ("t,current\n,0.5\nNA,0\n2,-1.25\n", "current"),
        ("when,current\n2024-01-01 10:00,0.5\n2024-01-01 10:01,0\n2024-01-01 10:02,-1.25\n", "1"),
        ('note,current\n"two\nlines",0.5\nb,0\nc,-1.25\n', "current"),
        ("0 0,5\n1 0,0\n2 -1,25\n", "1"),
        ("1:v,3:v\n0,0.5\n1,0\n2,-1.25\n", "3:v"),
        pytest.param("# remark\n" * 300 + "0.5\n0\n-1.25", "", id="many comments"),
        ("name,current\na,0.5\nb,0\nc,-1.25\n", ""),
        (",current\n0,0.5\n1,0\n2,-1.25\n", ""),
        (",0\n0,0.5\n1,0\n2,-1.25\n", ""),
        ("0,1\n1.0,0.5\n1.0,0.0\n1.0,-1.25\n", "1"),
    ],
)
def test_one_trace(text, column):
    given = f"{table(text)}:{column}"
    assert values(load(given, (1,))).ravel().tolist() == TRACE
    assert recording(given, (1,), 3, 1).ravel().tolist() == TRACE


def test_a_heading_in_another_encoding():
    file = table("t;I (µA)\n0;0.5\n1;0\n2;-1.25\n", "cp1252")
    assert values(load(f"{file}:1", (1,))).ravel().tolist() == TRACE


def test_a_row_fills_the_input():
    x = np.arange(12).reshape(3, 4)
    np.savetxt("x.csv", x, "%d", ",")
    assert np.array_equal(values(load("x.csv", (2, 2))), x.reshape(3, 1, 2, 2))
    assert np.array_equal(values(load("x.csv", (4,), hold=2)), [x, x])
    assert "x.csv:2-3" in refusal("x.csv", (2,))
    assert np.array_equal(values(load("x.csv:2-3", (2,)))[:, 0], x[:, 2:])
    assert values(load(table("a,b\nTrue,FALSE\n"), (2,))).ravel().tolist() == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "2,0,1,1",
        "2 0 1 1\n",
        "label\n2\n0\n1\n1\n",
        "2.0e+00\n0.0e+00\n1.0e+00\n1.0e+00\n",
        "id,file,label\n0,a.wav,2\n1,b.wav,0\n2,c.wav,1\n3,d.wav,1\n",
        "0,0,1\n1,0,0\n0,1,0\n0,1,0\n",
    ],
)
def test_labels(text):
    assert load(np.zeros((6, 4, 1)), (1,), 3, labels=table(text)).labels.tolist() == [2, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "column", "said"),
    [
        ("1,2\n3\n", "", "line"),
        ("1,2\n3,4\n5,6,7\n", "0", "line 3 has 3 values"),
        ("t,current\n0,1\n1,2\n", "", "t, current"),
        ("t,current\n0,1\n1,2\n", "curent", "try: current"),
        ("t,current\n0,1\n1,2\n", "2", "no column 2"),
        ("t,current\n0,\n1,2\n2,3\n", "1", "line 2 has nothing"),
        ("0,oops\n1,2\n2,3\n", "1", "line 1 has 'oops'"),
        ("t,current\n0,1\n1,nan\n2,3\n", "1", "line 3 has 'nan'"),
        ("t,current\n0,1\n1,2\nTotal,3\n", "1", "line 4 has 'Total'"),
        ('current\n""\n1\n2\n', "", "line 2 has nothing"),
        ('note,current\n"a,1\nb,2\n', "1", "never closed"),
        ("0,5\n1,25\n", "", "decimal comma"),
        ("0.5V\n1\n2\n", "", "line 1 has '0.5V'"),
        ("t;current\n0;1,250\n1;2\n", "1", "decimals or thousands"),
        ("current\n0,5\n1,25\n", "0", "decimal comma"),
        ("current\n0,5\n0\n1,25\n", "", "decimal comma"),
        ("cat\ndog\n", "", "no numbers"),
        ("\n\n", "", "no numbers"),
    ],
)
def test_what_is_wrong_or_unclear_is_named(text, column, said):
    error = refusal(f"{table(text)}:{column}", (1,))
    assert "x.csv" in error and said in error


def test_other_encodings_and_huge_tables(monkeypatch):
    assert "UTF-8" in refusal(table("1\n2\n", "utf-16"), (1,))
    monkeypatch.setattr(tables, "MOST_TABLE_BYTES", 3)
    assert "limit" in refusal(table("1\n2\n"), (1,))
