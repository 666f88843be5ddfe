"""Everything else: each operator, verb, function, aggregate, reader and writer, and odd data.

A job with no peer stands beside the cost of reading its input.
"""

from headline import HITS, PL_HITS, ROWS
from job import Job, duckdb, duckdb_hits, duckdb_tsv, polars, polars_hits, polars_tsv

READING = {"(reading)": "wc -l hits.tsv"}


def lines(spell, ordered=True, **peers):
    return Job(spell, "hits.tsv users.tsv", f"hits.tsv {spell}", peers or READING, ordered)


def like_ni(spell, **peers):
    return lines(spell, **peers, ni=f"ni hits.tsv {spell}")


def verb(stages, sql=None, frame=None, ordered=True):
    peers = {"duckdb": duckdb(sql.format(hits=HITS))} if sql else {}
    peers |= {"polars": polars(f"{PL_HITS}.{frame}")} if frame else {}
    cell = f"hits.tsv | {stages} | {ROWS}"
    return Job(stages.replace("|", "¦"), "hits.tsv users.tsv", cell, peers or READING, ordered)


def function(call, sql=None, column=None):
    return verb(
        f"select {call}", sql and f"SELECT {sql} FROM {{hits}}", column and f"select({column})"
    )


def aggregate(call, sql=None, column=None):
    query = sql and f"SELECT city, {sql} FROM {{hits}} GROUP BY 1"
    return verb(f"group C {call}", query, column and f"group_by('city').agg({column})", False)


def writer(kind, **peers):
    peers = {f"({who})": command for who, command in peers.items()} or READING
    return Job(
        f"to {kind}", "hits.tsv", f"hits.tsv | select u = A, c = C, n = E | to {kind}", peers
    )


def perl(name, code, one_liner):
    peers = {"perl -lane": f"perl -F'\\t' -lane '{one_liner}' hits.tsv"}
    return Job(f"Perl: {name}", "hits.tsv", f"hits.tsv {code}", peers, target=2)


OPERATORS = [
    like_ni("wcl", wc="wc -l <hits.tsv"),
    like_ni("r-5", tail="tail -n +6 hits.tsv"),
    like_ni("rx100"),
    like_ni("r.01"),
    like_ni("rB"),
    lines("r/example.ab/", ripgrep="rg -N example.ab hits.tsv"),
    Job(
        "regex, a choice",
        "hits.tsv",
        "hits.tsv 'r/u777\\t|99999\\t/'",
        {"ripgrep": "rg -N 'u777\\t|99999\\t' hits.tsv"},
    ),
    Job(
        "regex, any case",
        "hits.tsv",
        "hits.tsv 'r/(?i)EXAMPLE.AB/'",
        {"ripgrep": "rg -iN EXAMPLE.AB hits.tsv"},
    ),
    Job(
        "regex, no literal",
        "hits.tsv",
        "hits.tsv 'r/[a-z]{11}/'",
        {"ripgrep": "rg -N '[a-z]{11}' hits.tsv"},
    ),
    like_ni("x", tsv_select="tsv-select -f 2,1 --rest last hits.tsv"),
    like_ni("FD", tr="tr / '\\t' <hits.tsv"),
    like_ni("FW"),
    like_ni("'F/[.:]+/'"),
    like_ni("Z1", tr="tr '\\t' '\\n' <hits.tsv"),
    like_ni("Z4"),
    like_ni("fDE Y"),
    like_ni("fD c"),
    like_ni("fD u"),
    like_ni("fE ,s"),
    like_ni("fF ,a"),
    like_ni("fF ,q"),
    like_ni("fB ,m"),
    lines("fB ,h"),
    lines("fB ,z"),
    like_ni("Wn"),
    like_ni("vB[FW]"),
    like_ni("JB[users.tsv]"),
    like_ni("riB[users.tsv fA r1000]"),
    lines("oE", sort="sort -S 4G -t '\t' -k5,5n hits.tsv"),
    lines("OE r10", duckdb=duckdb(f"SELECT * FROM {HITS} ORDER BY bytes DESC, url DESC LIMIT 10")),
    lines(
        "fB gu",
        duckdb=duckdb(f"SELECT DISTINCT user FROM {HITS} ORDER BY 1"),
        polars=polars(f"{PL_HITS}.select('user').unique().sort('user')"),
    ),
    lines("z", **{"(gzip -1)": "gzip -1 <hits.tsv"}),
    lines("zz", **{"(zstd)": "zstd -q -T0 <hits.tsv"}),
    perl("two fields", "p'r b, e * 2'", 'print "$F[1]\\t", $F[4] * 2'),
    perl("a filter", "rp'e > 90000'", "print if $F[4] > 90000"),
    perl("a running total", "p'$t += e'", "print $t += $F[4]"),
]

