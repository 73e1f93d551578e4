"""A party's ledger holds it to its agreements, wherever its key goes."""

import shutil
from pathlib import Path

import pytest

from reticent.core.errors import GuaranteeError, InputError
from reticent.joint.net.identity import read_identity
from reticent.joint.session import Seat
from reticent.privacy.budget import Budget
from reticent.privacy.ledger import Ledger

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SAMPLES, tmp_path / "party"))


def seat(folder, name):
    return Seat.find(folder / "tally.toml", name, folder / f"{name}.key")


def test_a_stored_log_becomes_the_ledger_once(folder):
    for _ in range(2):
        left = seat(folder, "left")
        assert left.log.usage(left.agreement) == left.log.usage() == Budget(0.5, 0, 1)
    assert [entry.outcome for entry in Ledger(left.log.path).entries()] == ["started", "finished"]
    assert left.identity.signing_secret == read_identity(SAMPLES / "left.key").signing_secret


def test_a_damaged_stored_log_is_not_taken_for_an_empty_one(folder):
    (folder / "left.log.jsonl").write_text("{cut")
    with pytest.raises(InputError, match="past runs are unknown"):
        seat(folder, "left")


@pytest.mark.parametrize("name", ["left", "right"])
def test_a_stored_key_works_and_from_then_on_needs_its_ledger(folder, name):
    seat(folder, name).log.path.unlink()
    with pytest.raises(InputError, match="no ledger"):
        seat(folder, name)


def test_only_a_run_that_opened_something_counts(folder):
    right = seat(folder, "right")
    once = right.agreement
    once.runs = 1
    with pytest.raises(OSError, match="cut"), right.log.running(once, "a", 0.5, lambda: False):
        raise OSError("cut")
    assert right.log.usage() == Budget()
    with right.log.running(once, "b", 0.5, lambda: True):
        assert right.log.usage(once).count == 1
    with pytest.raises(GuaranteeError, match="allows 1 run"), right.log.running(once, "c", 0, bool):
        pass
