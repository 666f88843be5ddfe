"""The verbs. In hits.tsv, A to F are url, user, city, status, bytes and price."""

from .terse import job, verb

ANY_ORDER = {"ordered": False}
NTH = "pl.int_range(pl.len())"

# fmt: off
ROWS = [
    verb('where C =~ "^t" and D == 404', "FROM hits WHERE city LIKE 't%' AND status = '404'", tsv_filter="tsv-filter --regex 3:^t --str-eq 4:404 hits.tsv"),
    verb('where C == "none" or F < 5', "FROM hits WHERE city = 'none' OR price::DOUBLE < 5", tsv_filter="tsv-filter --or --str-eq 3:none --lt 6:5 hits.tsv"),
    verb("take 1000", head="head -n 1000 hits.tsv"),
    verb("skip 1000", tail="tail -n +1001 hits.tsv"),
    verb("tail 1000", tail="tail -n 1000 hits.tsv"),
    verb("take 2 --by C", pl=f"hits.filter({NTH}.over('city') < 2)"),
    verb("skip 2 --by C", pl=f"hits.filter({NTH}.over('city') >= 2)"),
    verb("tail 2 --by C", pl=f"hits.filter({NTH}.reverse().over('city') < 2)"),
    verb("sample 1000 --seed 1", "FROM hits USING SAMPLE 1000", tsv_sample="tsv-sample -n 1000 hits.tsv", alike=False),
]

COLUMNS = [
    verb("select E, B", "SELECT bytes, user FROM hits", "hits.select('bytes', 'user')"),
    verb("drop A", None, "hits.drop('url')", tsv_select="tsv-select -e 1 hits.tsv"),
    verb("rename place=C", None, "hits.rename({'city': 'place'})"),
    verb("set n = E * 2 + 1", "SELECT *, bytes * 2 + 1 FROM hits", "hits.with_columns(n=col('bytes') * 2 + 1)"),
    verb('select D, p = split(A, ".") | flatten p', "SELECT status, unnest(split(url, '.')) FROM hits", "hits.select('status', col('url').str.split('.')).explode('url')"),
    verb("mapcat tags", "SELECT unnest(tags) FROM 'events.jsonl'", on="events.jsonl"),
    verb("fBDE | unpivot B,C", None, "hits.select(A='user', B='status', C=col('bytes').cast(str)).unpivot(index='A')", **ANY_ORDER),
]

WINDOWS = [
    verb("fE | set n = row_number()", "SELECT bytes, row_number() OVER () FROM hits", f"hits.select('bytes', n={NTH} + 1)"),
    verb("fE | set n = lag(A)", None, "hits.select('bytes', n=col('bytes').shift(1))"),
    verb("fE | set n = lead(A)", None, "hits.select('bytes', n=col('bytes').shift(-1))"),
    verb("fBE | set n = lag(B) --by A", None, "hits.select('user', 'bytes', n=col('bytes').shift(1).over('user'))"),
    verb("fCE | set n = running(sum(B)) --by A", None, "hits.select('city', 'bytes', n=col('bytes').cum_sum().over('city'))"),
    verb("fCE | set n = sum(B) --by A", None, "hits.select('city', 'bytes', n=col('bytes').sum().over('city'))"),
]

GROUPS = [
    verb("sort E", None, "hits.sort('bytes', maintain_order=True)"),
    verb("sort C,E:desc", None, "hits.sort('city', 'bytes', descending=[False, True], maintain_order=True)"),
    verb("sort E:desc,A | take 10", "FROM hits ORDER BY bytes DESC, url LIMIT 10", "hits.sort('bytes', 'url', descending=[True, False]).head(10)"),
    job("hits.tsv | count", "`count`", wc="wc -l <hits.tsv", pl="hits.select(pl.len())"),
    verb("reduce sum(E), max(E)", "SELECT sum(bytes), max(bytes) FROM hits", "hits.select(col('bytes').sum(), most=col('bytes').max())"),
    verb("group A count()", "SELECT url, count(*) FROM hits GROUP BY 1", "hits.group_by('url').len()", **ANY_ORDER),
    verb("group C,D count()", "SELECT city, status, count(*) FROM hits GROUP BY 1, 2", "hits.group_by('city', 'status').len()", **ANY_ORDER),
    verb("freq C | drop percent", None, "hits.group_by('city').len().sort('len', 'city', descending=[True, False])"),
    verb("pivot C D sum(E)", "PIVOT (FROM hits) ON status USING sum(bytes) GROUP BY city", **ANY_ORDER),
    verb("select B | distinct", "SELECT DISTINCT user FROM hits", "hits.select('user').unique()", **ANY_ORDER),
    verb("distinct", "SELECT DISTINCT * FROM hits", "hits.unique()", **ANY_ORDER),
    verb("distinct --by B", None, "hits.unique('user', keep='first', maintain_order=True)", tsv_uniq="tsv-uniq -f 2 hits.tsv"),
    verb("describe", "FROM (SUMMARIZE FROM priced)", alike=False),
]

JOINS = [
    verb("join --left B=A users.tsv", "FROM hits h LEFT JOIN users u USING (user)", "hits.join(users, on='user', how='left')", **ANY_ORDER),
    verb("join --outer B=A users.tsv", "FROM hits h FULL JOIN users u USING (user)", "hits.join(users, on='user', how='full', coalesce=True)", **ANY_ORDER),
    verb("join --semi B=A [ users.tsv r1000 ]", None, "hits.join(users.head(1000), on='user', how='semi')", **ANY_ORDER),
    verb("join --anti B=A [ users.tsv r1000 ]", None, "hits.join(users.head(1000), on='user', how='anti')", **ANY_ORDER),
    verb("select k = B, E | cogroup k [ users.tsv | select k = A, B ] | select k, len(left)", "SELECT user, coalesce(len(l), 0) FROM (SELECT user, list(bytes) l FROM hits GROUP BY 1) FULL JOIN (SELECT user, list(plan) FROM users GROUP BY 1) USING (user)", **ANY_ORDER),
    verb("union [ hits.tsv ]", cat="cat hits.tsv hits.tsv"),
    verb("fB | intersect [ users.tsv fA ]", "SELECT user FROM hits INTERSECT SELECT user FROM users", "hits.select('user').unique().join(users, on='user', how='semi')", **ANY_ORDER),
    verb("fB | difference [ users.tsv fA r1000 ]", None, "hits.select('user').unique().join(users.head(1000), on='user', how='anti')", **ANY_ORDER),
]

PLOTS = [
    job("hits.tsv | plot hist E | save p.svg", "`plot hist E`"),
    job("some.tsv | plot scatter E,F | save p.png", "`plot scatter E,F` on some.tsv"),
]
# fmt: on

TOPICS = {
    "Verbs for rows": ROWS,
    "Verbs for columns": COLUMNS,
    "Windows": WINDOWS,
    "Sorting and grouping": GROUPS,
    "Joins": JOINS,
    "Plots": PLOTS,
}
