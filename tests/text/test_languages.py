import pytest

import reticent
from reticent.core.errors import InputError
from reticent.text.languages import is_foreign

GERMAN = "Der Patient wurde mit Fieber aufgenommen und ist seit dem Abend beschwerdefrei."
MIXED = ["Write to ann@example.org.", GERMAN, "No news."]


@pytest.mark.parametrize(
    "text",
    [
        GERMAN,
        "LE PATIENT EST VENU AVEC SA FILLE POUR UNE DOULEUR.",
        "Potilas saapui vastaanotolle kovan päänsäryn vuoksi eikä lääkitys auttanut lainkaan.",
        "Пациент поступил вчера вечером.",
        "患者昨天因发热入院治疗。",
    ],
)
def test_another_language_is_told(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "María de la Cruz y del Río was seen in Los Angeles by her doctor.",
        "hx htn, afib, gerd, ckd; meds lisinopril apixaban omeprazole furosemide metformin statin",
    ],
)
def test_names_and_shorthand_are_english(text):
    assert not is_foreign(text)


def test_it_is_left_out_and_counted_and_the_others_keep_their_places():
    release = reticent.text_redact(MIXED)
    assert release.texts == ["Write to [EMAIL].", None, "No news."]
    assert len(release.table) == 2 and release.facts["documents_in_other_languages"] == 1
    assert release.originals == MIXED[::2] and release.left_out == [("1", "It is not in English.")]
    assert reticent.text_redact(MIXED, reviewed=release.spans).texts == release.texts


def test_alone_it_is_refused_unless_the_user_insists():
    with pytest.raises(InputError, match="`language"):
        reticent.text_redact(text=GERMAN)
    assert reticent.text_redact(text=GERMAN, language="en").facts["documents"] == 1
