"""Releases with unusual columns, and options that would do nothing."""

import pytest

import reticent
from tests.tables.generalize.by_hand import patients, table_of


@pytest.mark.parametrize("options", [{"sensitive": "ill"}, {"keep": "row"}])
def test_a_release_with_no_quasi_identifier_is_audited(options):
    facts = reticent.anonymize(table_of(patients(40)), quasi=[], **options).audit().facts
    assert (facts["guarantee_holds"], facts["k"]) == (True, 40)


def test_a_kept_identifier_is_a_concern_without_the_original():
    rows = [{"email": f"{n}@example.org", "age": n % 4} for n in range(40)]
    facts = reticent.audit(reticent.anonymize(table_of(rows), keep="email")).facts
    assert facts["verdict"].startswith("The guarantee holds, but people are still exposed.")


@pytest.mark.parametrize("option", [{"outside": "x.csv"}, {"support": "1%"}, {"person": "age"}])
def test_linked_tables_refuse_what_their_audit_would_ignore(option):
    table = table_of(patients(40))
    parts = {"a": table.select(["who", "age"]), "b": table.select(["who", "sex"])}
    release = reticent.anonymize(parts, person="who")
    assert release.audit().facts["guarantee_holds"] is True
    with pytest.raises(reticent.UsageError, match=next(iter(option))):
        reticent.audit(release, **option)


def test_a_mask_s_audit_says_whether_its_guarantee_holds():
    release = reticent.mask(table_of(patients(40)), columns="age")
    assert reticent.audit(release).facts["guarantee_holds"] is True
    assert reticent.audit(release, k=40).facts["guarantee_holds"] is False


@pytest.mark.parametrize("option", [["--max-shift", "3"], ["--key", "idle.key"]])
def test_anonymize_refuses_an_option_with_nothing_to_act_on(option, cli, tmp_path):
    (tmp_path / "in.csv").write_text("age\n" + "30\n" * 6)
    result = cli("anonymize", "in.csv", "-o", "out.csv", *option)
    assert result.code == 2
    assert option[0] in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.filterwarnings("error")
def test_a_group_whose_ids_are_all_blank_counts_as_one_person():
    rows = [{"who": f"P{n // 2}", "age": 30 + n // 20, "ill": "ab"[n // 2 % 2]} for n in range(60)]
    table = table_of([*rows, *({"who": "", "age": 77, "ill": "a"} for _ in range(6))])
    options = {"quasi": "age", "sensitive": "ill", "person": "who"}
    for known in ({}, {"original": table}, {"outside": table}, {"population": 1000}):
        facts = reticent.audit(table, **options, **known).facts
        assert (facts["k"], facts["l"], facts["unique"]) == (1, 1, 1)
        assert facts["prosecutor"]["highest"] == 1
    assert reticent.anonymize(table, **options).audit().facts["before"]["k"] == 1
