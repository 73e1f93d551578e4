import gzip

import pytest

from reticent.core.errors import InputError, UsageError
from reticent.io import files
from reticent.io.tables import read_rows, read_table, read_text
from tests.io.table_cells import cells

CLEAN = """name,zip,born,weight
Zoë Müller,02139,1973-10-26,82.5
José García,10001,1965-11-06,1070.25
François Noël,00501,2001-01-02,-3
"""
CELLS = {
    "name": ["Zoë Müller", "José García", "François Noël"],
    "zip": ["02139", "10001", "00501"],
    "born": ["1973-10-26", "1965-11-06", "2001-01-02"],
    "weight": ["82.5", "1070.25", "-3"],
}
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "spaces before quotes": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "title": "Patients, by ward\n\n" + CLEAN,
    "padded title": "Patients,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "empty rows": HEADER + "\n" + ROWS[0] + ",,,\n  \n" + ROWS[1] + ROWS[2] + "\n\n",
    "empty columns": "," + CLEAN.replace("\n", ",,\n,")[:-1],
    "commas after the rows alone": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "header again": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "units": HEADER + ",,,kg\n" + "".join(ROWS),
    "total": CLEAN + "Total,,,1149.75\n",
    "accents apart": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "windows-1252"]},
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_cells(read, way):
    assert cells(read(SAVED[way])) == CELLS


def test_what_was_skipped_is_noted(read):
    assert read(CLEAN).notes == []
    assert "`encoding`" in read(CLEAN.encode("windows-1252")).notes[0]
    assert read("Patients\n\n" + CLEAN + "\n,,,\n").notes == [
        "Skipped 1 line of title above the header on line 3.",
        "Skipped 2 rows with no values.",
    ]


def test_a_long_file_matches_its_lines(read):
    rows = [(f"id{n}", f"{n % 7}", f"say {n % 3}, twice") for n in range(200_000)]
    table = read("id,n,note\n" + "".join(f'{a},{b},"{c}"\n' for a, b, c in rows))
    assert list(zip(*cells(table).values(), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "secret,1\n", "line 5 has 2 cells, but the header has 4"),
        ("Title\n\n" + CLEAN + "\nsecret,1,2,3,4\n", "line 8 has 5 cells"),
        ('a,b\n"two\nlines",x\nsecret\n', "line 4 has 1 cell,"),
        ("a,b\nsecret,x,y\nsecret,x,y\nsecret,x,y\n", "line 2 has 3 cells"),
        ('a,b\nx,y\nx,"secret\nx,y\nx,y\n', "line 3: a quoted cell"),
        ("a,b\n" + "x,y\n" * 500 + 'x,"secret\nx,y\nx,"y\n', "line 502: a quoted cell"),
        ("".join(ROWS), "no header"),
        ("secret,f,flu\nbo,f,flu\ncy,m,gout\n", "no header"),
        ("a,b,a\nx,y,z\n", "columns 1 and 3 have the same name"),
        ("", "is empty"),
        ("\n , \n", "is empty"),
        (bytes(range(256)) * 20, "not a text file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (",".join(f"c{n}" for n in range(20_001)), "20,000 columns"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_without_quoting_them(read, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(content)
    assert "secret" not in str(error.value)
    assert "Müller" not in str(error.value)


def test_the_header_can_be_settled(read):
    assert read("".join(ROWS), header="none")["column_2"].texts() == CELLS["zip"]
    assert cells(read("a,b\nid,2020\nx,1\n", header=2)) == {"id": ["x"], "2020": ["1"]}
    assert read("id,2020,2021,2022\nx,1,2,3\n").names == ["id", "2020", "2021", "2022"]


def test_people_are_not_taken_for_units_or_totals(read):
    assert len(read("sex,age\nm,\nf,31\nm,45\n")) == 3
    assert len(read("loss,age\nTotal,20\nPartial,31\nTotal,45\n")) == 3


def test_small_shapes(read):
    assert cells(read("a,b\n")) == {"a": [], "b": []}
    assert cells(read("age\n31\n45\n")) == {"age": ["31", "45"]}
    assert cells(read("kg\n82,5\n70,1\n64\n")) == {"kg": ["82.5", "70.1", "64"]}
    assert cells(read(",age\n0,31\n1,45\n")) == {"column_1": ["0", "1"], "age": ["31", "45"]}
    assert cells(read('a,b\n5\'10",x\n"two\nlines",y\n'))["a"] == ["5'10\"", "two\nlines"]


def test_a_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 1 << 20)
    with pytest.raises(InputError, match="200 times its size"):
        read(gzip.compress(b"a" * (8 << 20)))


@pytest.mark.parametrize(
    "options",
    [
        {"read": "sheet=1"},
        {"read": "dates=first"},
        {"read": "seperator=;"},
        {"read": "day-first"},
        {"read": "header=x"},
        {"encoding": "klingon"},
    ],
)
def test_no_setting_is_ignored(examples, options):
    with pytest.raises(UsageError):
        read_table(examples / "patients.csv", **options)


def test_a_missing_file_or_an_empty_folder_is_an_error(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError, match=r"Cannot read|holds no CSV"):
            read_table(path)


def test_text_in_a_named_encoding(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress("Łódź\r\n".encode("cp852")))
    assert read_text(tmp_path / "a.gz", "cp852") == "Łódź\r\n"
    with pytest.raises(InputError, match="`encoding"):
        read_text(tmp_path / "a.gz", "utf-8")


@pytest.mark.parametrize("line", ["{};[0,4];*", "{}\t[0,4]\t*", '{},"[0,4]",*', "{}; [0,4]; *;"])
def test_hierarchy_rows(tmp_path, line):
    (tmp_path / "age.csv").write_text("".join(line.format(n) + "\r\n\r\n" for n in ["00", "1"]))
    assert read_rows(tmp_path / "age.csv") == [["00", "[0,4]", "*"], ["1", "[0,4]", "*"]]


def test_hierarchy_leaves_are_spelled_like_a_table(tmp_path):
    (tmp_path / "kg.csv").write_text("82,5;82,5;*\n70;60,5-70,5;*\n")
    assert read_rows(tmp_path / "kg.csv") == [["82.5", "82.5", "*"], ["70", "60,5-70,5", "*"]]


def test_control_characters_in_a_cell_do_not_make_a_file_binary(read):
    assert read("a,b\n1,x\x01\x02y\n")["b"].texts() == ["x\x01\x02y"]
