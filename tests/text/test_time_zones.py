"""No command that shifts dates leaves a trace of summer time, which would show the shift."""

from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.io.table import Table
from reticent.text.io.edits import edited
from reticent.text.zones import zone_edits

ZONES = ["Europe/Berlin", "Europe/London", "America/New_York", "Asia/Kolkata"]


def evenings(zone):
    """A daily appointment, through both continents' change to summer time."""
    first = datetime(2023, 3, 1, 21, 30, tzinfo=ZoneInfo(zone))
    return [first + timedelta(day) for day in range(40)]


def by_anonymize(table, **options):
    options |= {"k": 1, "person": "who", "shift_dates": "seen"}
    return pa.table(reticent.anonymize(table, **options).table)["seen"]


def out_of_core(table):
    with TemporaryDirectory() as folder:
        pq.write_table(table, path := Path(folder, "in.parquet"))
        release = reticent.anonymize(path, k=1, person="who", shift_dates="seen", memory="1KB")
        assert type(release.data) is not Table
        return pa.table(release.table)["seen"]


def by_mask(table):
    return reticent.mask(table, columns="seen", method="shift", by=17).table["seen"]


@pytest.mark.parametrize("shift", [by_anonymize, out_of_core, by_mask])
@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("typed", [False, True])
def test_a_daily_appointment_stays_daily_and_shows_no_offset(shift, zone, typed):
    times = evenings(zone)
    texts = [time.isoformat().replace("+00:00", "Z") for time in times]
    seen = pa.array(times, pa.timestamp("us", zone)) if typed else texts
    shifted = shift(pa.table({"who": ["ann"] * len(times), "seen": seen})).to_pylist()
    shifted = sorted(datetime.fromisoformat(str(time)) for time in shifted)
    assert shifted[0].tzinfo is None and shifted[0].time() == times[0].time()
    assert shifted == [shifted[0] + timedelta(day) for day in range(len(times))]


def test_a_stay_over_midnight_keeps_its_length_and_the_shift_of_plain_dates(tmp_path):
    stay = ["2023-03-01T21:00:00-05:00", "2023-03-02T09:00:00-05:00"]
    shifted = [
        sorted(
            map(str, by_anonymize(pa.table({"who": ["a", "a"], "seen": seen}), key=tmp_path / "k"))
        )
        for seen in (stay, [time[:10] for time in stay])
    ]
    assert shifted[0] == [f"{shifted[1][0]}T21:00:00", f"{shifted[1][1]}T09:00:00"]


def test_a_column_of_utc_keeps_its_type():
    seen = pa.array(evenings("UTC"), pa.timestamp("us", "UTC"))
    assert by_anonymize(pa.table({"who": ["ann"] * len(seen), "seen": seen})).type == seen.type


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S%z",
        "%Y-%m-%d %H:%M %Z",
        "%d %B %Y at %I:%M %p (%Z)",
        "%d %b %Y %H:%M:%S %z",
        "%Y-%m-%d %H:%M UTC%z",
    ],
)
def test_notes_end_alike_in_winter_and_summer(zone, spelling):
    notes = [f"Seen {time.strftime(spelling)}." for time in evenings(zone)[::13]]
    table = pa.table({"who": ["ann"] * len(notes), "text": notes})
    release = reticent.text_redact(table, replace="surrogate", person="who")
    assert len({text.partition(":")[2] for text in release.table["text"].to_pylist()}) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2023-03-01T02:00:00-05:00,", "2023-03-01T02:00:00,"),
        ("2023-03-01 09:00-04:00", "2023-03-01 09:00"),
        ("09:00:00.25+02 and 09:00:00Z", "09:00:00.25 and 09:00:00"),
        ("Mar 27 09:00:00 CEST 2023", "Mar 27 09:00:00 [ZONE] 2023"),
        ("9 p.m. Eastern Daylight Time", "9 p.m. [ZONE]"),
        ("09:00 +0200 (CEST)", "09:00 ([ZONE])"),
        ("09:00 GMT, 09:00 GMT+1", "09:00 [ZONE], 09:00 [ZONE]"),
        *((same, same) for same in ["09:00-10:00", "9:00-17:00", "08:00 AST 45"]),
    ],
)
def test_zones_are_told_from_ranges_and_results(old, new):
    assert edited(old, zone_edits(old)) == new
