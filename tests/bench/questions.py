"""An analyst's questions, each asked of a CSV file, of Parquet files and of a stored name."""

import shlex
from dataclasses import dataclass

from job import Job, both_polars, clickhouse, duckdb, with_polars

ROWS = "to tsv --no-header"


@dataclass
class Question:
    """In each dialect, `facts` is the source, and any other table is in the same format."""

    name: str
    stages: str
    sql: str
    frame: str
    ordered: bool = False
    clickhouse: str = ""  # where its SQL differs


SHAPES = [
    Question(
        "sums by a hundred keys",
        "group shop sum(qty)",
        "SELECT shop, sum(qty) FROM facts GROUP BY 1",
        "facts.group_by('shop').agg(col('qty').sum())",
    ),
    Question(
        "three sums by 100,000 integer keys",
        "group item sum(qty), sum(ms), sum(price)",
        "SELECT item, sum(qty), sum(ms), sum(price) FROM facts GROUP BY 1",
        "facts.group_by('item').agg(col('qty', 'ms', 'price').sum())",
    ),
    Question(
        "median and deviation by 10,000 keys",
        "group host median(ms), stddev(ms)",
        "SELECT host, median(ms), stddev(ms) FROM facts GROUP BY 1",
        "facts.group_by('host').agg(m=col('ms').median(), s=col('ms').std())",
        clickhouse="SELECT host, quantileExactInclusive(0.5)(ms), stddevSamp(ms) FROM facts"
        " GROUP BY 1",
    ),
    Question(
        "join to 100,000 rows, then sum",
        "join item [ {items} ] | reduce sum(qty), sum(weight)",
        "SELECT sum(qty), sum(weight) FROM facts JOIN items USING (item)",
        "facts.join(items, on='item').select(col('qty', 'weight').sum())",
    ),
    Question(
        "join to 2 million rows, filter, group",
        "join visitor [ {visitors} ] | where age > 40 | group plan sum(qty)",
        "SELECT plan, sum(qty) FROM facts JOIN visitors USING (visitor) WHERE age > 40 GROUP BY 1",
        "facts.join(visitors, on='visitor').filter(col('age') > 40)"
        ".group_by('plan').agg(col('qty').sum())",
    ),
    Question(
        "group by six columns, nearly all distinct",
        "group shop, region, host, item, visitor, qty n = count() | where n > 1 | count",
        "SELECT count(*) FROM (SELECT count(*) n FROM facts"
        " GROUP BY shop, region, host, item, visitor, qty) WHERE n > 1",
        "facts.group_by('shop', 'region', 'host', 'item', 'visitor', 'qty').len('n')"
        ".filter(col('n') > 1).select(pl.len())",
    ),
    Question(
        "the two largest of each of 100,000 keys",
        "sort price:desc | take 2 --by item | select item, price",
        "SELECT item, unnest(max(price, 2)) FROM facts GROUP BY item",
        "facts.group_by('item').agg(col('price').top_k(2)).explode('price')",
        clickhouse="SELECT item, -arrayJoin(groupArraySorted(2)(-price)) FROM facts GROUP BY item",
    ),
    Question(
        "the ten commonest of millions of URLs",
        "freq url | take 10 | select url, count",
        "SELECT url, count(*) n FROM facts GROUP BY 1 ORDER BY n DESC, url LIMIT 10",
        "facts.group_by('url').len().sort('len', 'url', descending=[True, False]).head(10)",
        ordered=True,
    ),
    Question(
        "distinct visitors by region",
        "group region count_distinct(visitor)",
        "SELECT region, count(DISTINCT visitor) FROM facts GROUP BY 1",
        "facts.group_by('region').agg(col('visitor').n_unique())",
    ),
    Question(
        "the ten slowest rows, three columns",
        "sort ms:desc, id | select id, ms, url | take 10",
        "SELECT id, ms, url FROM facts ORDER BY ms DESC, id LIMIT 10",
        "facts.sort('ms', 'id', descending=[True, False]).select('id', 'ms', 'url').head(10)",
        ordered=True,
    ),
    Question(
        "count URLs that hold a word",
        'where contains(url, "tea") | count',
        "SELECT count(*) FROM facts WHERE contains(url, 'tea')",
        "facts.filter(col('url').str.contains('tea', literal=True)).select(pl.len())",
        clickhouse="SELECT count(*) FROM facts WHERE position(url, 'tea') > 0",
    ),
    Question(
        "filter by a number, sum by region",
        "where ms > 900000 | group region count(), sum(price)",
        "SELECT region, count(*), sum(price) FROM facts WHERE ms > 900000 GROUP BY 1",
        "facts.filter(col('ms') > 900000).group_by('region').agg(pl.len(), col('price').sum())",
    ),
]

