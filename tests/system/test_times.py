"""Times are held to Python's datetime and zoneinfo, on seeded samples around the hard days."""

import calendar
import random
import shutil
import struct
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

# With half-hour changes, changes at midnight, a skipped day, and summer time that runs backwards.
ZONES = [
    "Europe/Oslo",
    "America/New_York",
    "America/Sao_Paulo",
    "America/Nuuk",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "Asia/Jerusalem",
    "Pacific/Apia",
    "Europe/Dublin",
    "Africa/Casablanca",
]
ZONE_FILES = Path("/usr/share/zoneinfo")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)


def system_zone(name):
    """Python may come with zone files of its own, which can differ before 1970."""
    with (ZONE_FILES / name).open("rb") as file:
        return ZoneInfo.from_file(file)


def iso(moment):
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat()
    return (text.rstrip("0") if moment.microsecond else text) + "Z"


def around_changes(zone, rng):
    """Instants near each change of clock in some years, among them years past the file's table."""
    moments = []
    for year in [1945, 1985, 2011, 2024, 2037, 2038, 2100, rng.randrange(1970, 2400)]:
        days = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(day) for day in range(367)]
        for day, following in pairwise(days):
            if day.astimezone(zone).utcoffset() != following.astimezone(zone).utcoffset():
                moments += [day + timedelta(minutes=15 * i) for i in range(-8, 104)]
        moments += [day + rng.randrange(86400) * SECOND for day in rng.sample(days, 20)]
    return [moment - rng.randrange(2) * SECOND for moment in moments]


def month_ends(rng, count):
    moments = []
    for _ in range(count):
        year = rng.choice([1900, 1969, 2000, 2023, 2024, 2100, rng.randrange(1010, 9990)])
        first = datetime(year, rng.choice([1, 3, rng.randrange(1, 13)]), 1, tzinfo=UTC)
        moments.append(first + rng.randrange(-4 * 86400, 4 * 86400) * SECOND)
    return moments


