"""The jobs whose ratios make the headline."""

from job import Job, both_polars, duckdb, duckdb_hits, duckdb_tsv, polars_hits, polars_tsv

HITS, PL_HITS = duckdb_hits(bytes="BIGINT"), polars_hits(bytes="Int64")
ROWS = "to tsv --no-header"
USERS = duckdb_tsv("users.tsv", user="VARCHAR", plan="VARCHAR")
PL_USERS = polars_tsv("users.tsv", user="String", plan="String")


def group_by(name, letter, column, number):
    totals = "n=pl.len(), total=col('bytes').sum()"
    return Job(
        name,
        "hits.tsv",
        f"hits.tsv | group {letter} count(), sum(E) | {ROWS}",
        {
            "duckdb": duckdb(f"SELECT {column}, count(*), sum(bytes) FROM {HITS} GROUP BY 1"),
            **both_polars(f"{PL_HITS}.group_by('{column}').agg({totals})"),
            "tsv-utils": f"tsv-summarize -g {number} --count --sum 5 hits.tsv",
        },
        ordered=False,
        target=2,
    )


def json_fields(name, files, glob, text):
    types = {
        "user": "STRUCT(name VARCHAR, geo STRUCT(city VARCHAR))",
        "request": "STRUCT(ms BIGINT)",
    }
    source = f"read_json('{glob}', format='newline_delimited', columns={types})"
    schema = (
        "{'user': pl.Struct({'name': pl.String, 'geo': pl.Struct({'city': pl.String})}), "
        "'request': pl.Struct({'ms': pl.Int64})}"
    )
    fields = "col('user').struct['name'], col('user').struct['geo'].struct['city'], col('request').struct['ms']"  # noqa: E501
    return Job(
        name,
        files,
        f"open {glob} | select user.name, user.geo.city, request.ms | {ROWS}",
        {
            "duckdb": duckdb(f"SELECT user.name, user.geo.city, request.ms FROM {source}"),
            **both_polars(f"pl.scan_ndjson('{glob}', schema={schema}).select({fields})"),
            "jq": f"{text} {glob} | jq -r '[.user.name, .user.geo.city, .request.ms] | @tsv'",
        },
        target=2,
    )


JOBS = [
    Job(
        "word count",
        "text.txt",
        "text.txt FW Z1 gcO r10",
        {
            "duckdb": duckdb(
                "SELECT count(*) n, w FROM (SELECT unnest(string_split(line, ' ')) w FROM "
                f"{duckdb_tsv('text.txt', line='VARCHAR')}) GROUP BY w ORDER BY n DESC LIMIT 10"
            ),
            **both_polars(
                f"{polars_tsv('text.txt', w='String')}.select(col('w').str.split(' ')).explode('w', empty_as_null=False)"
                ".group_by('w').len().sort('len', descending=True).head(10).select('len', 'w')"
            ),
        },
        target=2,
    ),
    Job(
        "pick two columns",
        "hits.tsv",
        "hits.tsv fBE",
        {
            "duckdb": duckdb(f"SELECT user, bytes FROM {duckdb_hits()}"),
            **both_polars(f"{polars_hits()}.select('user', 'bytes')"),
            "tsv-utils": "tsv-select -f 2,5 hits.tsv",
            "cut": "cut -f 2,5 hits.tsv",
        },
        target=2,
    ),
    Job(
        "numeric filter",
        "hits.tsv",
        "hits.tsv | where E > 90000",
        {
            "duckdb": duckdb(f"SELECT * FROM {HITS} WHERE bytes > 90000"),
            **both_polars(f"{PL_HITS}.filter(col('bytes') > 90000)"),
            "tsv-utils": "tsv-filter --gt 5:90000 hits.tsv",
        },
        target=2,
    ),
    Job(
        "regex filter",
        "hits.tsv",
        r"hits.tsv 'r/\t500\t\d*7\t/'",
        {
            "ripgrep": r"rg -N '\t500\t\d*7\t' hits.tsv",
            "grep": r"grep -P '\t500\t\d*7\t' hits.tsv",
        },
        target=1.5,
    ),
    Job(
        "sort by URL",
        "hits.tsv",
        "hits.tsv g",
        {
            "duckdb": duckdb(f"SELECT * FROM {duckdb_hits()} ORDER BY url, user"),
            **both_polars(f"{polars_hits()}.sort('url', 'user')"),
            "sort": "sort -S 4G hits.tsv",
        },
        target=2,
    ),
    Job(
        "sort by a number",
        "hits.tsv",
        "hits.tsv oE",
        {
            "duckdb": duckdb(f"SELECT * FROM {HITS} ORDER BY bytes, url, user"),
            **both_polars(f"{PL_HITS}.sort('bytes', 'url', 'user')"),
            "sort": "sort -S 4G -k5,5n hits.tsv",
        },
        target=2,
    ),
    group_by("group by 400 keys", "C", "city", 3),
    group_by("group by a million keys", "B", "user", 2),
    Job(
        "join 8 million to 1 million",
        "hits.tsv users.tsv",
        "hits.tsv | join B=A users.tsv | " + ROWS,
        {
            "duckdb": duckdb(f"SELECT * FROM {duckdb_hits()} h JOIN {USERS} u USING (user)"),
            **both_polars(f"{polars_hits()}.join({PL_USERS}, on='user')"),
            "tsv-utils": "tsv-join -f users.tsv -k 1 -d 2 -a 2 hits.tsv",
        },
        ordered=False,
        target=2,
    ),
    Job(
        "filter and group quoted CSV",
        "orders.csv",
        f"open orders.csv | where price > 500 | group city count(), sum(qty) | {ROWS}",
        {
            "duckdb": duckdb(
                "SELECT city, count(*), sum(qty) FROM 'orders.csv' WHERE price > 500 GROUP BY 1"
            ),
            **both_polars(
                "pl.scan_csv('orders.csv').filter(col('price') > 500)"
                ".group_by('city').agg(pl.len(), col('qty').sum())"
            ),
            "miller": "mlr --icsv --otsv --headerless-csv-output filter '$price > 500' "
            "then stats1 -a count,sum -f qty -g city orders.csv",
        },
        ordered=False,
        target=2,
    ),
    json_fields("JSON fields", "events.jsonl", "events.jsonl", "cat"),
    json_fields("JSON fields, four gzip files", "events-gz", "events-gz/*.gz", "zcat"),
    Job(
        "approximate distinct",
        "hits.tsv",
        f"hits.tsv | reduce approx_distinct(B) | {ROWS}",
        {
            "duckdb": duckdb(f"SELECT approx_count_distinct(user) FROM {duckdb_hits()}"),
            **both_polars(f"{polars_hits()}.select(col('user').approx_n_unique())"),
        },
        target=2,
        tolerance=0.3,
    ),
]