MORE_GROUPS = [
    Question(
        "sums by two text keys",
        "group shop, region sum(qty)",
        "SELECT shop, region, sum(qty) FROM facts GROUP BY 1, 2",
        "facts.group_by('shop', 'region').agg(col('qty').sum())",
    ),
    Question(
        "three means by a hundred keys",
        "group shop mean(qty), mean(ms), mean(price)",
        "SELECT shop, avg(qty), avg(ms), avg(price) FROM facts GROUP BY 1",
        "facts.group_by('shop').agg(col('qty', 'ms', 'price').mean())",
    ),
    Question(
        "a range by 100,000 keys",
        "group item range = max(ms) - min(qty)",
        "SELECT item, max(ms) - min(qty) FROM facts GROUP BY 1",
        "facts.group_by('item').agg(col('ms').max() - col('qty').min())",
    ),
    Question(
        "correlation by two keys",
        "group shop, qty r = round(corr(ms, price), 6)",
        "SELECT shop, qty, round(corr(ms, price), 6) FROM facts GROUP BY 1, 2",
        "facts.group_by('shop', 'qty').agg(pl.corr('ms', 'price').round(6))",
    ),
    Question(
        "sums by the day",
        "group day = epoch(date(at)) sum(qty)",
        'SELECT epoch("at"::DATE), sum(qty) FROM facts GROUP BY 1',
        "facts.group_by(col('at').dt.date().dt.epoch('s')).agg(col('qty').sum())",
    ),
    Question(
        "every group of six columns, written out",
        "group shop, region, host, item, visitor, qty count(), sum(ms)",
        "SELECT shop, region, host, item, visitor, qty, count(*), sum(ms) FROM facts GROUP BY ALL",
        "facts.group_by('shop', 'region', 'host', 'item', 'visitor', 'qty')"
        ".agg(pl.len(), col('ms').sum())",
    ),
    Question(
        "totals of whole columns",
        "reduce sum(qty), min(ms), max(price)",
        "SELECT sum(qty), min(ms), max(price) FROM facts",
        "facts.select(col('qty').sum(), col('ms').min(), col('price').max())",
    ),
    Question(
        "distinct URLs of the whole table",
        "reduce count_distinct(url)",
        "SELECT count(DISTINCT url) FROM facts",
        "facts.select(col('url').n_unique())",
    ),
    Question(
        "distinct pairs",
        "select shop, region | distinct",
        "SELECT DISTINCT shop, region FROM facts",
        "facts.select('shop', 'region').unique()",
    ),
]

TIMES = [
    Question(
        "filter by time",
        'where at >= "2024-06-01" and at < "2024-07-01" | count',
        "SELECT count(*) FROM facts WHERE \"at\" >= '2024-06-01' AND \"at\" < '2024-07-01'",
        "facts.filter(col('at') >= pl.datetime(2024, 6, 1), col('at') < pl.datetime(2024, 7, 1))"
        ".select(pl.len())",
    ),
    Question(
        "sort by time",
        "sort at | select id",
        'SELECT id FROM facts ORDER BY "at", id',
        "facts.sort('at', maintain_order=True).select('id')",
        ordered=True,
    ),
    Question(
        "bucket times by the hour",
        "group hour = epoch(bucket(at, 1h)) count()",
        "SELECT epoch(date_trunc('hour', \"at\")), count(*) FROM facts GROUP BY 1",
        "facts.group_by(col('at').dt.truncate('1h').dt.epoch('s')).len()",
    ),
]

