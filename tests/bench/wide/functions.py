"""Functions, operators and aggregates, each beside its spelling in SQL and in Polars."""

from .terse import TABLES, verb

A, B, C, E, F = (f"col('{name}')" for name in ("url", "user", "city", "bytes", "price"))
MOMENT = "pl.from_epoch('seconds').dt"
FLOAT = {"on": "priced", "alike": False}  # peers print all 17 digits
MANY = list(range(0, 90_000, 300))
EVENTS = "pl.scan_ndjson('events.jsonl')"


def call(expr, sql=None, pl=None, on="hits", **given):
    sql, pl = sql and f"SELECT {sql} FROM {on}", pl and f"{on}.select({pl})"
    return verb(f"select {expr}", sql, pl, TABLES[on][0], **given)


def on_events(expr, sql=None, pl=None, **given):
    sql, pl = sql and f"SELECT {sql} FROM 'events.jsonl'", pl and f"{EVENTS}.select({pl})"
    return verb(f"select {expr}", sql, pl, "events.jsonl", **given)


def aggregate(expr, sql=None, pl=None, on="hits", **given):
    sql, pl = (
        sql and f"SELECT city, {sql} FROM {on} GROUP BY 1",
        pl and f"{on}.group_by('city').agg({pl})",
    )
    return verb(f"group C {expr}", sql, pl, ordered=False, **given)


# fmt: off
ARITHMETIC = [
    call("E + 7 - E * 3",            "bytes + 7 - bytes * 3",    f"{E} + 7 - {E} * 3"),
    call("E // 7, E % 7",            "bytes // 7, bytes % 7",    f"{E} // 7, m={E} % 7"),
    call("F * 1.1",                  "price * 1.1",              f"{F} * 1.1", **FLOAT),
    call("F / 7",                    "price / 7",                f"{F} / 7", **FLOAT),
    call("F ** 2.5",                 "price ** 2.5",             f"{F} ** 2.5", **FLOAT),
    call("E <= 500 or E >= 900",     "bytes <= 500 OR bytes >= 900", f"({E} <= 500) | ({E} >= 900)"),
    call("B != C and not E < 9",     "user != city AND NOT bytes < 9", f"({B} != {C}) & ~({E} < 9)"),
    call("D in [304, 404, 418]",     "status IN ('304', '404', '418')", "col('status').is_in(['304', '404', '418'])"),
    call(f"E in {MANY}",             f"bytes IN {MANY}",         f"{E}.is_in({MANY})", name="`select E in [… 300 numbers]`"),
    call("if(E > 500, B, C)",        "if(bytes > 500, user, city)", f"pl.when({E} > 500).then('user').otherwise('city')"),
    call("coalesce(B, C)",           "coalesce(user, city)",     "pl.coalesce('user', 'city')"),
    call("least(E, 500)",            "least(bytes, 500)",        "pl.min_horizontal('bytes', 500)"),
    call("greatest(B, C)",           "greatest(user, city)",     "pl.max_horizontal('user', 'city')"),
    call("num(F)",                   "price",                    F, **FLOAT),
    call("int(F)",                   "trunc(price)::BIGINT",     f"{F}.cast(int)", on="priced"),
    call("abs(E - 500)",             "abs(bytes - 500)",         f"({E} - 500).abs()"),
    call("round(F, 1)",              "round(price, 1)",          f"{F}.round(1)", **FLOAT),
    call("floor(F), ceil(F)",        "floor(price)::BIGINT, ceil(price)::BIGINT", f"{F}.floor().cast(int), c={F}.ceil().cast(int)", on="priced"),
    call("round(sqrt(E))",           "round(sqrt(bytes))::BIGINT", f"{E}.sqrt().round().cast(int)"),
    call("log(F)",                   "ln(price)",                f"{F}.log()", **FLOAT),
    call("exp(F / 100)",             "exp(price / 100)",         f"({F} / 100).exp()", **FLOAT),
]

TEXT = [
    call("str(E + 1)",               "(bytes + 1)::VARCHAR",     f"({E} + 1).cast(str)"),
    call("len(A)",                   "length(url)",              f"{A}.str.len_chars()"),
    call("lower(A)",                 "lower(url)",               f"{A}.str.to_lowercase()"),
    call("upper(A)",                 "upper(url)",               f"{A}.str.to_uppercase()"),
    call("trim(C)",                  "trim(city)",               f"{C}.str.strip_chars()"),
    call('trim(A, "0123456789/")',   "trim(url, '0123456789/')", f"{A}.str.strip_chars('0123456789/')"),
    call('split(A, "/")[3]',         "split_part(url, '/', 4)",  f"{A}.str.split('/').list.get(3)"),
    call('join(split(A, "."), " ")', "array_to_string(split(url, '.'), ' ')", f"{A}.str.split('.').list.join(' ')"),
    call('replace(A, "/", "-")',     "replace(url, '/', '-')",   f"{A}.str.replace_all('/', '-', literal=True)"),
    call('replace(A, ".example", "")', "replace(url, '.example', '')", f"{A}.str.replace_all('.example', '', literal=True)"),
    call('contains(A, "ab")',        "contains(url, 'ab')",      f"{A}.str.contains('ab', literal=True)"),
    call('starts_with(C, "t")',      "starts_with(city, 't')",   f"{C}.str.starts_with('t')"),
    call('ends_with(A, "77")',       "ends_with(url, '77')",     f"{A}.str.ends_with('77')"),
    call("substr(A, 8, 9)",          "substr(url, 9, 9)",        f"{A}.str.slice(8, 9)"),
    call('concat(B, "@", C)',        "user || '@' || city",      f"{B} + '@' + {C}"),
    call('format("%08d %s", E, C)',  "printf('%08d %s', bytes, city)", f"{E}.cast(str).str.zfill(8) + ' ' + {C}"),
    call('format("%.2f", F)',        "printf('%.2f', price)",    on="priced"),
    call('A =~ "e/[a-h]+/[0-9]*7$"', "regexp_matches(url, 'e/[a-h]+/[0-9]*7$')", f"{A}.str.contains('e/[a-h]+/[0-9]*7$')"),
    call('extract(A, "([0-9]+)$")',  "regexp_extract(url, '([0-9]+)$', 1)", f"{A}.str.extract('([0-9]+)$')"),
    call("hash(A)",                  "hash(url)",                f"{A}.hash()", alike=False),
    call("md5(B)",                   "md5(user)"),
]

