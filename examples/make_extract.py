"""Write patients.csv and conditions.csv to the current folder: made up, in Synthea's layout."""

import random
from datetime import date, timedelta
from pathlib import Path

OTHERS = ["I10", "J45.9", "M54.5", "F32.9", "K21.9", "N39.0", "H52.1"]
DIABETES = "E11.9"

draw = random.Random(1)
patients, conditions = ["Id,BIRTHDATE,GENDER"], ["START,PATIENT,CODE"]
for patient in range(1000):
    born = date(1940, 1, 1) + timedelta(draw.randrange(21_900))
    patients.append(f"{patient},{born},{draw.choice('FM')}")
    codes = draw.sample(OTHERS, draw.randint(2, 4))
    if draw.random() < (2005 - born.year) / 200:
        codes.append(DIABETES)
    for code in codes:
        conditions.append(f"{date(2010, 1, 1) + timedelta(draw.randrange(5000))},{patient},{code}")
Path("patients.csv").write_text("\n".join(patients) + "\n")
Path("conditions.csv").write_text("\n".join(conditions) + "\n")
