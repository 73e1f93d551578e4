"""Write survey.csv to the current folder: a made-up household survey with sampling weights."""

import csv
import random
from pathlib import Path

draw = random.Random(1)
with Path("survey.csv").open("w", newline="") as file:
    out = csv.writer(file)
    out.writerow(["hh", "region", "tenure", "sex", "age", "illness", "weight"])
    for household in range(600):
        region, tenure = draw.randrange(4), draw.choice(["owner", "tenant"])
        shared = [household, ["north", "east", "south", "west"][region], tenure]
        for _ in range(draw.randint(1, 4)):
            illness = draw.choice(["none", "mild", "grave"])
            out.writerow(
                [*shared, draw.choice("FM"), draw.randint(0, 85), illness, 80 + 20 * region]
            )