RANGES = [
    Question(
        "as-of join to 100,000 deploys, by host",
        "join 'host, at >= since' [ {deploys} ] --asof | reduce count(), sum(version)",
        "SELECT count(*), sum(version) FROM facts ASOF JOIN deploys"
        ' ON facts.host = deploys.host AND "at" >= since',
        "facts.sort('at').join_asof(deploys.with_columns(col('since').str.to_datetime()).sort('since'),"
        " left_on='at', right_on='since', by='host', check_sortedness=False)"
        ".drop_nulls('version').select(pl.len(), col('version').sum())",
    ),
    Question(
        "range join to 1,000 bands that overlap",
        "join 'ms >= lo, ms < hi' [ {bands} ] | group grade sum(qty)",
        "SELECT grade, sum(qty) FROM facts JOIN bands ON ms >= lo AND ms < hi GROUP BY 1",
        "facts.join_where(bands, col('ms') >= col('lo'), col('ms') < col('hi'))"
        ".group_by('grade').agg(col('qty').sum())",
    ),
]

WINDOWS = [
    Question(
        "moving mean of 7 rows, by 10,000 keys",
        "set m = moving(mean(ms), 7) --by host | reduce count_if(m > 600000)",
        "SELECT count(*) FILTER (m > 600000) FROM (SELECT avg(ms)"
        " OVER (PARTITION BY host ORDER BY id ROWS 6 PRECEDING) m FROM facts)",
        "facts.select((col('ms').rolling_mean(7, min_samples=1).over('host') > 600000).sum())",
    ),
    Question(
        "rank among a million values",
        "set r = rank(ms) | reduce sum(r * qty)",
        "SELECT sum(r * qty) FROM (SELECT qty, rank() OVER (ORDER BY ms) r FROM facts)",
        "facts.select((col('ms').rank('min').cast(pl.Int64) * col('qty')).sum())",
    ),
    Question(
        "correlation of two columns",
        "reduce r = round(corr(ms, price) * 1000, 4)",
        "SELECT round(corr(ms, price) * 1000, 4) FROM facts",
        "facts.select((pl.corr('ms', 'price') * 1000).round(4))",
    ),
]

PATTERNS = [
    Question(
        "replace by a pattern with groups",
        r'select sub(url, "/(\w+)/(\d+)$", "/$2/$1")',
        r"SELECT regexp_replace(url, '/(\w+)/(\d+)$', '/\2/\1', 'g') FROM facts",
        r"facts.select(col('url').str.replace_all(r'/(\w+)/(\d+)$', '/${2}/${1}'))",
    ),
    Question(
        "parse a pattern into columns",
        r"parse url '/(?<word>\w+)/(?<page>\d+)$' | select word, page",
        r"SELECT unnest(regexp_extract(url, '/(\w+)/(\d+)$', ['word', 'page'])) FROM facts",
        r"facts.select(col('url').str.extract_groups(r'/(?<word>\w+)/(?<page>\d+)$'))"
        ".unnest('url')",
    ),
]

TABLES = ("facts", "items", "visitors", "deploys", "bands")


def with_tables(question, relation):
    used = [table for table in TABLES if f" {table}" in question.sql]
    views = ", ".join(f"{table} AS NOT MATERIALIZED (FROM {relation(table)})" for table in used)
    return f"WITH {views} {question.sql}", used


def of_files(question, ending, scan):
    sql, used = with_tables(question, lambda table: f"'{table}{ending}'")
    opened = {table: f"open {table}{ending}" for table in TABLES}
    scans = ", ".join(f"{table}={scan.format(table + ending)}" for table in used)
    peers = {"duckdb": duckdb(sql), **both_polars(f"(lambda {scans}: {question.frame})()")}
    if question in SHAPES:
        views = ", ".join(f"{table} AS (SELECT * FROM file('{table}{ending}'))" for table in used)
        peers["clickhouse"] = clickhouse(f"WITH {views} {question.clickhouse or question.sql}")
    return Job(
        question.name,
        " ".join(table + ending for table in used),
        f"{opened['facts']} | {question.stages.format(**opened)} | {ROWS}",
        peers,
        ordered=question.ordered,
        by_value=True,
    )


