import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.baskets.hiding.secrets import read_secrets
from reticent.core.errors import InputError, ReticentError
from reticent.io.baskets.data import Layout
from reticent.io.baskets.files import BasketSource, read_items, write_baskets

BASKETS = [["bread", "whole milk"], ["eggs"], ["bread", "eggs", "whole milk"]]
FLAGS = {"bread": [1, 0, 1], "eggs": [0, 1, 1], "whole milk": [1, 0, 1]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="b.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return BasketSource(**options).open(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "whole milk,bread\neggs\nbread,eggs,whole milk,eggs\n",
        "whole milk; bread;\r\n;;\r\neggs;;\r\n\r\nbread;eggs;whole  milk",
        "whole milk\tbread\reggs\rbread\teggs\twhole milk\r",
        '"whole milk" bread\neggs\n  bread   eggs "whole milk" \n',
        '\ufeffsep=;\n"whole milk";"bread"\n"eggs";NA\nbread;eggs;whole milk\n',
        "Item 1,Item 2,Item 3\nbread,whole milk,\neggs,,\neggs,bread,whole milk\n",
        "bread,eggs,whole milk\n1,0,1\n0,1,0\n1,1,1\n",
        "Sales\n\ncustomer;bread;eggs;whole milk\n7;TRUE;FALSE;TRUE\n8;;TRUE;\n9;TRUE;TRUE;TRUE\n",
        "Sales,,\n,,\nbread,eggs,whole milk\n1,0,1\n0,1,0\n1,1,1\n",
        gzip.compress(b"whole milk,bread\neggs\nbread,eggs,whole milk\n", mtime=0),
        "whole milk,bread\neggs\nbread,eggs,whole milk\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content).lists() == BASKETS


def test_a_comma_inside_a_name_is_not_the_separator(read):
    assert read("milk 1,5%;bread\nmilk 1,5%\n").lists() == [["bread", "milk 1,5%"], ["milk 1,5%"]]


def test_an_ambiguous_separator_is_asked_for(read):
    text = "a b c d\n" * 20 + "a 1,5l\n"
    with pytest.raises(InputError, match="separator=space"):
        read(text)
    assert read(text, read="separator=space").lists()[-1] == ["1,5l", "a"]


@pytest.mark.parametrize(
    ("title", "rest"),
    [
        ("Sales in March\n", "milk,tea\nmilk\n" * 6),
        ("Sales 7\nShop North\n", "7 8 9\n8\n" * 6),
        ("Sales,\r\n,\r\n", "milk,tea\r\njam\r\n"),
    ],
)
def test_a_title_is_never_taken_for_a_basket(read, title, rest):
    with pytest.raises(InputError, match="header=N"):
        read(title + rest)
    lines = title.count("\n")
    assert read(title + rest, read=f"header={lines}").lists() == read(rest).lists()
    assert len(read(title + rest, read="header=none")) > len(read(rest))


def test_rare_items_are_no_title_where_many_baskets_have_them(read):
    assert len(read("".join(f"item{n}\r\nmilk,tea\r\njam\r\n" for n in range(9)))) == 27


def test_letter_case_makes_no_other_item(read):
    text = "MILK\n\uff4dilk,iPad\nMilk.,milk,IPAD\niPad,milk\n"
    clean = [["milk"], *[["iPad", "milk"]] * 3]
    assert read(text).lists() == clean
    assert BasketSource().open([line.split(",") for line in text.split()]).lists() == clean
    assert len(read(text, read="cells=as-is").items) == 6
    assert len(read("MILK,TEA\n" + "milk,tea\nmilk\n" * 6)) == 13


@pytest.mark.parametrize("codes", [["a1", "A1"], ["aBc", "abC"]])
def test_codes_that_differ_in_case_are_asked_about(codes):
    with pytest.raises(InputError, match="cells=as-is"):
        BasketSource().open([codes])
    assert len(BasketSource(read="cells=as-is").open([codes]).items) == 2


def test_a_long_table_is_never_taken_for_pairs(read):
    text = "Order ID,product\n1,bread\n3,eggs\n1,whole milk\n2,eggs\n3,bread\n3,whole milk\n"
    with pytest.raises(InputError, match="`basket=COL"):
        read(text)
    assert read(text, basket="order id", item="product").lists() == BASKETS


def test_an_ordinary_table_gives_an_item_for_each_value(read):
    baskets = read("id,sex,job\n1,F,cook\n2,M,\n", columns="sex,job")
    assert baskets.lists() == [["job=cook", "sex=F"], ["sex=M"]]


@pytest.mark.parametrize(
    "source",
    [
        [{"bread", "whole milk"}, ("eggs", None), frozenset(BASKETS[2])],
        pd.Series(BASKETS),
        pd.DataFrame(FLAGS),
        pd.DataFrame(FLAGS).astype(bool),
        pd.DataFrame(FLAGS).astype(pd.SparseDtype(bool, False)),
        pl.DataFrame(FLAGS).cast(pl.Boolean),
    ],
)
def test_python_sources(source):
    assert BasketSource().open(source).lists() == BASKETS


def test_numbers_and_arrays():
    assert BasketSource().open([[10, 9], [9, "9", 2.5]]).lists() == [["9", "10"], ["9", "2.5"]]
    assert BasketSource().open(np.array([[1, 0], [1, 1]])).lists() == [["0"], ["0", "1"]]


@pytest.mark.parametrize("source", [[], ["a b"], [1, 2], 5])
def test_what_is_not_baskets_is_refused(source):
    with pytest.raises(ReticentError):
        BasketSource().open(source)


def test_many_different_items(read):
    baskets = read("\n".join(f"{n} x" for n in range(40_000)))
    assert len(baskets.items) == 40_001 and baskets.lists()[-1] == ["39999", "x"]


names = st.text("ab1 ,;\"'=|{é\t-", min_size=1, max_size=5).filter(str.strip)


@given(
    st.lists(st.lists(names, min_size=1, max_size=4), min_size=1, max_size=5),
    st.sampled_from(
        [*(Layout("lines", mark) for mark in " ,;\t"), Layout("long", columns=["o", "i"])]
    ),
    st.sampled_from(["b.csv", "b.csv.gz", "b.parquet"]),
)
def test_what_is_written_reads_back(tmp_path, lists, layout, name):
    baskets = BasketSource().open(lists)
    write_baskets(type(baskets)(baskets.sets, baskets.items, layout), tmp_path / name)
    (tmp_path / f"{name}.release.json").touch()
    assert BasketSource().open(tmp_path / name, layout).lists() == baskets.lists()


def test_a_spreadsheet_will_not_run_an_item(tmp_path):
    write_baskets(BasketSource().open([["=1+1", "-3"]]), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == "-3,'=1+1\n"


@pytest.mark.parametrize(
    "entry",
    [
        "bread, whole milk -> eggs",
        "Whole Milk;BREAD=>eggs;;",
        '"whole milk" bread → eggs',
        '"bread","whole milk -> eggs"',
        "{bread|whole milk} -> {eggs}",
        (["whole milk", "bread"], ["eggs"]),
    ],
)
def test_spellings_of_a_secret(entry):
    (secret,) = read_secrets(["", entry, entry], BASKETS[2], ",")
    assert (secret.line, secret.antecedent, secret.consequent) == (2, (0, 2), (1,))


@pytest.mark.parametrize("entry", ["bread ->", "bread -> eggs -> bread", "bread -> bread", []])
def test_a_malformed_secret_is_named_by_its_line_alone(entry):
    with pytest.raises(InputError, match="Line 1") as caught:
        read_secrets([entry], BASKETS[2], ",")
    assert "bread" not in str(caught.value)


def test_a_list_of_items(tmp_path):
    (tmp_path / "i.txt").write_text('whole milk,,\r\n\r\n"a, b"\n10\n9\nwhole milk')
    assert read_items(tmp_path / "i.txt") == ["9", "10", "a, b", "whole milk"]