VERBS = [
    verb("count", "SELECT count(*) FROM {hits}", "select(pl.len())"),
    verb(
        'where C =~ "^t" and D == 404',
        "SELECT * FROM {hits} WHERE city LIKE 't%' AND status = '404'",
        "filter(col('city').str.contains('^t') & (col('status') == '404'))",
    ),
    verb(
        "set n = E * 2 + 1",
        "SELECT *, bytes * 2 + 1 FROM {hits}",
        "with_columns(n=col('bytes') * 2 + 1)",
    ),
    verb("drop A", "SELECT * EXCLUDE url FROM {hits}", "drop('url')"),
    verb("sort E", None, "sort('bytes', maintain_order=True)"),
    verb(
        "sort C,E:desc",
        None,
        "sort('city', 'bytes', descending=[False, True], maintain_order=True)",
    ),
    verb(
        "select B | distinct", "SELECT DISTINCT user FROM {hits}", "select('user').unique()", False
    ),
    verb("distinct", "SELECT DISTINCT * FROM {hits}", "unique()", False),
    verb(
        "group A count()",
        "SELECT url, count(*) FROM {hits} GROUP BY 1",
        "group_by('url').len()",
        False,
    ),
    verb(
        "group C,D count()",
        "SELECT city, status, count(*) FROM {hits} GROUP BY 1, 2",
        "group_by('city', 'status').len()",
        False,
    ),
    verb("take 2 --by C", None, "filter(pl.int_range(pl.len()).over('city') < 2)"),
    verb(
        "fCE | set n = running(sum(B)) --by A",
        None,
        "select('city', 'bytes', n=col('bytes').cum_sum().over('city'))",
    ),
    verb("fE | set n = lead(A)", None, "select('bytes', n=col('bytes').shift(-1))"),
    verb(
        "fCE | set n = sum(B) --by A",
        None,
        "select('city', 'bytes', n=col('bytes').sum().over('city'))",
    ),
    verb(
        'select p = split(A, "/") | flatten p',
        "SELECT unnest(nullif(p, ['']::VARCHAR[])) FROM (SELECT list_transform(string_split(url, '/'), lambda x: nullif(x, '')) p FROM {hits})",
    ),
    verb("freq C"),
    verb("pivot C D sum(E)"),
    verb("fBDE | unpivot B,C"),
    verb("describe"),
    verb("sample 1000"),
    verb("tail 1000"),
    verb("join --anti B=A [ users.tsv r1000 ]"),
    verb("fB | intersect [ users.tsv fA ]"),
    verb("select k = B, E | cogroup k [ users.tsv | select k = A, B ] | count"),
]

FUNCTIONS = [
    function("upper(A)", "upper(url)", "col('url').str.to_uppercase()"),
    function("len(A)", "length(url)", "col('url').str.len_chars()"),
    function("substr(A, 8, 9)", "substr(url, 9, 9)", "col('url').str.slice(8, 9)"),
    function(
        'replace(A, "/", "-")',
        "replace(url, '/', '-')",
        "col('url').str.replace_all('/', '-', literal=True)",
    ),
    function(
        'extract(A, "([0-9]+)$")',
        "regexp_extract(url, '([0-9]+)$', 1)",
        "col('url').str.extract('([0-9]+)$')",
    ),
    function('concat(B, "@", C)', "user || '@' || city", "col('user') + '@' + col('city')"),
    function(
        'contains(A, "ab")', "contains(url, 'ab')", "col('url').str.contains('ab', literal=True)"
    ),
    function(
        "if(E > 500, B, C)",
        "if(bytes > 500, user, city)",
        "pl.when(col('bytes') > 500).then('user').otherwise('city')",
    ),
    function("trim(C)", "trim(city)", "col('city').str.strip_chars()"),
    function("md5(B)", "md5(user)"),
    function(
        'strftime(E * 9999, "%F")', "strftime(make_timestamp(bytes * 9999000000), '%Y-%m-%d')"
    ),
    function("year(E * 9999)", "year(make_timestamp(bytes * 9999000000))"),
    function(
        "round(sqrt(E))", "round(sqrt(bytes))::BIGINT", "col('bytes').sqrt().round().cast(int)"
    ),
    function("greatest(E, 500)", "greatest(bytes, 500)", "pl.max_horizontal('bytes', 500)"),
    function("F * 1.1"),
    function('format("%08d", E)', "printf('%08d', bytes)"),
    function("hash(A)"),
    function("{city: C, n: [D, E]}"),
    aggregate(
        "min(E), max(E)", "min(bytes), max(bytes)", "col('bytes').min(), most=col('bytes').max()"
    ),
    aggregate(
        "floor(mean(E))", "floor(avg(bytes))::BIGINT", "col('bytes').mean().floor().cast(int)"
    ),
    aggregate(
        "floor(stddev(E))", "floor(stddev(bytes))::BIGINT", "col('bytes').std().floor().cast(int)"
    ),
    aggregate(
        "floor(median(E))",
        "floor(median(bytes))::BIGINT",
        "col('bytes').median().floor().cast(int)",
    ),
    aggregate("count_distinct(B)", "count(DISTINCT user)", "col('user').n_unique()"),
    aggregate("first(B), last(B)", None, "col('user').first(), end=col('user').last()"),
    aggregate("len(list(B))", "len(list(user))"),
    aggregate("sum(F)"),
    aggregate("max_by(B, F)"),
]