def of_csv(question):
    dates = ", schema_overrides={{'at': pl.Datetime}}" if "'at'" in question.frame else ""
    return of_files(question, ".csv", f"pl.scan_csv('{{}}'{dates})")


def of_name(question):
    stages = question.stages.format(**{table: table for table in TABLES})
    return Job(
        question.name,
        "facts.session facts.db",
        f"facts | {stages} | {ROWS}",
        {"duckdb": duckdb(question.sql).replace("duckdb", "duckdb -readonly facts.db", 1)},
        ordered=question.ordered,
        before="WEIR_SESSION=facts.session ",
        by_value=True,
    )


def saving(source, scan):
    copy = f"COPY (FROM '{source}') TO 'p.parquet' (COMPRESSION zstd)"
    return Job(
        f"save {source} as Parquet",
        source,
        f"open {source} | save p.parquet",
        {
            "duckdb": f"duckdb -c {shlex.quote(copy)}",
            "polars": with_polars(f"pl.{scan}.sink_parquet('p.parquet')"),
        },
        alike=False,
    )


def twin(name, plain, tuned):
    """The plain way to write a spell, beside the same spell tuned by hand."""
    jobs = []
    for source, files in ("open facts.csv", "facts.csv items.csv"), ("facts", "facts.session"):
        before = "WEIR_SESSION=facts.session " if source == "facts" else ""
        items = "items" if source == "facts" else "[ open items.csv ]"
        cells = [f"{source} | {stages.format(items=items)}" for stages in (plain, tuned)]
        peers = {"tuned by hand": Job(name, files, cells[1], before=before).command}
        jobs.append(Job(f"{name}: {source}", files, cells[0], peers, target=1 / 1.3, before=before))
    return jobs


TWINS = [
    *twin(
        "a filter after a sort",
        "sort ms | where qty == 1 | select id, ms",
        "where qty == 1 | select id, ms | sort ms",
    ),
    *twin(
        "a filter after a join",
        "join item {items} | where qty == 1 | select id, weight",
        "where qty == 1 | select id, item | join item {items} | select id, weight",
    ),
    *twin(
        "a select before a take",
        "sort ms:desc | select at, ms | take 10",
        "select at, ms | sort ms:desc | take 10",
    ),
    *twin("a count after a sort", "sort ms | count", "count"),
]

TOPICS = {
    "CSV": [of_csv(question) for question in SHAPES],
    "A name": [of_name(question) for question in SHAPES],
    **{
        f"Parquet from {writer}": [
            of_files(question, f".{writer.lower()}.parquet", "pl.scan_parquet('{}')")
            for question in SHAPES
        ]
        for writer in ("DuckDB", "Polars", "pyarrow")
    },
    "Writing Parquet": [
        saving("facts.csv", "scan_csv('facts.csv', try_parse_dates=True)"),
        saving("facts.duckdb.parquet", "scan_parquet('facts.duckdb.parquet')"),
    ],
    "More groups in CSV": [of_csv(question) for question in MORE_GROUPS],
    "More groups in a name": [of_name(question) for question in MORE_GROUPS],
    "More groups in Parquet": [
        of_files(question, ".polars.parquet", "pl.scan_parquet('{}')") for question in MORE_GROUPS
    ],
    "Times in CSV": [of_csv(question) for question in TIMES],
    "Joins on ranges in CSV": [of_csv(question) for question in RANGES],
    "Windows and statistics in CSV": [of_csv(question) for question in WINDOWS],
    "Patterns in CSV": [of_csv(question) for question in PATTERNS],
    "Twins": TWINS,
}
