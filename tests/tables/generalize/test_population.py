"""k-map and delta-presence, counted by hand."""

import pytest

import reticent
from reticent.privacy.cells import parse_cell
from tests.tables.generalize.by_hand import grouped, patients, rows_of, table_of

QUASI = ["age", "sex", "job"]
EVERYBODY = [{name: row[name] for name in (*QUASI, "ill")} for row in patients(1200)]
#: A tenth of all people, and every one of the oldest.
SAMPLE = [row for n, row in enumerate(EVERYBODY) if n % 10 == 0 or row["age"] == "80"]


@pytest.fixture(autouse=True)
def brief_annealing(monkeypatch):
    monkeypatch.setattr("reticent.tables.generalize.search.blanking.suppression._MOST_ROUNDS", 2)


def release_of(**options):
    options = {"quasi": QUASI, "population": table_of(EVERYBODY), "k": 1, **options}
    return reticent.anonymize(table_of(SAMPLE), **options)


def sizes(release):
    """Each group's rows, and the people of the population whom it fits."""
    everybody = table_of(EVERYBODY)
    for group in grouped(rows_of(release.data), QUASI):
        fits = True
        for name in QUASI:
            cell = parse_cell(group[0][name], release.manifest.labels.get(name))
            fits &= cell.covers(everybody[name])[everybody[name].codes]
        yield len(group), fits.sum()


@pytest.mark.parametrize("method", ["local", "mondrian", "global", "suppress"])
def test_k_map_holds_and_loses_less_than_k_anonymity(method):
    release = release_of(k_map=10, method=method, suppress=0)
    assert min(fitting for _, fitting in sizes(release)) >= 10
    plain = reticent.anonymize(table_of(SAMPLE), quasi=QUASI, k=10, method=method, suppress=0)
    assert release.facts["mean_cell_loss"] < plain.facts["mean_cell_loss"]


@pytest.mark.parametrize("method", [None, "global"])
def test_no_group_holds_more_than_delta_of_those_it_fits(method):
    release = release_of(delta_presence=0.25, method=method, sensitive="ill", k=2)
    assert max(rows / fitting for rows, fitting in sizes(release)) <= 0.25
    assert "at most 25%" in release.guarantee.statement
    assert "delta-presence could not be checked" in release.audit().facts["verdict"]


def test_a_broken_search_is_caught(monkeypatch):
    monkeypatch.setattr(
        "reticent.tables.generalize.protect.generalize_within", lambda job, _, search: search(job)
    )
    with pytest.raises(reticent.GuaranteeError, match="too few people of the population"):
        release_of(k_map=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one of them"),
        ({"k_map": 5000}, "k_map.1200"),
        ({"delta_presence": 0.05}, "nearest setting"),
        ({"delta_presence": 0.5, "method": "local"}, "never overlap"),
        ({"k_map": 5, "population": table_of([{"age": 1, "sex": "F"}] * 500)}, "lacks job"),
        (
            {
                "k_map": 5,
                "quasi": "age",
                "bands": "age=100",
                "population": table_of([{"age": 500}] * 500),
            },
            "spells its values",
        ),
    ],
)
def test_what_cannot_be_met_is_explained(options, message):
    with pytest.raises(reticent.ReticentError, match=message):
        release_of(**options)
