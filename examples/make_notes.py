"""Write notes.jsonl: generated notes about the first people in patients.csv."""

import csv
import json
import random
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

HERE = Path(__file__).parent
CITIES = ["Boston", "Chicago", "Denver", "Seattle", "Portland"]


def notes(patient, draw):
    title = "Ms" if patient["sex"] == "F" else "Mr"
    first = date(2025, 1, 1) + timedelta(draw.randrange(330))
    second = first + timedelta(draw.choice([7, 14, 28]))
    age = (first - date.fromisoformat(patient["birth_date"])).days // 365
    yield (
        f"{title} {patient['name']}, aged {age}, lives in {draw.choice(CITIES)}. Seen on "
        f"{first.day} {first:%B %Y} for {patient['diagnosis']}. "
        f"Phone 617-555-01{draw.randrange(100):02}."
    )
    yield f"Follow-up on {second}: {title} {patient['name'].split()[1]} is better."


if __name__ == "__main__":
    draw = random.Random(1)
    with (HERE / "patients.csv").open() as source, (HERE / "notes.jsonl").open("w") as file:
        for patient in islice(csv.DictReader(source), 60):
            for number, text in enumerate(notes(patient, draw), 1):
                who = patient["patient_id"]
                print(
                    json.dumps({"id": f"{who}-{number}", "patient": who, "text": text}), file=file
                )
