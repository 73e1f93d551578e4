"""Subtotals, linked tables, earlier tables, weights, several sums, and counted tables."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.tabulation.methods import cover
from tests.tabulation.tabulation_oracle import Oracle, cells_of, frame, hidden_of, rows_of

HRC = "A\n@A1\n@@a\n@@b\n@c\nB\n@d\ne\n"
LISTING = [
    ["a", "A1", "A", "*"],
    ["b", "A1", "A", "*"],
    ["c", "c", "A", "*"],
    ["d", "B", "*"],
    ["e", "*"],
]
PLAIN = {"person": "who", "sensitive": "none"}


def nested_rows(seed, sums=False):
    """Regions a, their districts b, and a third variable c."""
    draw = np.random.default_rng(seed)
    rows = rows_of(draw.choice([0, 1, 2, 4, 6, 9, 20, 30], (5, 3)))
    amounts = np.ceil(draw.lognormal(3, 1.5, len(rows))) if sums else np.ones(len(rows))
    return [
        ((f"r{int(b[1]) // 2}", b, c), who, int(amount))
        for ((b, c), who, _), amount in zip(rows, amounts, strict=True)
    ]


def spread(release, names):
    """The cells of all its tables, with Total for each variable that a table lacks."""
    lines = [line for table in release.tables.values() for line in table.to_pylist()]
    return {tuple(line.get(name, "Total") for name in names): line["value"] for line in lines}


def assert_safe(cells, rows, sums):
    oracle = Oracle(rows, sums, list(cells))
    assert all(
        value in ("*", oracle.true[cell], str(oracle.true[cell])) for cell, value in cells.items()
    )
    assert oracle.needs and oracle.safe({cell for cell, value in cells.items() if value == "*"})


@pytest.mark.parametrize(
    ("seed", "sums", "small"), [(0, False, 10**6), (1, True, 10**6), (2, False, 0), (3, True, 0)]
)
def test_nested_variables_get_subtotals_that_brute_force_finds_safe(monkeypatch, seed, sums, small):
    monkeypatch.setattr(cover, "SMALL", small)
    monkeypatch.setattr(cover, "EFFORT", small)
    rows = nested_rows(seed, sums)
    options = {"sum": "amount" if sums else None, "public_labels": "a,b,c", **PLAIN}
    release = reticent.tabulate(frame(rows), rows="b,a", cols="c", **options)
    cells = spread(release, "abc")
    assert len(cells) == (5 + 3 + 1) * 4 and ("r0", "x2", "x0") not in cells
    assert_safe(cells, rows, sums)
    # A region with one district is the same cell.
    assert all(cells["r2", "x4", c] == cells["r2", "Total", c] for c in ("x0", "x1", "x2"))


def test_a_sensitive_variable_is_not_shown_to_nest():
    table = frame(
        [(("pass" if who < 20 else "fail", f"s{who // 10}"), who, 1) for who in range(40)]
    )
    assert len(cells_of(reticent.tabulate(table, rows="a,b", person="who"))) == 7
    release = reticent.tabulate(table, rows="a,b", person="who", sensitive="a")
    assert {("fail", "s0"), ("pass", "s0")} <= hidden_of(release)


def coded(**options):
    codes = [*"abcde" * 6, *"A" * 5, *"?" * 5, *"z" * 5]
    return reticent.tabulate(pd.DataFrame({"code": codes}), rows="code", **options)


def test_every_form_of_a_ragged_hierarchy_gives_the_same_table(tmp_path):
    expected = {
        "a": 6,
        "b": 6,
        "A1": 12,
        "c": 6,
        "A (unspecified)": 5,
        "A": 23,
        "d": 6,
        "B": 6,
        "e": 6,
    }
    expected |= {"(other)": 5, "(missing)": 5, "Total": 45}
    coarse_first = "top,mid,low\nA,A1,a\nA,A1,b\nA,c,c\nB,d,d\ne,e,e\n"
    files = {
        "code.hrc": HRC,
        "CODE.hrc": "\ufeff" + HRC.replace("\n", " \r\n"),
        "code.csv": coarse_first,
    }
    sources = [{"code": LISTING}]
    for number, (name, text) in enumerate(files.items()):
        (folder := tmp_path / str(number)).mkdir()
        (folder / name).write_text(text, "utf-8")
        sources.append(folder)
    for source in sources:
        release = coded(hierarchies=source)
        assert (
            dict(zip(release.table["code"], map(int, release.table["value"]), strict=True))
            == expected
        )
        assert release.audit().facts["guarantee_holds"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\n@@a\n", "line 2"),
        ("A\n@a\nB\n@a\n", "two places"),
        ("\n", "is empty"),
        ("Q\n@q\n", "No value"),
    ],
)
def test_a_bad_hierarchy_is_named(tmp_path, text, message):
    (tmp_path / "code.hrc").write_text(text)
    with pytest.raises(reticent.InputError, match=message):
        coded(hierarchies=tmp_path)


@pytest.mark.parametrize("tables", [["b,c", "a,c"], ["a,b", "b,c", "c,a"]])
@pytest.mark.parametrize(("sums", "small"), [(False, 10**6), (True, 10**6), (True, 0)])
def test_linked_tables_are_safe_together(monkeypatch, tables, sums, small):
    monkeypatch.setattr(cover, "SMALL", small)
    rows = nested_rows(4, sums)
    options = {"sum": "amount" if sums else None, "public_labels": "a,b,c", **PLAIN}
    assert_safe(spread(reticent.tabulate(frame(rows), tables=tables, **options), "abc"), rows, sums)


@pytest.fixture
def levels(cli):
    """Districts that are safe by themselves, until their regions' table is set beside them."""
    counts = [[2, 30], [20, 30], [9, 9], [40, 40]]
    rows = [((f"r{int(b[1]) // 2}", b, c), who, 1) for (b, c), who, _ in rows_of(counts)]
    frame(rows).to_pandas().to_csv("in.csv", index=False)
    for name, variable in (("fine", "b"), ("coarse", "a")):
        assert (
            cli("tabulate", "in.csv", "--rows", variable, "--cols", "c", "-o", f"{name}.csv").code
            == 0
        )
    return rows


