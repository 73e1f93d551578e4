import json
import random
import re
import unicodedata
from datetime import date, timedelta

import pytest

import reticent
from reticent.core.errors import InputError, UsageError
from reticent.text.dates import read_date
from reticent.text.finders import Finder, crf, local_patterns
from reticent.text.finders.detection import language_of
from reticent.text.finders.locales import LANGUAGES

ITALIAN = "Il paziente è stato ricoverato per una polmonite e non ha più febbre da ieri."
MIXED = ["Write to ann@example.org.", ITALIAN, "No news."]
#: What must go is between bars. All else must stay.
NOTES = {
    "es": "Paciente: |Nerea Olabarría Quintana|, de |93| años, con DNI |12345678Z|. Vive en "
    "|C/ Montera, 27| con su hija |Pilar|. Ingresó el |3 de marzo de 2021| por disnea. Enfermedad "
    "de Parkinson desde hace 5 años. Plaquetas 45000/mm3. Toma Sintrom 4 mg. Tel. |612 345 678|.",
    "de": "Wir berichten über Frau |Waltraud Öztürk|, geb. |3. März 1931|, wohnhaft "
    "|Lindenstraße 12|. Die |93|-jährige Patientin wurde mit Tumoranämie aufgenommen. Kein Hinweis "
    "auf Metastasen der Leber. Morbus Crohn. Marcumar 3 mg 1-0-0. Rückfragen unter |030/1234567|.",
    "fr": "J'ai revu Mme |Éliane KERGOAT|, âgée de |93| ans, domiciliée |12 bis, rue des Lilas|. "
    "Hospitalisée le |1er août 2021| pour une pneumopathie. Maladie de Horton depuis 3 ans, sous "
    "Cortancyl 20 mg. N° SS |2 55 08 14 168 025 38|. Son fils |Loïc| est au |06 12 34 56 78|.",
}


def code_of(text):
    return getattr(language_of(text), "code", None)


def masked(note):
    parts = note.split("|")
    return "".join("*" * len(part) if n % 2 else part for n, part in enumerate(parts))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Der Patient wurde mit Fieber aufgenommen und ist beschwerdefrei.", "de"),
        ("LE PATIENT EST VENU AVEC SA FILLE POUR UNE DOULEUR.", "fr"),
        ("Dolor abdominal desde ayer.", "es"),
        ("Prénom : Alice", "fr"),
        (ITALIAN, None),
        ("O doente foi internado com uma pneumonia e já não tem febre.", None),
        (
            "Potilas saapui vastaanotolle kovan päänsäryn vuoksi eikä lääkitys auttanut lainkaan.",
            None,
        ),
        ("Пациент поступил вчера вечером.", None),
        ("患者昨天因发热入院治疗。", None),
        ("", "en"),
        ("María de la Cruz y del Río was seen in Los Angeles by her doctor.", "en"),
        ("hx htn, afib, gerd, ckd; meds lisinopril apixaban omeprazole furosemide statin", "en"),
        ("CHIEF COMPLAINT\n\nAbdominal pain.\n\nPatient reports hypertension.", "en"),
        ("Jo Hughes, Suite 501", "en"),
    ],
)
def test_the_language_is_told(text, code):
    assert code_of(text) == code


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_each_document_is_read_in_its_own_language(form):
    notes = [unicodedata.normalize(form, note) for note in NOTES.values()]
    release = reticent.text_redact([note.replace("|", "") for note in notes], replace="mask")
    assert release.texts == [*map(masked, notes)]
    assert release.facts["languages"] == {"de": 1, "es": 1, "fr": 1}


def test_another_is_left_out_and_counted_and_the_others_keep_their_places():
    release = reticent.text_redact(MIXED)
    assert release.texts == ["Write to [EMAIL].", None, "No news."]
    assert len(release.table) == 2 and release.facts["documents_in_other_languages"] == 1
    assert release.originals == MIXED[::2] and [name for name, _ in release.left_out] == ["1"]
    assert reticent.text_redact(MIXED, reviewed=release.spans).texts == release.texts


def test_alone_it_is_refused_unless_the_user_insists():
    with pytest.raises(InputError, match="`language"):
        reticent.text_redact(text=ITALIAN)
    assert reticent.text_redact(text=ITALIAN, language="es").facts["documents"] == 1
    with pytest.raises(UsageError, match="es, de, fr"):
        Finder(language="it")