@pytest.fixture
def compute(weir):
    """The rows that some words make of a table with these columns."""

    def run(*words, **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        Path("in.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        lines = weir("open", "in.tsv", *words).stdout.splitlines()[1:]
        return [tuple(line.split("\t")) for line in lines]

    return run


@pytest.mark.parametrize("name", ZONES)
def test_an_instant_has_the_local_time_that_zoneinfo_gives(compute, name):
    zone = system_zone(name)
    moments = around_changes(zone, random.Random(name))
    parts = ["year", "month", "day", "hour", "minute", "second", "weekday", "week", "date"]
    calls = [f'{part}(t, "{name}")' for part in parts] + [f'strftime(t, "%F %T %Z", "{name}")']
    assert compute("select", ", ".join(calls), t=map(iso, moments)) == [
        tuple(f"{t:%Y|%-m|%-d|%-H|%-M|%-S|%u|%-V|%F|%F %T %Z}".split("|"))
        for t in (moment.astimezone(zone) for moment in moments)
    ]


@pytest.mark.parametrize("name", ZONES)
def test_a_local_time_is_the_first_of_two_and_moves_past_a_gap(compute, name):
    zone = system_zone(name)
    clocks = [
        moment.astimezone(zone).replace(tzinfo=None, fold=0) + timedelta(minutes=minutes)
        for moment in around_changes(zone, random.Random(name))
        for minutes in (0, 50)
    ]
    calls = f'time(t, nil, "{name}"), time(t, nil, z), time(concat(t, " ", z), "%F %T %Z")'
    assert compute("select", calls, t=clocks, z=[name] * len(clocks)) == [
        (iso(clock.replace(tzinfo=zone)),) * 3 for clock in clocks
    ]


@pytest.mark.parametrize("name", ZONES)
def test_a_bucket_starts_by_the_local_clock_and_never_after_its_time(compute, name):
    zone = system_zone(name)
    moments = around_changes(zone, random.Random(name))
    steps = ['"week"', '"quarter"', "1m", "1d", "50m"]
    rows = compute(
        "select", ", ".join(f'bucket(t, {step}, "{name}")' for step in steps), t=map(iso, moments)
    )
    for moment, (week, quarter, minute, day, odd) in zip(moments, rows, strict=True):
        local = moment.astimezone(zone)
        assert week == str(local.date() - timedelta(local.weekday()))
        assert quarter == f"{local.year}-{(local.month - 1) // 3 * 3 + 1:02}-01"
        assert minute == iso(moment - local.second * SECOND)
        assert datetime.fromisoformat(day).astimezone(zone).date() == local.date()
        assert datetime.fromisoformat(day) <= moment
        assert timedelta() <= moment - datetime.fromisoformat(odd) < timedelta(minutes=110)


def test_months_and_seconds_are_added_as_the_calendar_has_them(compute):
    rng = random.Random(1)
    moments = month_ends(rng, 3000)
    counts = [rng.randrange(-50, 50) for _ in moments]
    wanted = []
    for moment, count in zip(moments, counts, strict=True):
        year, month = divmod(moment.year * 12 + moment.month - 1 + count, 12)
        day = min(moment.day, calendar.monthrange(year, month + 1)[1])
        moved = moment.replace(year, month + 1, day)
        row = (
            iso(moved),
            moved.date(),
            iso(moment + timedelta(hours=count)),
            moment.date() + timedelta(count),
            (moment - EPOCH) // SECOND,
            (moved - moment) // SECOND,
        )
        wanted.append(tuple(map(str, row)))
    calls = (
        "add_months(t, n), add_months(date(t), n), t + n * 1h, date(t) + n * 1d, epoch(t), "
        "add_months(t, n) - t"
    )
    assert compute("select", calls, t=map(iso, moments), n=counts) == wanted


@pytest.mark.parametrize(
    "spelling",
    [
        "%G-W%V-%u %T",
        "%Y-%j %R:%S",
        "%Y %U %w %T",
        "%Y %W %a %T",
        "%A %e %B %Y %r",
        "%d%m%Y%I%M%S.%f%p",
    ],
)
def test_a_format_reads_back_all_that_it_prints(compute, spelling):
    moments = month_ends(random.Random(spelling), 1000)
    texts = [moment.strftime(spelling) for moment in moments]
    calls = f'time(s, "{spelling}"), strftime(t, "{spelling}")'
    assert compute("select", calls, s=texts, t=map(iso, moments)) == list(
        zip(map(iso, moments), texts, strict=True)
    )


def respell(moment, rng):
    local = moment.astimezone(timezone(timedelta(minutes=15 * rng.randrange(-48, 56))))
    if moment.microsecond:
        return rng.choice([iso(moment), local.isoformat(), local.isoformat(" ")])
    return rng.choice(
        [
            iso(moment),
            local.isoformat(),
            f"{moment:%F %T}",
            f"{local:%d/%b/%Y:%T %z}",
            f"{local:%a, %d %b %Y %T %z}",
            f"{moment:%B %-d, %Y %-I:%M:%S %p}",
        ]
    )


def test_times_sort_and_compare_by_instant_in_any_spelling(compute):
    rng = random.Random(2)
    moments = month_ends(rng, 1000)
    moments += [moment + timedelta(microseconds=rng.randrange(3)) for moment in moments]
    rng.shuffle(moments)
    table = {"i": range(len(moments)), "t": [respell(moment, rng) for moment in moments]}

    def rows(*words):
        return [int(i) for (i,) in compute(*words, "select", "i", **table)]

    assert rows("sort", "t") == sorted(table["i"], key=moments.__getitem__)
    assert rows("reduce", "i = max_by(i, t)") == [moments.index(max(moments))]
    for bound in rng.sample(moments, 4):
        literal = respell(bound, rng)
        assert rows("where", f't < "{literal}"') == [i for i in table["i"] if moments[i] < bound]
        assert rows("where", f'"{literal}" == t') == [i for i in table["i"] if moments[i] == bound]


def test_a_name_gives_the_rows_that_its_file_gives(weir):
    rng = random.Random(3)
    moments = [datetime(2024, 1, 1, tzinfo=UTC) + 97 * i * SECOND for i in range(70_000)]
    Path("in.tsv").write_text("t\n" + "".join(respell(moment, rng) + "\n" for moment in moments))
    weir("-c", "kept = open in.tsv | set u = time(t)")
    for bound in rng.sample(moments, 3):
        for column in "tu":
            counted = weir("-c", f'kept | where {column} >= "{respell(bound, rng)}" | count')
            assert int(counted.stdout) == len(moments) - moments.index(bound)


def test_a_damaged_zone_file_is_an_error(weir, folder, monkeypatch):
    shutil.copy(ZONE_FILES / "Europe/Oslo", "Whole")
    whole = Path("Whole").read_bytes()
    Path("Short").write_bytes(whole[: len(whole) * 3 // 4])
    Path("Huge").write_bytes(whole[:32] + struct.pack(">I", 0xFFFFFFFF) + whole[36:])
    monkeypatch.setenv("TZDIR", str(folder))
    assert weir("n1", "select", 'hour(0, "Whole")').stdout.split()[-1] == "1"
    for name in ["Short", "Huge", "../work/Whole"]:
        assert "no time zone" in weir("n1", "select", f'hour(0, "{name}")', status=2).stderr


def test_now_is_one_time_for_a_statement_and_another_for_the_next(weir):
    before = datetime.now(UTC)
    cell = "n100000 | set a = now() | sort A:desc | select a, b = now() | distinct"
    first, second = (weir("-c", cell).stdout.split()[2:] for _ in range(2))
    assert first == [first[0]] * 2
    assert before <= datetime.fromisoformat(first[0]) < datetime.fromisoformat(second[0])
    weir("-c", "stamped = n3 | set at = now()")
    assert "snapshot" in weir(".streams").stdout


def test_a_parquet_file_gives_the_rows_on_either_side_of_a_time(weir):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    moments = [datetime(2024, 1, 1, tzinfo=UTC) + i * timedelta(hours=7.0001) for i in range(400)]
    table = pa.table({"t": moments, "d": [moment.date() for moment in moments]})
    pq.write_table(table, "in.parquet", row_group_size=20)
    for bound in moments[19::60] + moments[20::60]:
        counts = [
            int(weir("open", "in.parquet", "where", condition, "count").stdout)
            for condition in (f't <= "{iso(bound)}"', f'd >= "{bound:%-d %b %Y}"')
        ]
        assert counts == [
            moments.index(bound) + 1,
            sum(moment.date() >= bound.date() for moment in moments),
        ]