def test_the_audit_sets_tables_side_by_side_whoever_made_them(cli, levels):
    both = "audit", "fine.csv", "coarse.csv"
    assert cli("audit", "fine.csv", "--original", "in.csv").code == 0
    for _ in ("with manifests", "without"):
        found = cli(*both, "--original", "in.csv", "--json")
        assert found.code == 1 and found.json["faults"] == {"narrowed by an outsider": 1}
        for manifest in Path().glob("*.json"):
            manifest.unlink()
    Path("fine.csv").write_text(Path("fine.csv").read_text().replace("*", "x").replace(",", ";"))
    Path("h").mkdir()
    Path("h/b.hrc").write_text("r0\n@x0\n@x1\nr1\n@x2\n@x3\n")
    Path("coarse.csv").write_text(Path("coarse.csv").read_text().replace("a,c", "b,c"))
    assert cli("audit", "fine.csv", "--json").json["guarantee_holds"] is None
    assert cli(*both, "--hierarchies", "h").code == 1
    assert cli(*both, "--hierarchies", "h", "--original", "in.csv").code == 1


@pytest.mark.parametrize("ours", [True, False])
@pytest.mark.parametrize(("first", "variable"), [("fine", "a"), ("coarse", "b")])
def test_an_earlier_table_is_taken_as_known(cli, levels, ours, first, variable):
    if not ours:
        Path(f"{first}.csv.release.json").unlink()
    options = (
        "--rows",
        variable,
        "--cols",
        "c",
        "--previous",
        f"{first}.csv",
        "-o",
        "new.csv",
        "--json",
    )
    assert cli("tabulate", "in.csv", *options).json["narrowed_earlier"] == 0
    tables = [pd.read_csv(f"{name}.csv", dtype=str).to_dict("records") for name in (first, "new")]
    cells = {
        tuple(line.get(n, "Total") for n in "abc"): line["value"]
        for line in itertools.chain(*tables)
    }
    assert_safe(cells, levels, sums=False)


def test_what_earlier_tables_gave_away_is_reported_and_other_rows_are_refused(cli, levels):
    again = "tabulate", "in.csv", "--rows", "c", "--previous", "fine.csv", "-o", "new.csv"
    assert "already narrow 1 sensitive figure" in cli(*again, "--previous", "coarse.csv").out
    Path("in.csv").write_text(Path("in.csv").read_text().rsplit("r1", 1)[0])
    refused = cli(*again, "--force")
    assert refused.code == 2 and "not made from these rows" in refused.err


def test_a_published_count_is_not_split_into_ones_that_must_be_small():
    table = frame(rows_of([[2, 2, 2, 0], [9, 9, 9, 9], [9, 9, 9, 9]]))
    earlier = reticent.tabulate(table, rows="a", **PLAIN)
    release = reticent.tabulate(table, rows="a", cols="b", previous=earlier, **PLAIN)
    assert ("x0", "x3") in hidden_of(release) and release.facts["narrowed_earlier"] == 0
    assert min(found["high"] for found in release.audit().facts["ranges"]) >= 5


