import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.core.errors import UsageError
from reticent.web.store import MOST_BYTES, MOST_FILES, file_name


def archive(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return packed.getvalue()


@given(st.text(st.sampled_from("./\\:a \0é") | st.characters(), max_size=12))
def test_any_name_stays_in_its_folder(tmp_path, name):
    try:
        plain = file_name(name)
    except UsageError:
        assert not name.strip(". ")
    else:
        assert (tmp_path / plain).resolve().parent == tmp_path.resolve()
        assert ":" not in plain


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(workbench):
    folder = workbench.new_upload()
    response = workbench.ask("PUT", f"folders/{folder}?name=t.csv", Content_Length=MOST_BYTES + 1)
    assert response.status == 400
    assert "limited to 2 GB" in json.loads(response.body)["error"]
    assert not list(workbench.temporary.glob(f"*/{folder}"))


def test_an_archive_is_unpacked_and_its_manifest_stays_beside_its_data(workbench):
    content = archive({"a.csv": "x", "a.csv.release.json": "{}", "d/": "", "d/b.txt": "y"})
    answer = json.loads(workbench.send("safe.zip", content).body)
    assert answer["names"] == ["a.csv", "d"]
    again = zipfile.ZipFile(io.BytesIO(workbench.ask("GET", f"folders/{answer['folder']}").body))
    assert again.namelist() == ["a.csv", "a.csv.release.json", "d/b.txt"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"not an archive", "Cannot unpack"),
        (lambda: archive({"../outside.csv": "x"}), "needs a name"),
        (lambda: archive({"a:b.csv": "x", "a?b.csv": "y"}), "same name"),
        (lambda: archive({"t.zip": "x"}), "same name"),
        (lambda: archive({"é.csv": "x"}).replace("é".encode(), b"\xff\xff"), "Cannot unpack"),
        (lambda: archive({f"{n}.txt": "" for n in range(MOST_FILES)}), "10,000 files"),
        (lambda: archive({"t.csv": bytes(129 << 20)}), "unpacks to more"),
    ],
)
def test_a_bad_archive_leaves_nothing(workbench, content, words):
    folder = workbench.new_upload()
    assert words in json.loads(workbench.send("t.zip", content(), folder).body)["error"]
    assert not [*workbench.temporary.glob(f"*/{folder}"), *workbench.temporary.rglob("outside*")]


def test_only_the_store_s_own_folders_can_be_fetched_or_deleted(workbench):
    folder = json.loads(workbench.send("t.csv", b"a\n1\n").body)["folder"]
    for name in ["..", "%2e%2e", f"{folder}..", "0" * 32]:
        assert workbench.ask("GET", f"folders/{name}").status == 400
        workbench.ask("DELETE", f"folders/{name}")
    assert workbench.ask("GET", f"folders/{folder}").body == b"a\n1\n"
    workbench.ask("DELETE", f"folders/{folder}")
    assert not list(workbench.temporary.glob(f"*/{folder}*"))