@pytest.mark.parametrize(
    ("code", "valid", "mistyped"),
    [
        ("es", "12345678Z", "12345678A"),
        ("es", "X1234567L", "X1234567T"),
        ("fr", "255081416802538", "255081416802539"),
    ],
)
def test_a_checksum_makes_a_national_number_sure_and_failing_it_clears_none(code, valid, mistyped):
    (sure,), (unsure,) = Finder(language=code).find_all([valid, mistyped])
    assert sure.score > 0.8 > unsure.score
    assert (unsure.start, unsure.end) == (0, len(mistyped))


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("de", "3. April 2021", "3. Mai 2021"),
        ("de", "Montag", "Mittwoch"),
        ("de", "30. Jänner", "1. März"),
        ("fr", "1er mai 2021", "31 mai 2021"),
        ("fr", "15 mai", "14 juin"),
        ("fr", "03/04/2021", "03/05/2021"),
        ("es", "3 de marzo de 2021", "2 de abril de 2021"),
    ],
)
def test_a_date_moves_within_its_language(code, old, new):
    assert read_date(old, None, LANGUAGES[code]).shifted(30) == new


@pytest.mark.parametrize("code", NOTES)
def test_every_day_of_the_year_is_found_whole(code):
    draw = random.Random(0)
    days = [date(2020, 1, 1) + timedelta(draw.randrange(366)) for _ in range(60)]
    first = {"es": "1 de enero de 2020", "de": "1. Januar 2020", "fr": "1 janvier 2020"}[code]
    written = read_date(first, None, LANGUAGES[code])
    texts = [written.shifted((day - written.when).days) for day in days]
    texts += [day.strftime(draw.choice(["%d.%m.%Y", "%d/%m/%y", "%d %m %Y"])) for day in days]
    for text, found in zip(texts, Finder(language=code).find_all(texts), strict=True):
        assert [f[:3] for f in found] == [(0, len(text), "DATE")], text


def test_stand_ins_are_of_the_language_and_keep_what_names_nobody():
    from faker.providers.person.de_DE import Provider

    text = "Befund von Dr. med. Phil Brandstätter, Lindenstraße 12, an die Kollegen geschickt."
    new = reticent.text_redact(text=text, replace="surrogate").text
    match = re.fullmatch(r"Befund von Dr\. med\. (\w+) (\w+), (\w+)straße \d\d, an die .*", new)
    assert match[1] != "Phil" and match[2] in Provider.last_names and match[3] != "Linden"


def test_a_name_is_not_followed_into_a_noun_or_an_eponym():
    texts = [
        "Herr Fieber und Frau Inge Crohn sind heute gekommen.",
        "Sie hat seit gestern Fieber bei Morbus Crohn.",
    ]
    assert reticent.text_redact(texts).texts[1] == texts[1]


def test_a_model_keeps_its_language_and_can_replace_the_shipped_one(tmp_path):
    words = ["Laterne", "Kiesel", "Walnuss", "Sattel"]
    labelled = [
        {
            "text": f"Die Quelle {word} hat mit Anna Schmidt gesprochen.",
            "spans": [{"start": 11, "end": 11 + len(word), "kind": "PERSON"}],
        }
        for word in words * 10
    ]
    trained = reticent.text_train(labelled)
    trained.save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["language"] == "de"
    assert trained.facts["held_out_model_only"]["precision"] == 1
    assert trained.facts["held_out"]["precision"] < 0.5
    text = "Die Quelle Kerze hat mit Anna Schmidt gesprochen. Sie ist unter a@example.org."
    alone = reticent.text_redact(text=text, model=path, model_only=True).text
    assert alone == "Die Quelle [PERSON] hat mit Anna Schmidt gesprochen. Sie ist unter [EMAIL]."
    with pytest.raises(UsageError, match="needs"):
        reticent.text_redact(text=text, model_only=True)


@pytest.mark.parametrize("code", NOTES)
def test_a_shipped_model_is_of_its_language_and_all_its_patterns_compile(code):
    language = LANGUAGES[code]
    assert crf.shipped(language).language is language
    for rule in local_patterns.rules(language, 90)._rules:
        assert list(rule.find("", [0])) == []