def test_weights_add_up_but_make_nobody_many():
    table = pd.DataFrame({"a": [*"xx", *"y" * 6, *"z" * 7, *"w" * 9], "w": 100.4, "pay": 3})
    options = {"rows": "a", "sampling_weight": "w", "public_labels": "a", "person": "none"}
    counts, sums = (
        reticent.tabulate(table, **options),
        reticent.tabulate(table, sum="pay", **options),
    )
    assert list(counts.table["value"]) == ["904", "*", "*", "703", "2410"]
    assert list(sums.table["value"]) == ["2711", "*", "*", "2108", "7229"]
    assert counts.audit().facts["guarantee_holds"] and sums.audit().facts["guarantee_holds"]
    with pytest.raises(reticent.InputError, match="blank, zero or negative in some rows"):
        reticent.tabulate(table.assign(w=0), **options)


def test_several_sums_share_a_pattern_that_is_safe_for_each():
    first = nested_rows(5, sums=True)
    second = [(place, who, 5000 if who % 40 == 0 else 10) for place, who, _ in first]
    table = frame(first).append_column("more", frame(second)["amount"])
    release = reticent.tabulate(
        table, rows="a,b", cols="c", sum="amount,more", public_labels="a,b,c", **PLAIN
    )
    lines = release.table.to_pylist()
    assert all((line["amount"] == "*") == (line["more"] == "*") for line in lines)
    for name, rows in (("amount", first), ("more", second)):
        assert_safe(
            {(line["a"], line["b"], line["c"]): line[name] for line in lines}, rows, sums=True
        )


def counted(rows, margins):
    """As another tool would: a line a cell, and perhaps for each margin."""
    lines, parts = [], Oracle(rows).parts
    for cell in sorted(cell for cell in parts if parts[cell] and (margins or "Total" not in cell)):
        amounts = [*sorted(parts[cell].values(), reverse=True), 0]
        lines.append([*cell, len(amounts) - 1, sum(amounts), *amounts[:2]])
    return pd.DataFrame(lines, columns=["a", "b", "n", "amount", "top", "next"])


@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize("sums", [{}, {"sum": "amount"}])
def test_a_counted_table_is_protected_as_its_rows_are(margins, sums):
    rows = [(place[1:], who, amount) for place, who, amount in nested_rows(6, sums=True)]
    options = {"rows": "a", "cols": "b", "sensitive": "none", **sums}
    table = counted(rows, margins)
    release = reticent.tabulate(table, counts="n", largest="top,next" if sums else None, **options)
    assert cells_of(release) == cells_of(reticent.tabulate(frame(rows), person="who", **options))
    assert release.audit().facts["guarantee_holds"]
    with pytest.raises(reticent.UsageError, match="counted already"):
        reticent.tabulate(table, **options)


def test_what_a_counted_table_leaves_open_is_taken_at_its_worst():
    table = pd.DataFrame({"a": list("xyzw"), "n": 9, "amount": 1000, "top": [490, 200, 200, 200]})
    options = {"rows": "a", "counts": "n", "sum": "amount"}
    assert ("x",) in hidden_of(reticent.tabulate(table, largest="top", **options))
    with pytest.raises(reticent.UsageError, match="largest contribution"):
        reticent.tabulate(table, **options)
    with pytest.raises(reticent.InputError, match="than its line's total"):
        reticent.tabulate(table.assign(top=2000), largest="top", **options)
    table.loc[4] = "Total", 30, 4000, 490
    with pytest.raises(reticent.InputError, match="not the sums of their parts"):
        reticent.tabulate(table, largest="top", **options)


def test_a_blank_id_adds_no_contributor():
    people = [*"abcd", "", "", *"efghijklmnopqrstuv"]
    table = pd.DataFrame({"a": [*"x" * 6, *"y" * 9, *"z" * 9], "who": people})
    release = reticent.tabulate(table, rows="a", person="who", public_labels="a")
    assert release.table["value"][0] == "*" and release.audit().facts["guarantee_holds"]
    assert "x" not in set(reticent.tabulate(table, rows="a", person="who").table["a"])


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.tuples(
                st.sampled_from("abcdeA"), st.sampled_from("pq"), st.sampled_from(["u", "v", ""])
            ),
            st.integers(0, 25),
            st.sampled_from([0, 1, 2, 7, 50, 10**9, 0.25]),
        ),
        min_size=1,
        max_size=40,
    ),
    st.sampled_from([["a,b"], ["a,b", "a,c"], ["a,b", "b,c", "a,c"]]),
    st.sampled_from([{}, {"sum": "amount"}]),
)
def test_any_rows_give_linked_tables_that_a_fresh_audit_passes(rows, tables, kind):
    options = {
        "hierarchies": {"a": LISTING},
        "missing": "amount=none",
        "min_count": 3,
        "person": "who",
        **kind,
    }
    assert reticent.tabulate(frame(rows), tables=tables, **options).audit().facts["guarantee_holds"]
