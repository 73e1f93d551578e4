"""Write two hospitals' generated records into this folder. They share patients, but no id."""

import csv
import datetime
import random
from math import exp
from pathlib import Path

SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in ("a", "e", "i", "o", "an")]
draws = random.Random(0)


def name():
    return "".join(draws.choices(SYLLABLES, k=3)).capitalize()


def mistyped(text):
    place = draws.randrange(len(text))
    return text[:place] + text[place + 1 :] if draws.random() < 0.12 else text


def write(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *draws.sample(rows, len(rows))])


if __name__ == "__main__":
    clinic, cardiac = [], []
    for person in range(1000):
        given, family = name(), name()
        born = datetime.date(1940, 1, 1) + datetime.timedelta(draws.randrange(18000))
        smoker, bmi = draws.random() < 0.3, round(draws.gauss(27, 4))
        infarct = draws.random() < 1 / (1 + exp(1.5 - 0.9 * smoker - 0.1 * (bmi - 27)))
        if person < 800:
            clinic.append([given, family, born, "yes" if smoker else "no", bmi])
        if person >= 200:
            names = [mistyped(given), mistyped(family).upper()]
            names = names[::-1] if draws.random() < 0.03 else names
            cardiac.append([*names, born, "yes" if infarct else "no"])
    write("clinic.csv", ["given", "family", "born", "smoker", "bmi"], clinic)
    write("cardiac.csv", ["given", "family", "born", "infarct"], cardiac)
