"""Messages carry their options, and only a front end spells them. All the source is held to it."""

import ast
import json
import pickle
import re
from pathlib import Path

import pytest

import reticent
from reticent.catalog import COMMANDS, load_command
from reticent.core.mentions import as_flag, as_keyword, mentioned, spelled
from reticent.core.options import parameters
from reticent.web.labels import as_label

PACKAGE = Path(reticent.__file__).parent
FLAG = re.compile(r"(?<![-\w])--[a-z]")
#: The front end that flags belong to, and the files that write for it or into a stored file.
SPELL_FLAGS = ("cli/", "core/mentions.py", "release/command_line.py", "tables/codebook_draft.py")
#: Its flags are another program's.
SPELL_FLAGS += ("text/io/pdf/ocr.py",)
FILLED_IN = "xxx"
TEXTS_TO_SHOW = ("message", "placeholder", "help")
OF_THE_COMMAND_LINE = {"output", "report", "save_recipe", "shareable", "force", "json"}


@pytest.fixture(scope="module")
def nodes():
    """Every node of the source, with its place."""
    return [
        (f"{path.relative_to(PACKAGE).as_posix()}:{getattr(node, 'lineno', 0)}", node)
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ]


@pytest.fixture(scope="module")
def texts(nodes):
    """Every string but the docstrings, with a mark for what is filled in."""
    inner = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    inner |= {
        node.value
        for _, node in nodes
        if getattr(node, "arg", "") == "flag" and isinstance(node, ast.keyword)
    }
    inner |= {part for _, node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    found = []
    for place, node in nodes:
        if isinstance(node, ast.JoinedStr):
            parts = [
                part.value if isinstance(part, ast.Constant) else FILLED_IN for part in node.values
            ]
            found.append((place, "".join(parts)))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in inner:
            found.append((place, node.value))
    return found


def test_no_message_spells_a_flag(texts):
    """A whole command to type, which starts with the program's name, is no option in a sentence."""
    assert not [
        place
        for place, text in texts
        if FLAG.search(re.split("reticent [a-z]", text)[0]) and not place.startswith(SPELL_FLAGS)
    ]


def test_every_option_that_a_message_names_exists(texts):
    known = {each.name for name in COMMANDS for each in parameters(load_command(name))}
    known |= OF_THE_COMMAND_LINE
    named = [(place, name) for place, text in texts for name in mentioned(text)]
    assert not [
        (place, name) for place, name in named if name not in known and FILLED_IN not in name
    ]


def test_only_the_help_reads_a_placeholder(nodes):
    assert not [
        place
        for place, node in nodes
        if getattr(node, "attr", "") == "metavar" and not place.startswith("core/options.py")
    ]
    calls = [(place, node) for place, node in nodes if isinstance(node, ast.Call)]
    given = [
        (place, {k.arg: getattr(k.value, "value", None) for k in c.keywords}) for place, c in calls
    ]
    assert not [
        place
        for place, keywords in given
        if keywords.get("metavar") in ("COL", "COLS", "SHARE") and "takes" not in keywords
    ], "say takes=, which the workbench goes by"


def test_no_code_reads_the_prose_of_our_errors(nodes):
    ours = {"ReticentError"}
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    for _ in range(3):
        ours |= {each.name for each in classes if ours & set(map(ast.unparse, each.bases))}
    faults = []
    for place, node in nodes:
        if isinstance(node, ast.ExceptHandler) and node.name and node.type:
            as_text = rf"str\({node.name}\)|\{{{node.name}\}}|{node.name}\.args"
            is_ours = ours & set(re.findall(r"\w+", ast.unparse(node.type)))
            if is_ours and re.search(as_text, ast.unparse(node)):
                faults.append(place)
        searched = []
        if isinstance(node, ast.Compare):
            searched = node.comparators
        elif isinstance(node, ast.Attribute | ast.Subscript):
            searched = [node.value]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).startswith("re."):
            searched = node.args
        faults += [place for part in searched if getattr(part, "attr", "") in TEXTS_TO_SHOW]
    assert not faults


def test_each_front_end_spells_an_option_its_own_way():
    message = "Raise ``min_count``, or pass ``k 3`` or ``read sheet=Year 2``."
    assert mentioned(message) == ("min_count", "k", "read")
    assert [spelled(message, spelling) for spelling in (as_flag, as_keyword, as_label)] == [
        "Raise --min-count, or pass --k 3 or --read sheet=Year 2.",
        "Raise `min_count`, or pass `k=3` or `read='sheet=Year 2'`.",
        "Raise “Min count”, or pass “k: 3” or “Read: sheet=Year 2”.",
    ]


@pytest.mark.parametrize("text", ["--k", "`k`", "``so'' and ``so''", "```sh\nls\n```", "a``B``"])
def test_a_users_own_punctuation_names_no_option(text):
    assert spelled(text, as_flag) == spelled(text, as_keyword) == text


def test_an_error_carries_its_options_to_python_and_to_the_command_line(cli, examples):
    table = examples / "patients.csv"
    with pytest.raises(reticent.UsageError) as raised:
        reticent.anonymize(table, pseudonymize="patient_id")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.options == ("pseudonymize", "key")
    assert "`key=FILE`" in str(error) and "--" not in str(error)
    done = cli("anonymize", table, "-o", "out.csv", "--pseudonymize", "patient_id")
    assert "--pseudonymize needs --key FILE" in done.err


def test_advice_is_spelled_for_its_reader_and_a_manifest_as_ever(examples, tmp_path):
    release = reticent.mask(examples / "patients.csv", columns="height_cm", keep="sex")
    for shown in (repr(release), release._repr_html_(), str(release.facts), str(release.guarantee)):
        assert not re.search(r"(?<![-\w(;{])--[a-z]+ |``", shown)
    assert "pass `person`" in " ".join(release.guarantee.not_covered)
    release.save(tmp_path / "out.csv")
    stored = json.loads((tmp_path / "out.csv.release.json").read_text("utf-8"))
    assert "pass --person" in " ".join(stored["guarantee"]["not_covered"])
