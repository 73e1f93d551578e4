"""Tables for printing: workbooks and pages."""

import re
import zipfile
from pathlib import Path

import fastexcel
import pandas as pd
import pytest

import reticent

EVIL = "<script>=1+1"


def shops():
    lines = [("North", "Oban"), ("North", EVIL), ("South", "Rye"), ("South", "<r>Ash")]
    rows = [(*line, kind, 1000.25) for line in lines for kind in "ab" for _ in range(6)]
    return pd.DataFrame(rows[4:], columns=["region", "town", "kind", "sales"]).assign(staff=2)


def tabulate(**options):
    options = options if "tables" in options else {"rows": "region,town", "cols": "kind", **options}
    return reticent.tabulate(shops(), person="none", **{"sum": "sales", **options})


def cells(path, kind):
    return fastexcel.read_excel(path).load_sheet(0, header_row=None, dtypes=kind).to_pandas()


def test_a_wide_workbook_has_subtotals_above_indented_parts_and_figures_as_numbers(tmp_path):
    tabulate(layout="wide").save(path := tmp_path / "t.xlsx")
    texts = cells(path, "string")
    assert list(texts.iloc[1]) == ["region / town", "a", "b", "Total"]
    assert list(texts.iloc[2:-1, 0]) == ["North", EVIL, "Oban", "South", "<r>Ash", "Rye", "Total"]
    assert texts.iloc[4, 1] == "*" and texts.iloc[-1, 0].startswith("* Withheld")
    with zipfile.ZipFile(path) as workbook:
        sheet, styles = (
            workbook.read(f"xl/{n}.xml").decode() for n in ("worksheets/sheet1", "styles")
        )
    assert re.search(r'<c r="D9" s="\d+"><v>44011</v>', sheet) and "<f>" not in sheet
    assert 'indent="1"' in styles


def test_a_page_keeps_labels_as_text(tmp_path):
    tabulate().save(path := tmp_path / "t.html")
    page = path.read_text()
    assert "<script" not in page and "<td>44,011.00</td>" in page and "* Withheld" in page


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.xlsx", {}),
        ("t.xlsx", {"layout": "wide", "sum": "sales,staff"}),
        ("t.html", {"rows": "kind", "cols": "region,town", "decimals": 0}),
        ("t.html", {"cols": None, "sum": None}),
        *(
            (name, {"tables": ["region,kind", "town,kind", "kind"]})
            for name in ("t", "t.xlsx", "t.html")
        ),
    ],
)
def test_every_layout_is_read_back_by_the_audit(tmp_path, name, options):
    release = tabulate(**options)
    release.save(tmp_path / name)
    found = reticent.audit(tmp_path / name, original=shops()).facts
    assert found["guarantee_holds"] and found["ranges"] == release.audit().facts["ranges"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rows town --layout wide -o t.csv", ".xlsx or .html"),
        ("--rows town --layout long -o t.html", "only be wide"),
        ("--table town --table kind -o t.csv", "Name a folder"),
        ("--table town --rows kind -o t.csv", "or else up to"),
        ("--table town --table kind --method round -o t", "takes one table"),
        ("--rows town --method cell-key -o t.csv", "needs a --key"),
        ("-o t.csv", "Name 1 to 8"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cli, options, message):
    shops().to_csv("in.csv", index=False)
    result = cli("tabulate", "in.csv", "--person", "none", *options.split())
    assert result.code == 2 and message in result.err and not list(Path().glob("t*"))