SOME = f"SELECT url u, city c, bytes n FROM {HITS}"
PL_SOME = f"import polars as pl, sys; {PL_HITS}.select('url', 'city', 'bytes')"
WIDE = {f"c{n}": "VARCHAR" for n in range(500)}
LONG = duckdb_tsv("long.tsv", key="VARCHAR", text="VARCHAR")

FILES = [
    writer("csv", duckdb=duckdb(SOME)),
    writer("jsonl", polars=f'python -c "{PL_SOME}.sink_ndjson(sys.stdout.buffer)"'),
    writer("edn"),
    writer("markdown"),
    Job(
        "CSV to CSV",
        "orders.csv",
        "open orders.csv | to csv",
        {
            "polars": "python -c \"import polars, sys; polars.scan_csv('orders.csv', infer_schema=False).sink_csv(sys.stdout.buffer)\""
        },
    ),
    Job(
        "JSON: filter and group",
        "events.jsonl",
        f"open events.jsonl | where request.ms > 99 | group user.plan count() | {ROWS}",
        {
            "duckdb": duckdb(
                "SELECT user.plan, count(*) FROM 'events.jsonl' WHERE request.ms > 99 GROUP BY 1"
            )
        },
        False,
    ),
    Job(
        "JSON: set a key",
        "events.jsonl",
        "open events.jsonl | set n = id + 1",
        {"jq": "jq -c '.n = .id + 1' events.jsonl"},
    ),
    Job(
        "JSON to CSV",
        "events.jsonl",
        "open events.jsonl | to csv",
        {"(duckdb)": duckdb("FROM 'events.jsonl'")},
    ),
    Job(
        "500 columns: pick two",
        "wide.tsv",
        "wide.tsv f#1#400",
        {
            "tsv-utils": "tsv-select -f 2,401 wide.tsv",
            "polars": polars(
                f"{polars_tsv('wide.tsv', **dict.fromkeys(WIDE, 'String'))}.select('c1', 'c400')"
            ),
        },
    ),
    Job(
        "long fields beyond ASCII: upper",
        "long.tsv",
        f"long.tsv | select upper(B) | {ROWS}",
        {"duckdb": duckdb(f"SELECT upper(text) FROM {LONG}")},
    ),
    Job("long fields: sort", "long.tsv", "long.tsv g", {"sort": "sort -S 4G long.tsv"}),
    Job(
        "sorted input: sort",
        "sorted.tsv",
        "sorted.tsv g",
        {
            "sort": "sort -S 4G sorted.tsv",
            "duckdb": duckdb(f"FROM {duckdb_hits('sorted.tsv')} ORDER BY url, user"),
        },
    ),
    Job(
        "skewed keys: count",
        "text.txt",
        "text.txt FS fA U",
        {"(tsv-utils)": "tsv-summarize -d ' ' -g 1 --count text.txt"},
    ),
    Job(
        "thousands of files: pick",
        "many",
        "many/*.tsv fBE",
        {"cut": "cut -f 2,5 many/*.tsv", "tsv-utils": "tsv-select -f 2,5 many/*.tsv"},
    ),
    Job(
        "a pipe: pick",
        "hits.tsv",
        "fBE",
        {"tsv-utils": "cat hits.tsv | tsv-select -f 2,5"},
        before="cat hits.tsv | ",
    ),
    Job(
        "one gzip file: pick",
        "hits.tsv.gz",
        "hits.tsv.gz fBE",
        {
            "duckdb": duckdb(f"SELECT user, bytes FROM {duckdb_hits('hits.tsv.gz')}"),
            "polars": polars(f"{polars_hits('hits.tsv.gz')}.select('user', 'bytes')"),
        },
    ),
    *(
        Job(
            f"a tenth of the memory: {spell}",
            "hits.tsv users.tsv",
            f"hits.tsv {spell}",
            {"(in memory)": f"weir -c 'hits.tsv {spell}'"},
            before="WEIR_MEMORY=$(($(stat -c %s hits.tsv) / 10)) ",
        )
        for spell in ("g", "group A count()", "distinct", "join B=A users.tsv")
    ),
]

WORD_COUNT = "-input words.txt -output parts -mapper programs/map.py -reducer programs/reduce.py"
MAPREDUCE = [
    Job(
        f"MapReduce beside {who}",
        "words.txt programs",
        f"streaming {WORD_COUNT}\nparts/part-*",
        {who: command},
        ordered=who == "madoop",
        target=target,
        before="rm -rf parts; ",
    )
    for who, target, command in (
        ("madoop", 4, f"rm -rf parts; madoop {WORD_COUNT} >&2; cat parts/part-*"),
        ("the shell", 1, "cat words.txt | programs/map.py | sort | programs/reduce.py"),
    )
]

JOBS = [*OPERATORS, *VERBS, *FUNCTIONS, *FILES, *MAPREDUCE]
