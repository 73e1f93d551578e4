import pytest

import reticent
from reticent.core.errors import UsageError


def test_own_patterns_are_found_with_their_kinds():
    patterns = [r"\bq\d\b", r"locker (?P<it>\w+) -> location", "z*"]
    release = reticent.text_redact(text="Put q7 in locker green.", patterns=patterns)
    assert release.text == "Put [ID] in locker [LOCATION]."


@pytest.mark.parametrize("line", ["(secret", "secret -> NOTHING"])
def test_a_bad_pattern_is_refused_without_quoting_it(line):
    with pytest.raises(UsageError, match="entry 2") as error:
        reticent.text_redact(text="Hello.", patterns=["a", line])
    assert "secret" not in str(error.value)


def test_a_least_score_keeps_the_unsure_and_the_manifest_says_so():
    release = reticent.text_redact(text="It peaked at 73519, says ann@example.org.", min_score=0.8)
    assert release.text == "It peaked at 73519, says [EMAIL]."
    assert any("0.8" in gap for gap in release.manifest.guarantee.not_covered)
