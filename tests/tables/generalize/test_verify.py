"""The verifier against the definitions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.privacy import models as m
from reticent.tables.verify import Terms, group_table
from tests.tables.generalize.by_hand import (
    MODELS,
    distance,
    grouped,
    holds,
    named,
    patients,
    table_of,
)


@pytest.mark.parametrize("models", MODELS, ids=named)
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), visits=st.sampled_from([1, 3]), blanks=st.sampled_from([0, 0.3]))
def test_each_group_passes_exactly_when_the_definition_does(models, seed, visits, blanks):
    rows, quasi = patients(60, seed, visits, blanks), ["sex", "job"]
    groups = group_table(table_of(rows), quasi, ["ill", "pain"], "who")
    for group in grouped(rows, quasi):
        number = groups.of_row[rows.index(group[0])]
        for model in models:
            assert groups.passes(model)[number] == holds(group, model, rows)
            if isinstance(model, m.TCloseness):
                assert groups.t(model)[number] == pytest.approx(float(distance(group, rows, model)))


def one_group(values, who=None):
    rows = [{"s": value, "who": n if who is None else who[n]} for n, value in enumerate(values)]
    return group_table(table_of(rows), [], ["s"], "who")


def test_the_example_of_the_t_closeness_paper():
    salaries = [3, 4, 5, 6, 8, 11, 7, 9, 10]
    rows = [{"group": n // 3, "salary": salary} for n, salary in enumerate(salaries)]
    distances = group_table(table_of(rows), ["group"], ["salary"]).t(m.TCloseness("salary", 1))
    assert distances[:2] == pytest.approx([0.375, 0.167], abs=5e-4)


def test_an_entropy_of_exactly_ln_l_passes():
    assert one_group("aabbcc").passes(m.EntropyDiversity("s", 3)).all()
    assert not one_group("aaabbcc").passes(m.EntropyDiversity("s", 3)).any()


@pytest.mark.parametrize(
    "values", [["flu", "", "?", "NA"], ["flu", "Flu", "FLU"], ["1", "1.0", "1.00"]], ids=str
)
def test_blanks_and_spellings_are_no_diversity(values):
    assert one_group(values).distinct_l("s") == [1]


def test_a_value_that_everyone_shares_is_no_diversity():
    assert one_group(["hiv", "flu", "hiv", "cold"], who="aabb").distinct_l("s") == [1]
    assert one_group(["hiv", "flu", "als", "cold"], who="aabb").distinct_l("s") == [2]


def test_close_numbers_are_one_band():
    assert one_group([50_100, 50_200, 50_900]).distinct_l("s", band=1000) == [1]


def test_terms_survive_a_round_trip():
    terms = Terms(["age"], [model for models in MODELS for model in models], ["ill"], False, "id")
    assert Terms.from_dict(terms.to_dict()) == terms
