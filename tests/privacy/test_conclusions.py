"""False findings, against regressions fitted one at a time."""

import numpy as np
import pandas as pd
import pytest

import reticent
from reticent.io.tables import read_table
from reticent.privacy.conclusions import check_conclusions


def confounded(rows=1500, seed=0):
    """The treatment does nothing, but goes with what does."""
    rng = np.random.default_rng(seed)
    nodes = rng.exponential(4, rows).astype(int)
    frame = pd.DataFrame({name: rng.integers(0, 100, rows) for name in "abcdef"})
    treated = rng.random(rows) < 1 / (1 + np.exp(2 - nodes / 2))
    outcome = (nodes + rng.normal(0, 2, rows)).round(1)
    return frame.assign(nodes=nodes, treated=treated.astype(int), y=outcome)


def fits(frame):
    """Each coefficient and its standard error, by outcome and predictor."""
    terms = {name: [name] for name in frame if name != "site"} | {"site": ["site_b", "site_c"]}
    frame, found = pd.get_dummies(frame, dtype=float), {}
    for own in terms.values():
        others = [term for names in terms.values() if names != own for term in names]
        x = np.column_stack([frame[others], np.ones(len(frame))])
        for outcome in own:
            slopes, squares, *_ = np.linalg.lstsq(x, frame[outcome])
            errors = np.sqrt(squares / (len(x) - x.shape[1]) * np.linalg.inv(x.T @ x).diagonal())
            found |= {(outcome, n): pair for n, *pair in zip(others, slopes, errors, strict=False)}
    return np.array(list(found.values())).T


@pytest.mark.parametrize("seed", range(4))
def test_the_shares_are_those_of_separate_regressions(seed):
    rng = np.random.default_rng(seed)
    original = confounded(400, seed).assign(site=rng.choice(list("aaabbc"), 400))
    release = original.assign(nodes=original["nodes"] + rng.integers(-6, 7, 400))
    release = release.assign(a=release["a"] + 20 * (release["site"] == "b"))
    (truth, truth_error), (found, error) = fits(original), fits(release)
    supported = (abs(truth) > 1.96 * truth_error) & (truth * found > 0)
    checked = check_conclusions(read_table(original), read_table(release), {})
    assert checked.coefficients == len(found)
    assert checked.false == np.mean((abs(found) > 1.96 * error) & ~supported) > 0
    assert checked.covered == np.mean(abs(found - truth) <= 1.96 * error)


def test_a_copy_has_none_even_with_columns_that_repeat_or_never_vary():
    frame = confounded().assign(same=1, twice=lambda rows: 2 * rows["y"], blank=None)
    checked = check_conclusions(read_table(frame), read_table(frame[::-1]), {})
    assert (checked.false, checked.covered) == (0, 1)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_a_release_that_misleads_says_so(cli, memory):
    frame = confounded(12_000 if memory else 1500)
    frame.to_csv("in.csv", index=False)
    release = reticent.anonymize("in.csv", quasi=list(frame), memory=memory, method="mondrian")
    assert ("out of core" in repr(release)) == bool(memory)
    assert release.facts["false_findings"] > 0.05
    assert "Not regression" in release.manifest.parameters["fit_for"]
    assert "cells='values'" in " ".join(repr(release).replace('"', "'").split())


def test_a_large_table_is_compared_on_the_same_people():
    frame = confounded(30_000)[["nodes", "treated", "y", "a"]]
    release = reticent.anonymize(frame, quasi="treated", keep="nodes,y,a")
    assert release.facts["false_findings"] == 0


def test_every_kind_of_table_release_says_what_it_is_fit_for():
    frame = confounded(600).assign(id=range(600))
    releases = [
        reticent.mask(frame, columns="nodes,y", keep="treated"),
        reticent.perturb(frame, columns="y", bounds="y=-10:40", privacy="50%", keep="nodes"),
        reticent.anonymize(
            {"a": frame[["id", "nodes", "y"]], "b": frame[["id", "treated"]]},
            person="id",
            quasi="nodes,y,treated",
        ),
    ]
    for release in releases:
        assert release.facts["false_findings"] is not None
        assert release.manifest.parameters["fit_for"].split()[0] in repr(release)


def test_a_release_for_one_target_is_not_called_fit_for_regression(examples):
    options = {"quasi": "zip,height_cm", "keep": "sex", "target": "sex"}
    release = reticent.anonymize(examples / "patients.csv", **options)
    assert release.manifest.parameters["fit_for"].startswith("Predicting sex. Not other")
