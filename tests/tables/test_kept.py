"""Columns that leave outside the groups: one figure for summary and audit, and no green verdict."""

import random
import re
from collections import Counter

import pandas

import reticent
from reticent.core.findings import percent


def people(count=300):
    draw = random.Random(5)
    days = [f"2021-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}" for _ in range(count)]
    columns = {name: [draw.choice("abcde") for _ in days] for name in ("job", "town", "car")}
    return pandas.DataFrame({"patient_id": range(1000, 1000 + count), "seen": days, **columns})


def warnings(result):
    return re.findall(r"[\w, ]+ singles? out [\d.]+% of the people", " ".join(repr(result).split()))


def test_a_shifted_date_has_one_figure_in_the_summary_and_the_report(tmp_path):
    release = reticent.anonymize(people(), quasi="job", shift_dates="seen", key=tmp_path / "k.key")
    pairs = Counter(zip(release.table.job, release.table.seen, strict=True))
    said = f"seen singles out {percent(list(pairs.values()).count(1) / 300)} of the people"
    audited = release.audit()
    assert {each.strip() for each in warnings(release) + warnings(audited)} == {said}
    assert warnings(audited) and "finds the rows" not in repr(audited)


def test_columns_that_single_out_only_together_spoil_the_verdict():
    table = people()[["job", "town", "car"]]
    alone = percent((table.value_counts() == 1).sum() / 300)
    kept = reticent.anonymize(table, keep="job,town,car")
    assert f"single out {alone} of the people" in warnings(kept)[0]
    assert kept.findings.verdict.tone == "warning"
    assert reticent.anonymize(table, keep="job", drop="town,car").findings.verdict.tone == "warning"
    assert reticent.anonymize(table).findings.verdict.tone == "good"
