"""Closed classes of German words, as written in Germany, Austria and Switzerland."""

from reticent.text.finders.language import Language
from reticent.text.finders.words import UNITS

GERMAN = Language(
    "de",
    "German",
    classes={
        "unit": f"{UNITS} ie tbl tabl tabletten kps tropfen gtt hub amp ul nl",
        "particle": "van de del della di da dos du la le el al bin ben ten ter",
        "street": "straße str gasse weg platz allee ring damm ufer chaussee steig markt postfach",
        "area": "stadt ort wohnort geburtsort gemeinde kreis landkreis bezirk kanton land dorf",
        "saint": "sankt st bad",
        "clinic": "klinik kliniken klinikum krankenhaus spital hospital praxis mvz kh lkh akh",
        "ward": (
            "station abteilung abt ambulanz zimmer sprechstunde sekretariat zentrum labor "
            "notaufnahme"
        ),
        "body": (
            "universität hochschule schule gymnasium institut stiftung verein ministerium amt "
            "gericht polizei"
        ),
        "company": "gmbh ggmbh ag ohg gbr firma bank versicherung",
        "title": "herr herrn frau fräulein hr hrn fr frl dr dres drs prof mag pd",
        "degree": (
            "med dent vet univ rer nat phil habil dipl psych ing priv doz prim mult sc msc mba "
            "phd mph"
        ),
        "rank": (
            "doktor professor professorin arzt ärztin oa oä ca cä fa fä kollege kollegin kollegen "
            "kolleginnen koll direktor direktorin leiter leiterin leitung pfleger sr dgks dgkp "
            "primar primarius vorstand richter"
        ),
        "kin": (
            "ehefrau ehemann gatte gattin sohn tochter mutter vater bruder schwester partner "
            "partnerin freund freundin nachbar nachbarin onkel tante nichte neffe enkel enkelin "
            "oma opa eltern betreuer betreuerin lebensgefährte lebensgefährtin familie"
        ),
        "human": "patient patientin patienten pat kunde kundin kind zeuge zeugin versicherte",
        "name": "name namens vorname nachname familienname geburtsname heißt heiße gez betrifft",
        "greeting": "geehrte geehrter werte werter liebe lieber hallo grüßen grüße gruß",
        "born": "geb geboren geborene geburtsdatum",
        "address": "adresse anschrift wohnhaft whft wh wohnt plz",
        "contact": "telefon tel fax telefax mobil handy mail email durchwahl",
        "record": "nr nummer fall pid id svnr",
        "field": (
            "alter geschlecht datum diagnose diagnosen anamnese befund therapie medikation "
            "verlauf beurteilung procedere aufnahme entlassung betreff"
        ),
        "month": (
            "januar jänner februar feber märz maerz april juni juli september oktober november "
            "dezember"
        ),
        "may": "mai august",
        "weekday": "montag dienstag mittwoch donnerstag freitag samstag sonnabend sonntag",
        "period": "jahr jahre jahren monat monate monaten woche wochen tag tage tagen uhr",
        "currency": "euro eur franken chf",
        "ailment": (
            "morbus syndrom krankheit zeichen test score skala index klassifikation stadium grad "
            "typ reflex lymphom sarkom tumor zyste fraktur katheter operation op färbung virus "
            "formel level schema manöver versuch"
        ),
        "article": "der die das den dem des ein eine einer einem einen eines kein keine",
        "pronoun": "ich er sie es wir ihnen ihm ihn uns sich",
        "possessive": "mein meine ihr ihre ihren ihrer sein seine unser unsere unserer unserem",
        "be": "ist sind war waren wurde wurden hat",
        "and": "und oder sowie &",
        "of": "von",
        "in": "in im",
        "at": "bei beim",
        "on": "am an auf",
        "to": "nach zu zum zur bis",
        "from": "aus vom seit ab",
        "by": "durch",
        "for": "für über",
        "with": "mit ohne",
    },
    heads={
        "street": "straße str gasse allee platz weg chaussee ufer damm",
        "clinic": "klinik kliniken klinikum krankenhaus spital praxis pflegeheim",
        "ward": "station abteilung ambulanz zentrum sprechstunde",
        "body": "universität schule gericht institut kasse",
        "rank": "arzt ärztin therapeut therapeutin direktor direktorin leiterin",
        "record": "nummer",
        "ailment": "syndrom zeichen reflex",
    },
    cues={
        "short months": "jan jän feb febr mär mrz apr jun jul aug sep sept okt nov dez",
        "regions": "DE AT CH",
        "dated": "am vom bis zum seit ab ed datum",
        "id": (
            "nr nummer id pid piz fall fallnr fallzahl patnr svnr sv kvnr ahv lanr bsnr az "
            "aktenzeichen kennzeichen konto"
        ),
        "phone": "telefon tel fax telefax mobil handy durchwahl dw fon rufnummer piepser",
        "link": "nr nummer ist lautet unter",
        "room": "zimmer zi bett raum saal",
        "origin": "nationalität staatsangehörigkeit konfession religion",
        "called": "heißt heiße hieß namens",
        "password": "passwort kennwort benutzername benutzer",
        "name": "name vorname nachname familienname geburtsname patientenname",
        "address": "adresse anschrift",
    },
    capitalizes_nouns=True,
)
