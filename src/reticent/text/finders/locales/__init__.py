"""The languages that the finders read."""

from reticent.text.finders.language import ENGLISH
from reticent.text.finders.locales.french import FRENCH
from reticent.text.finders.locales.german import GERMAN
from reticent.text.finders.locales.spanish import SPANISH

LANGUAGES = {language.code: language for language in (ENGLISH, SPANISH, GERMAN, FRENCH)}
