#!/usr/bin/env python3
"""Writes the example data beside this file. All of it is made up, and the same every time."""

import csv
import json
import random
from datetime import datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
START = datetime(2026, 1, 1)
CITIES = [
    ("Oslo", "Norway", "north", 5),
    ("Lima", "Peru", "west", 8),
    ("Pune", "India", "east", 7),
    ("Kōbe", "Japan", "east", 3),
    ("São Paulo", "Brazil", "west", 9),
    ("Accra", "Ghana", "south", 4),
    ("Perth", "Australia", "south", 2),
]
PRICES = {"tea": 2.5, "rice": 1.25, "salt": 0.5, "coffee": 6.0, "cocoa": 4.75, "honey": 8.0}
PAGES = {"/": 10, "/search": 6, "/item": 8, "/cart": 3, "/pay": 1, "/help": 1}


def write_csv(name: str, header: str, rows: list[list[object]]) -> None:
    with (HERE / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def sale(rng: random.Random, number: int) -> list[object]:
    city = rng.choices(CITIES, [city[3] for city in CITIES])[0][0]
    item = rng.choice(list(PRICES))
    price = f"{PRICES[item] * rng.uniform(0.8, 1.3):.2f}" if rng.random() > 0.01 else ""
    day = START + timedelta(days=number * 90 // 2001)
    return [number, day.date(), city, item, rng.randint(1, 12), price]


def visit(rng: random.Random) -> tuple[int, str, int]:
    user = int(rng.paretovariate(0.4)) % 250 + 1
    page = rng.choices(list(PAGES), list(PAGES.values()))[0]
    return user, page, rng.choices([200, 304, 404, 500], [85, 8, 5, 2])[0]


def event(rng: random.Random, number: int) -> str:
    user, page, status = visit(rng)
    record = {
        "time": f"{START + timedelta(minutes=4 * number):%Y-%m-%dT%H:%M:%S}Z",
        "level": "error" if status == 500 else "warn" if status == 404 else "info",
        "path": page,
        "ms": round(rng.lognormvariate(3.5, 0.8)),
        "user": {"name": f"u{user}", "plan": "pro" if user % 3 == 0 else "free"},
        "tags": rng.sample(["mobile", "new", "promo"], rng.randint(0, 2)),
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


def request(rng: random.Random, number: int) -> str:
    user, page, status = visit(rng)
    time = f"{START + timedelta(minutes=4 * number):%d/%b/%Y:%H:%M:%S} +0000"
    return f'192.0.2.{user} - - [{time}] "GET {page} HTTP/1.1" {status} {rng.randint(200, 9000)}\n'


def main() -> None:
    rng = random.Random(1)
    write_csv("cities.csv", "city country zone", [list(city[:3]) for city in CITIES])
    write_csv("sales.csv", "id date city item qty price", [sale(rng, n) for n in range(1, 2001)])
    (HERE / "events.jsonl").write_text("".join(event(rng, n) for n in range(1000)))
    (HERE / "access.log").write_text("".join(request(rng, n) for n in range(1000)))


if __name__ == "__main__":
    main()
