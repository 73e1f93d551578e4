"""Identifiers are found by their values, and roles under headers in four languages."""

import random

import pytest

from reticent.io.table import Column
from reticent.privacy.roles import suggest_role

GIVEN = [
    "Ann",
    "Bob",
    "Carl",
    "Dora",
    "Emma",
    "Fred",
    "Jürgen",
    "Chloé",
    "Javier",
    "Priya",
    "Mohammed",
    "Olga",
]
FAMILY = [
    "Smith",
    "Jones",
    "Brown",
    "Davis",
    "Miller",
    "Young",
    "King",
    "Müller",
    "Lefèvre",
    "García",
    "Patel",
    "Nguyen",
]


def suggestion(name, make, rows=400):
    draw = random.Random(0)
    return suggest_role(Column.from_texts(name, [str(make(draw)) for _ in range(rows)]))


def one_of(*values):
    return lambda draw: draw.choice(values)


@pytest.mark.parametrize(
    "make",
    [
        one_of(*GIVEN),
        one_of(*FAMILY),
        one_of(*(name.upper() for name in FAMILY)),
        one_of(*FAMILY, *[""] * 200),
        lambda draw: f"{draw.choice(GIVEN)}{draw.randrange(999)}",
        one_of("Ann Lee", "Bo Diaz"),
        one_of("Smith, Emma", "Patel, Priya", "Jones, Carl", "unknown"),
        one_of("Dr. Smith", "Dr. Patel", "Dr. Nguyen"),
        one_of("J. Smith", "P. Patel", "T. Nguyen"),
        one_of("Acme Ltd", "Bolt GmbH", "Initech, Inc."),
        lambda draw: f"H-{draw.randrange(80) * 37:05}",
        lambda draw: f"Lindenstraße {draw.randrange(9) + 1}",
        lambda draw: f"{draw.randrange(9) + 1} rue des Lilas",
    ],
)
def test_identifiers_that_repeat_are_found_under_any_header(make):
    assert suggestion("x", make).role == "identifier"


@pytest.mark.parametrize(
    "values",
    [
        ["White", "Black", "Asian", "Other"],
        ["Brown", "Green", "Blue", "Gray"],
        ["Virginia", "Georgia", "Washington", "Ohio", "North Carolina"],
        ["Jordan", "Chad", "France", "El Salvador"],
        ["April", "May", "June", "July"],
        ["Husband", "Wife", "Own-child"],
        ["Baker", "Cook", "Farmer", "Teacher", "Nurse"],
        ["Boston", "Springfield", "San Diego", "Santa Clara", "Lyon"],
        ["ledig", "verheiratet", "geschieden"],
        ["10000-12500", "12500-15000", "15000-17500"],
    ],
)
def test_categories_that_resemble_names_stay(values):
    assert suggestion("x", one_of(*values)).role == "quasi-identifier"


@pytest.mark.parametrize(
    "codes",
    [
        [224295006, 73595000, 160903007, 444814009, 840539006, 10939881000119105],
        [224295006, 160903007, 444814009, 840539006],
        ["I10", "E11", "J45", "F32", "C50", "K21"],
        ["A10BA02", "C09AA05", "N02BE01"],
        ["8480-6", "29463-7", "2339-0", "718-7"],
    ],
)
def test_clinical_codes_are_sensitive_categories(codes):
    found = suggestion("CODE", one_of(*codes))
    assert (found.role, found.type) == ("sensitive", "category")


@pytest.mark.parametrize(
    ("role", "headers"),
    [
        ("identifier", "Patientennummer,Versicherten-Nr.,Nachname,Anschrift,Telefonnummer"),
        ("identifier", "N° patient,Numéro de sécurité sociale,Prénom,Courriel,Adresse"),
        ("identifier", "ID del paciente,DNI,Apellidos,Dirección,Teléfono,Historia clínica"),
        ("identifier", "ManagerName,next_of_kin,Hausarzt,Arbeitgeber,Employeur,Cónyuge"),
        ("sensitive", "Hauptdiagnose,Bruttogehalt,Konfession,Vorerkrankungen,Raucher"),
        ("sensitive", "Salaire,Revenus,Maladie,Diagnóstico,Ingresos,Religión,Tratamiento"),
        ("free text", "Bemerkungen,Commentaires,Observaciones"),
        (
            "quasi-identifier",
            "Geschlecht,Wohnort,Familienstand,Ville,Estado civil,Nombre d'enfants",
        ),
    ],
)
def test_headers_in_four_languages(role, headers):
    for header in headers.split(","):
        assert suggestion(header, one_of("xqa", "xqb", "xqc")).role == role, header


def test_a_relative_s_height_or_a_spouse_s_presence_names_nobody():
    assert suggestion("father", lambda draw: draw.randint(160, 190)).role == "quasi-identifier"
    assert suggestion("spouse", one_of("present", "absent")).role == "quasi-identifier"