TIME = [
    call("epoch(B)",                 "epoch(iso::TIMESTAMP)::BIGINT", "col('iso').str.to_datetime('%Y-%m-%dT%H:%M:%SZ').dt.epoch('s')", on="times"),
    call('epoch(time(C, "%d/%b/%Y:%H:%M:%S"))', "epoch(strptime(web, '%d/%b/%Y:%H:%M:%S'))::BIGINT", "col('web').str.to_datetime('%d/%b/%Y:%H:%M:%S').dt.epoch('s')", on="times"),
    call('strftime(A, "%d %b %Y %H:%M")', "strftime(make_timestamp(seconds * 1000000), '%d %b %Y %H:%M')", f"{MOMENT}.strftime('%d %b %Y %H:%M')", on="times"),
    call("year(A), month(A)",        None,                       f"{MOMENT}.year(), m={MOMENT}.month()", on="times"),
    call("day(B), hour(B)",          "day(iso::TIMESTAMP), hour(iso::TIMESTAMP)", on="times"),
]

NESTED = [
    call("{city: C, n: E}",          "to_json({city: city, n: bytes})", "pl.struct('city', n='bytes').struct.json_encode()"),
    call("[E, E + 1]",               "to_json([bytes, bytes + 1])"),
    on_events("tags[1], len(tags)",  "tags[2], len(tags)",       "col('tags').list.get(1), n=col('tags').list.len()"),
    on_events('"x" in tags',         "list_contains(tags, 'x')", "col('tags').list.contains('x')"),
    verb("select keys(user)", "SELECT to_json(json_keys(user)) FROM read_json('events.jsonl', columns={user: 'JSON'})", on="events.jsonl"),
    verb("select m = merge(user, request)", "SELECT to_json(struct_concat(user, request)) FROM 'events.jsonl'", on="events.jsonl", alike=False),
    verb("select json(A).user.name", "SELECT json ->> '$.user.name' FROM read_ndjson_objects('events.jsonl')", on="events.jsonl fA"),
]

AGGREGATES = [
    aggregate("count(), count(B)",   "count(*), count(user)",    f"pl.len(), {B}.count()"),
    aggregate("sum(F)",              "sum(price)",               f"{F}.sum()", **FLOAT),
    aggregate("floor(mean(E))",      "floor(avg(bytes))::BIGINT", f"{E}.mean().floor().cast(int)"),
    aggregate("min(E), max(E)",      "min(bytes), max(bytes)",   f"{E}.min(), most={E}.max()"),
    aggregate("min(A)",              "min(url)",                 f"{A}.min()"),
    aggregate("floor(stddev(E))",    "floor(stddev(bytes))::BIGINT", f"{E}.std().floor().cast(int)"),
    aggregate("floor(median(E))",    "floor(median(bytes))::BIGINT", f"{E}.median().floor().cast(int)"),
    aggregate("quantile(F, 0.9)",    "quantile_cont(price, 0.9)", f"{F}.quantile(0.9, 'linear')", **FLOAT),
    aggregate("first(B), last(B)",   None,                       f"{B}.first(), end={B}.last()"),
    aggregate("count_distinct(B)",   "count(DISTINCT user)",     f"{B}.n_unique()"),
    aggregate('join(list(B), " ")',  None,                       f"{B}.str.join(' ')"),
    aggregate("rows()",              "to_json(list({A: url, B: user, C: city, D: status, E: bytes, F: price}))", alike=False),
    aggregate("min_by(B, A), max_by(B, A)", "arg_min(user, url), arg_max(user, url)"),
    aggregate("approx_distinct(B)",  "approx_count_distinct(user)", f"{B}.approx_n_unique()", alike=False),
    aggregate("hll(B)"),
    verb("group C,D s = hll(B) | reduce hll_count(hll_merge(s))"),
]
# fmt: on

TOPICS = {
    "Arithmetic and logic": ARITHMETIC,
    "Text functions": TEXT,
    "Time functions": TIME,
    "Lists and maps": NESTED,
    "Aggregates": AGGREGATES,
}
