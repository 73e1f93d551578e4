import json

import pytest

from reticent import InputError
from reticent.core.errors import suggest
from reticent.core.manifest import Guarantee, Manifest, manifest_path, read_manifest
from reticent.release.recipe import read_recipe

RECIPE = """format = "reticent-recipe"
version = 1
command = "mask"
columns = ["age"]

[options]
hierarchies = "trees"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_what_notepad_adds_changes_nothing(tmp_path, encoding, line_end):
    (path := tmp_path / "recipe.toml").write_text(RECIPE, encoding, newline=line_end)
    assert read_recipe(path).options == {"hierarchies": "trees"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"mask"', "“mask”", "line 3.*curly quotes"),
        ("command =", "command\xa0=", "line 3.*no-break"),
        ("trees", r"C:\Users\trees", "line 7.*backslash"),
        ("format", "```toml\nformat", "line 1.*code fence"),
        ('"mask"', "mask", "line 3.*Correct it"),
        ('"trees"\n', '"trees', "end of document.*Correct it"),
        ("format", "Format", 'starts with format = "reticent-recipe"'),
        ("version", "Version", "such as version = 1"),
        ("= 1", '= "1"', "such as version = 1"),
        ("columns", "COLUMNS", "no 'COLUMNS'. Did you mean 'columns'"),
        ("[options]", "[Options]", "no 'Options'. Did you mean 'options'"),
    ],
)
def test_a_slip_in_an_edited_file_is_named(tmp_path, old, new, cause):
    (path := tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        read_recipe(path)


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_another_encoding_is_named_and_never_guessed(tmp_path, encoding):
    (path := tmp_path / "recipe.toml").write_text("# Für Köln\n" + RECIPE, encoding)
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_recipe(path)


def test_a_suggestion_ignores_letter_case():
    assert suggest("AGES", ["sex", "Age"]) == " Did you mean 'Age'?"
    assert suggest("zip", ["sex", "Age"]) == ""


@pytest.mark.parametrize("wrong", [7, [[1]], None])
def test_a_manifest_with_a_field_of_the_wrong_type_is_damaged(tmp_path, wrong):
    path = manifest_path(release := tmp_path / "out.csv")
    Manifest("mask", "round", Guarantee("none", "", "")).write(path)
    whole = json.loads(path.read_text())
    changes = [{name: wrong} for name in whole.keys() - {"format", "version"}]
    changes += [{"guarantee": whole["guarantee"] | {name: wrong}} for name in whole["guarantee"]]
    for change in changes:
        path.write_text(json.dumps(whole | change))
        with pytest.raises(InputError, match="damaged"):
            read_manifest(release)
