"""Closed classes of French words, as written in France, Belgium, Switzerland and Canada."""

from reticent.text.finders.language import Language
from reticent.text.finders.words import UNITS

FRENCH = Language(
    "fr",
    "French",
    classes={
        "unit": f"{UNITS} ui cp comprimé comprimés gélule gélules gouttes sachet ul mm3",
        "particle": "van von der den del della di da dos das el al ben bin mac",
        "street": (
            "rue avenue av ave boulevard bd bld blvd place pl chemin allée allées impasse quai "
            "route rte passage cours square faubourg chaussée villa cité ruelle sentier "
            "esplanade promenade lotissement hameau montée"
        ),
        "flat": "bis ter appartement appt apt bâtiment bât étage escalier cedex bp cs résidence",
        "area": "ville commune village département région pays quartier lieu",
        "saint": "saint sainte st ste",
        "clinic": "hôpital hôpitaux hop hospitalier polyclinique chu chr chru ch ghu ehpad centre",
        "medical": "clinique universitaire médical médicale santé",
        "ward": "service unité pôle secrétariat consultation urgences laboratoire cabinet",
        "body": (
            "université faculté institut fondation école lycée collège mairie ministère "
            "association tribunal caisse"
        ),
        "company": "sarl sas eurl société entreprise banque groupe",
        "title": "mr mme mmes mlle melle monsieur madame mademoiselle dr drs pr docteur professeur",
        "rank": (
            "médecin médecins interne internes externe infirmier infirmière ide chirurgien chef "
            "cadre praticien confrère consoeur consœur maître juge directeur directrice secrétaire "
            "ph pu cca mcu"
        ),
        "kin": (
            "épouse époux mari fils fille mère père parents frère soeur sœur conjoint conjointe "
            "compagne compagnon ami amie voisin voisine oncle tante cousin cousine neveu nièce"
        ),
        "human": "patient patiente client cliente homme femme enfant assuré assurée témoin",
        "name": "nom prénom prénoms nommé nommée appelle prénommé prénommée signé",
        "greeting": "cher chère bonjour salut merci cordialement confraternellement",
        "born": "née naissance ddn",
        "address": "adresse domicile domicilié domiciliée habite demeurant réside vit",
        "contact": "téléphone tél fax portable mobile mail email courriel",
        "record": "ipp nda nip nir ins rpps finess adeli dossier numéro séjour",
        "field": "âge sexe date motif antécédents traitement conclusion diagnostic examen objet",
        "month": "janvier février mars juin juillet août septembre octobre novembre décembre",
        "may": "avril mai",
        "weekday": "lundi mardi mercredi jeudi vendredi samedi dimanche",
        "period": "an ans année années mois semaine semaines jour jours heure heures",
        "currency": "euro euros eur francs chf",
        "ailment": (
            "maladie syndrome sd signe manoeuvre manœuvre test score échelle indice classification "
            "critères lymphome sarcome tumeur kyste fracture sonde type stade grade virus "
            "intervention réflexe coloration méthode technique loi"
        ),
        "article": "le la les l un une",
        "pronoun": "je j il elle nous vous ils elles se qui que qu",
        "possessive": "mon ma mes son sa ses notre votre leur",
        "be": "est sont était été ont",
        "and": "et ou &",
        "of": "de du des d",
        "in": "en dans",
        "at": "chez",
        "on": "sur sous",
        "to": "à au aux",
        "from": "depuis",
        "by": "par",
        "for": "pour",
        "with": "avec sans",
    },
    cues={
        "short months": "jan janv fév févr mar avr juil juill sep sept oct nov déc",
        "regions": "FR BE CH",
        "numbers": (
            "premier un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze "
            "quinze seize vingt vingts trente quarante cinquante soixante cent mil mille"
        ),
        "dated": "le du au date depuis",
        "id": (
            "ipp nda nip nir ins nss ss sécu sociale avs niss ramq dossier séjour matricule "
            "identifiant identification id passeport compte contrat référence réf rpps adeli"
        ),
        "phone": "téléphone tél fax télécopie portable mobile poste bip dect joignable joignables",
        "link": "n no nº numéro est le au de patient",
        "room": "chambre lit",
        "origin": "nationalité ethnie confession",
        "called": "appelle appelait prénomme prénommé prénommée",
        "password": "passe mdp identifiant",
        "name": "nom prénom prénoms",
        "address": "adresse domicile",
    },
)
