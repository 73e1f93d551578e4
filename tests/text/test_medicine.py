import pytest

import reticent


@pytest.mark.parametrize("replace", ["tag", "surrogate"])
def test_medicine_stays(replace):
    texts = [
        "Neurologic: Denies syncope. Gastrointestinal: Denies melena, endorses dysphagia.",
        "We will hold Eliquis and start Lovenox. She takes Zorvexa 20 mg 1-0-0-1.",
        "Medications: Lipitor, Zorvexa and Synthroid.",
        "Ferritin 12500, CK was 48000. Pressures ran 150-160/90-95.",
        "Dx: S72.001A, CPT 27130. Stage ypT2N0M0. UGT1A1 and BRCA2 c.5946delT.",
        "Positive Phalen and Finkelstein. Epworth Sleepiness Scale 12.",
    ]
    assert reticent.text_redact(texts, replace=replace).texts == texts


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Dyspnea, edema and syncope. Please have Nakamura sign the consent.", "Nakamura"),
        ("Dyspnea, edema and syncope. Okafor's test was normal.", "Okafor"),
        ("Dyspnea, edema and syncope. Kowalski test results are back.", "Kowalski"),
        ("Seen by Dr. Lasix for edema.", "Lasix"),
        ("Allergies: Bactrim, Jennifer.", "Jennifer"),
        ("Platelets low, MRN 45000.", "45000"),
        ("Platelets 617-555-0100.", "0100"),
        ("Allegra has dyspnea and takes Lipitor.", "Allegra"),
    ],
)
def test_an_identifier_among_medicine_still_goes(text, secret):
    assert secret not in reticent.text_redact(text=text).text
