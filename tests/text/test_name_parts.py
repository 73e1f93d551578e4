import pytest

import reticent

GONE = {
    "Cc: Baker, Tom; Young, Rose M.; Price Jr., Earl\nSubject: rota": "Baker Young Rose Price Earl",
    "GREEN, MARTIN  DOB 01/02/1960": "GREEN MARTIN",
    "Patient name: LONG, GRACE": "LONG GRACE",
    'William "Buzz" Harrow rang.': "William Buzz Harrow",
    "A note from Mr Szczepa-\nnowski came.": "nowski",
    "Please file it.\nRegards,\nJMB": "JMB",
    "Seen: Dav1d W1lson, O1/l2/l960": "Dav1d W1lson l960",
    "DAUGHTER JOY CALLED.": "JOY",
    "Username: tbaker Password: bluekettle!": "tbaker bluekettle",
    "Discharged 4/2, back on the ward 4/17.": "4/2 4/17",
    "96F admitted. Patient is 96.": "96",
}
KEPT = [
    "Strength 5/5, pain 7/10, a 2/6 murmur. Take 1/2 tablet.",
    "SON WILL CALL.",
    "The login failed and the password was reset.",
    "Temp 101F overnight.",
    "It has 95M rows.",
]


@pytest.mark.parametrize("text", GONE)
def test_no_part_is_left(text):
    out = reticent.text_redact(text=text).text
    assert [word for word in GONE[text].split() if word in out] == []


def test_their_lookalikes_stay():
    assert reticent.text_redact(KEPT).texts == KEPT
