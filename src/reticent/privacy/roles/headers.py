"""What column headers say, in English, German, French and Spanish.

Each pattern is searched for in a header's ``name_words``. German joins its words, and statistical
packages abbreviate theirs, so a stem that cannot be mistaken may have letters around it.
"""

import re

from reticent.privacy.lexicon import fold


def name_words(name: str) -> str:
    """A header as plain words: ``birthDate`` gives ``birth date``, and ``Prénom`` ``prenom``."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name
    )
    return " ".join(re.findall(r"[^\W_]+", fold(spaced.replace("#", " no "))))


def any_word(pattern: str) -> re.Pattern[str]:
    """Finds any of the alternatives as whole words, or their plurals."""
    return re.compile(rf"\b(?:{' '.join(pattern.split()).replace(' | ', '|')})s?\b")


_PEOPLE = """patient | person | customer | client | user | member | employee | subject | student |
    participant | respondent | citizen | individual | beneficiary | staff | pupil | applicant |
    worker | donor | voter | player | resident | inmate | candidate | volunteer | child | woman |
    pat | pt | cust | emp | subj | pers | resp | indiv |
    patienten | personen | personal | kunden? | mitarbeiter | mitglieds? | versicherten? |
    teilnehmer | proband(?:en)? | schu?e?ler | benutzer | matrikel |
    personne | individu | salarie | employe | adherent | assure | eleve | etudiant | usager |
    utilisateur | paciente | persona | cliente | empleado | usuario | afiliado | alumno | socio"""
_NUMBER = """id | no | nr | nbr | num | number | key | code | ref | identifier | nummer | kennung |
    numero | identifiant | codigo | identificador"""
_OF = "(?: (?:de la | del? | du | d | de l))?"
_OTHER_PEOPLE = r"""spouse | partner | husband | wife | mother | father | parent | guardian | kin |
    relative | contact | sibling | son | daughter | carer | caregiver | guarantor | manager |
    supervisor | physician | doctor | dr | gp | nurse | surgeon | clinician | consultant |
    therapist | attending | provider | teacher | officer | agent | interviewer | author | owner |
    by | ehe\w+ | mutter | vater | angehorige\w* | \w*arzt | \w*arztin | vorgesetzte\w* |
    betreuer\w* | ansprechpartner\w* | conjoint | epou(?:x | se) | mere | pere | tuteur | medecin |
    responsable | conyuge | espos[oa] | madre | padre | tutor | medico | jefe"""

# Who the row is about.
PERSON_KEY = any_word(
    rf"""(?:{_PEOPLE}) ?(?:{_NUMBER}) | (?:{_NUMBER} | n | cod){_OF} (?:{_PEOPLE})$ |
    ssn | social security (?:no | number) | mrn | nhs(?: no | number)? | medical record |
    passport | national id | national insurance | u?subjid | user ?name |
    \w*versicherungs ?(?:nummer | nr) | steuer ?id | \w*ausweis ?(?:nummer | nr) | kvnr |
    nir | ipp | matricule | securite sociale | passeport |
    dni | nif | curp | nhc | cedula | pasaporte | seguridad social | historia clinica"""
)
#: ``subject`` may be taught at school, and ``pid`` a party, so their values must bear them out.
PERSON_WORD = any_word(rf"^(?:{_PEOPLE} | pid | pseudonym)$")
OWN_KEY = any_word(r"^(?:id | uid | uuid)$")
KEY = any_word(
    r"""id | identifier | key | index | row | ^unnamed | rowname | identifiant | identificador |
    kennung | \w*nummer | (?:hh? | fam | family | case | house | household)id | id(?:code | no |
    num)"""
)
NUMBERED = any_word(rf"(?:{_NUMBER})$ | ^(?:numero | codigo | code)")
HOUSEHOLD = any_word(
    rf"""^(?:(?:{_NUMBER}){_OF} )?(?:household | family | fam | hh | dwelling | haushalts? |
    familien? | menage | famille | foyer | hogar | familia | vivienda)(?: ?(?:{_NUMBER}))?$ |
    hh?id"""
)
#: Things that many people share.
CLUSTER = any_word(
    rf"""^(?:school | class(?:room)? | site | cent(?:er | re) | team | firm | company | store |
    branch | ward | department | cluster | psu | strat(?:um | a) | village | district | county |
    state | region | area | product | item | sku | prov(?:ider)? | schule | klasse | ecole |
    classe | escuela | produ(?:kt | it | cto))(?: ?(?:{_NUMBER}))?$ | ^(?:hospital | clinic)$"""
)

# Direct identifiers.
CONTACT = any_word(
    r"""e ?mail | (?:tele | cell)?phone | mobile | tel | telefon\w* | handy\w* | rufnummer |
    courriel | portable | correo | movil | celular"""
)
FULL_NAME = any_word(
    rf"""^(?:(?:{_PEOPLE} | full) ?)?name$ | ^(?:nom | nombre){_OF} (?:{_PEOPLE} | completo?)$ |
    nom (?:et )?prenom | nombre (?:y )?apellido"""
)
#: French ``nombre de`` counts things.
NAME_PART = any_word(
    r"""(?:first | last | middle | given | family | sur | fore | nick | maiden | [flm] | vor |
    nach | zu | familien | geburts | madchen) ?name | ^nom$ | nom (?:de famille | de naissance |
    d usage | de jeune fille) | prenom | ^nombre$ | apellido | (?:first | middle | last) initial"""
)
NAME = any_word(r"\w*name | nom | nombre | first | last | middle | maiden")
OTHER_PERSON = any_word(
    rf"(?:{_OTHER_PEOPLE})(?: ?name)?$ | (?:nom | nombre){_OF} (?:{_OTHER_PEOPLE})"
)
OTHER_PERSON_KEY = any_word(rf"(?:{_OTHER_PEOPLE}) ?(?:id | identifier | name)")
EMPLOYER = any_word(
    r"""(?:employer | workplace | arbeitgeber | firma | employeur | entreprise | empleador |
    empresa)(?: ?name)?$ | ^company(?: name)?$"""
)
IDENTIFIER = any_word(
    r"""^name | initials | address | addresse | street | iban | fax | url | ip |
    imei | uuid | guid | vin | (?:licen[cs]e | number) plate | social security$ |
    (?:account | card | licen[cs]e | policy | serial | insurance | record | case | chart | badge)
    (?:no | number) | adresse | anschrift | strasse | hausnummer | \w*kennzeichen |
    (?:konto | fall | akten) ?(?:nummer | nr) | rue | immatriculation | dossier |
    direccion | domicilio | calle | matricula | expediente"""
)
FREE_TEXT = any_word(
    r"""note | comment | remark | narrative | free text | feedback | message | memo |
    (?:be | an)merkung(?:en)? | notiz(?:en)? | kommentare? | freitext | commentaire | remarque |
    comentario | observacione | nota"""
)

# Private matters.
_HEALTH = r"""\w*diagnos\w* | diag | dx | disease | ill(?:ness)? | condition | disorder | icd |
    snomed | loinc | symptom | hiv | aids | cancer | tumou?r | diabet\w* | asthma | stroke | heart |
    hypertens\w* | depress\w* | anxiety | dementia | epilep\w* | seizure | \w{4,}itis | o?edema |
    infect\w* | injur\w* | pain | \w*chronic | allerg\w* | comorbid\w* | relapse | recurrence |
    (?:head | back)ache | treatment | trt | rx | medication | drug | dose | dosage | prescription |
    procedure | surgery | transplant | \w*therapy | chemo | vaccin\w* | hospitali[sz]\w+ |
    disab\w* | pregnan\w* | abortion | contracept\w* | mental | psych\w* | suicid\w* |
    health(?:care)? | hlth | (?:test | lab) result | cause of death | \w*smok\w* | cig(?:arette)? |
    tobacco | alcohol\w* | ethanol | drink\w* | cannabis | marijuana | cocaine | heroin |
    \w*krankheit\w* | \w*erkrankung\w* | befund\w* | behandlung\w* | \w*therapie | medikament\w* |
    gesundheit\w* | \w*behinder\w* | schwanger\w* | \w*raucher\w* | alkohol\w* | todesursache |
    maladie | pathologie | traitement | medicament\w* | sante | handicap | grossesse | fumeur |
    tabac | alcool | cim | enfermedad(?:es)? | patologia | tratamiento | medicacion | salud |
    discapacidad | embarazo | fumador | cie"""
_FINDINGS = r"""(?!diploma | oklahoma)\w{3,}(?:a?emia | oma | osis | pathy | ectomy | plasty |
    algia) | metasta\w+ | lesion | fracture | sepsis | ascites | obes\w+ | overdose | addict\w* |
    n?disease | sick\w* | impair\w* | complication | readmi\w+ | treat | antibiotic | insulin |
    statin | opioid | radiation | dialysis | cholesterol | chol | glucose | hba 1 c | creatinine |
    albumin | bili(?:rubin)? | platelet | ha?emoglobin | triglyceride | systolic | diastolic |
    blood pressure | viral load | cd 4 | biopsy | (?:doctor | physician | hospital) visit"""
_MONEY = r"""\w*income\w* | \w*(?:fam | hh | hhn | wife | net | tot | pers)inc | (?:l | ln |
    log)?inc | \w*salar(?:y | ie)$ | salary | (?:l | ln | log | hr)?wage | (?:l | ln |
    log)?earn(?:ing)? | pay | compensation | debt | wealth | asset | saving | net worth | poverty |
    credit score | bonus | capital (?:gain | loss | losse) | dividend | \w*einkommen | \w*gehalt |
    \w*lohn | verdienst | schulden | vermo?e?gen | salaire | revenu | remuneration | dette |
    patrimoine | salario | sueldo | ingreso$ | ingresos | renta | deuda"""
_BELIEF_AND_CONDUCT = r"""relig\w* | politic\w* | vote | party | sexual\w* | orientation | union |
    criminal | crime | prison\w* | incarcerat\w+ | conviction | offen[cs]e | arrest | password |
    konfession | partei\w* | gewerkschaft\w* | vorstrafen? | passwort | politique | parti |
    syndica\w+ | sexuelle | condamnation | mot de passe | partido | voto | sindica\w+ |
    antecedente | contrasena"""
SENSITIVE = any_word(f"{_HEALTH} | {_FINDINGS} | {_MONEY} | {_BELIEF_AND_CONDUCT}")
#: ``fecha de ingreso`` is a day of admission, and ``age at diagnosis`` an age.
NOT_THE_MATTER = any_word("^age | ^fecha | ^date | date$ | ^year of | year$ | age$")

# What others could know.
SEX = any_word("sex | gender | female | male | geschlecht | sexe | sexo | genero")
BIRTH = any_word(
    r"""dob | yob | birth ?(?:date | day | year | yr | dt) | (?:date | year) of birth | born |
    geburts ?(?:datum | jahr | tag) | geb datum | geboren | jahrgang |
    (?:date | annee)(?: de)? naissance | (?:fecha | ano)(?: de)? nacimiento"""
)
ANCESTRY = any_word(r"race | ethn\w* | raza | etnia")
AGE = any_word(r"age(?:yr | year | month | day)? | (?:lebens)?alter | edad")
TIME = any_word(
    r"""year | yr | wave | round | period | visit | session | trial | occasion | time | day | week |
    month | quarter | date | dt | jahr | welle | monat | woche | tag | \w*datum | annee | vague |
    mois | semaine | jour | visite | ano | ola | mes | semana | dia | fecha | visita"""
)
POSTCODE = any_word(r"zip ?(?:code)? | post ?code | postal | plz | postleitzahl | zcta | ^cp$")
SMALL_PLACE = any_word(
    r"""city | town | township | village | county | countie | parish | borough | precinct |
    district | municipality | suburb | neighbou?rhood | tract | block group | census block | puma |
    [lm]soa | fips | nuts | geocode | lat(?:itude)? | lon(?:g | gitude)? | lng | location |
    birth ?place | place of birth | hospital | facility | clinic | (?:wohn | geburts)?ort |
    stadt\w* | gemeinde | (?:land)?kreis | bezirk | krankenhaus | klinik | ville | commune |
    quartier | canton | arrondissement | lieu | hopital | ciudad | municipio | localidad | barrio |
    distrito | comarca | lugar"""
)
SAMPLING_WEIGHT = any_word(
    r"""\w*wgh?t\w* | \w*wt | \w*weight | \w*gewicht | hochrechnung\w* | poids | ponderation |
    peso | ponderador | factor"""
)


def tells_a_trait(name: str) -> bool:
    """Whether a header names something that helps to tell one person's rows."""
    return any(words.search(name_words(name)) for words in (SEX, BIRTH, AGE, TIME))
