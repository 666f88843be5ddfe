"""Readers, writers, codecs, archives, and the operators that name files."""

from .terse import job, op, verb

NAMED = "hits.tsv | select url = A, city = C, bytes = E"
THREE = "hits.select('url', 'city', 'bytes')"
ORDERS = "pl.scan_csv('orders.csv', infer_schema=False)"
EVENTS = "pl.scan_ndjson('events.jsonl')"
PLANS = "where request.ms > 99 | group user.plan count()"
UNLIKE = {"alike": False}
OWN = {"on": "", "ni": False}


def plans(source):
    return f"SELECT user.plan, count(*) FROM {source} WHERE request.ms > 99 GROUP BY 1 ORDER BY 1"


def writer(stage, **given):
    return job(f"{NAMED} | {stage}", f"`{stage}`", **given)


def copy(options):
    return f"""duckdb -c "COPY (SELECT url, city, bytes FROM 'named.tsv') TO {options}" """


def packer(entry, spell, on="hits.tsv", **peers):
    return op(
        entry, spell, on, ni=False, **{who: f"{how} <{on}" for who, how in peers.items()}, **UNLIKE
    )


# fmt: off
READERS = [
    verb("select city, qty", "SELECT city, qty FROM 'orders.csv'", f"{ORDERS}.select('city', 'qty')", "open orders.csv"),
    verb("from csv | select city, qty", None, f"{ORDERS}.select('city', 'qty')", "orders.csv"),
    verb("select city, bytes", None, None, "open named.tsv", tsv_select="tsv-select -H -f city,bytes named.tsv | tail -n +2"),
    verb("header | select city, bytes", None, "hits.select('city', 'bytes')", "named.tsv"),
    verb("reduce floor(sum(price))", None, "pl.scan_csv('european.csv', separator=';', decimal_comma=True).select(col('price').sum().floor().cast(int))", "open european.csv"),
    verb("reduce sum(qty)", "SELECT sum(qty) FROM read_csv('utf16.csv', encoding='utf-16')", None, "open utf16.csv --encoding UTF-16"),
    verb(PLANS, plans("'events.jsonl'"), None, "open events.jsonl"),
    verb(PLANS, plans("'events.json'"), None, "open events.json"),
    verb(PLANS, plans("read_json('pretty.json', format='unstructured')"), None, "open pretty.json"),
    verb(PLANS, on="open events.edn"),
    verb("group status sum(bytes)", on="open app.logfmt", mawk=r"""mawk -F ' status=| bytes=' '{s[$2] += $3} END {for (k in s) printf "%s\t%.0f\n", k, s[k]}' app.logfmt""", ordered=False),
    verb("from clf | group status sum(bytes)", "SELECT #7, sum(#8) FROM read_csv('access.log', delim=' ', header=false) GROUP BY 1", on="access.log", ordered=False),
    verb("group city sum(bytes)", "SELECT city, sum(bytes) FROM 'hits.parquet' GROUP BY 1", "pl.scan_parquet('hits.parquet').group_by('city').agg(col('bytes').sum())", "open hits.parquet", ordered=False),
    job('rows [{"a": 1}, {"a": 2}]', jq="""jq -nc '[{"a": 1}, {"a": 2}][]'"""),
    job("events.jsonl | pluck /id,/user/geo/city --format tab --raw", sql="SELECT id, user.geo.city FROM 'events.jsonl'"),
    job("zline events-gz/*.gz", zcat="zcat events-gz/*.gz"),
    op("bfTEMPLATE", "bfNNd", "numbers.bin"),
]

WRITERS = [
    writer("to csv", polars=f"{THREE}.sink_csv(out)"),
    writer("to csv --excel", polars=f"{THREE}.sink_csv(out, include_bom=True, line_terminator='\\r\\n')"),
    writer("to tsv", polars=f"{THREE}.sink_csv(out, separator='\\t')"),
    writer("to jsonl", polars=f"{THREE}.sink_ndjson(out)"),
    writer("to json", polars=f"{THREE}.collect().write_json(out)", **UNLIKE),
    writer("to edn"),
    writer("to markdown"),
    writer("to table"),
    writer("save t.csv", polars=f"{THREE}.sink_csv('t.csv')", **UNLIKE),
    writer("save t.csv.gz", duckdb=copy("'t.csv.gz'"), **UNLIKE),
    writer("save t.parquet", polars=f"{THREE}.sink_parquet('t.parquet')", **UNLIKE),
    job("open orders.csv | to csv", polars=f"{ORDERS}.sink_csv(out)"),
    job("open orders.csv | to jsonl", polars="pl.scan_csv('orders.csv').sink_ndjson(out)", **UNLIKE),
    job("open events.jsonl | to csv", sql="FROM 'events.jsonl'", **UNLIKE),
    job("open events.jsonl | to edn"),
    job("open events.edn | to edn"),
    job("open events.edn | to jsonl"),
    job("open events.jsonl | set n = id + 1", polars=f"{EVENTS}.with_columns(n=col('id') + 1).sink_ndjson(out)"),
    job("open events.jsonl | drop text", polars=f"{EVENTS}.drop('text').sink_ndjson(out)"),
    job("open events.jsonl | rename body=text", polars=f"{EVENTS}.rename({{'text': 'body'}}).sink_ndjson(out)"),
    job("open events.jsonl | flatten tags", polars=f"{EVENTS}.explode('tags').sink_ndjson(out)"),
    op("bf^TEMPLATE", "bf^NNd", "numbers.tsv"),
]

CODECS = [
    job("hits.tsv.gz fBE", pl="gzipped.select('user', 'bytes')", sql="SELECT user, bytes FROM gzipped"),
    job("hits.tsv.zst", zstd="zstd -dc <hits.tsv.zst"),
    job("hits.tsv.lz4", lz4="lz4 -dc <hits.tsv.lz4"),
    job("some.tsv.xz", xz="xz -dc -T0 <some.tsv.xz"),
    job("some.tsv.bz2", bzip2="bzip2 -dc <some.tsv.bz2"),
    op("zd", "zd", "fileseek://0:hits.tsv.zst", ni=False, zstd="zstd -dc <hits.tsv.zst"),
    packer("z",  "z", gzip="gzip -1"),
    packer("zg", "zg6", "some.tsv", gzip="gzip -6"),
    packer("zz", "zz", zstd="zstd -T0"),
    packer("zx", "zx1", "some.tsv", xz="xz -1 -T0"),
    packer("zb", "zb", "some.tsv", bzip2="bzip2"),
    packer("z4", "z4", lz4="lz4"),
    packer("zo", "zo", lzop="lzop"),
]

ADDRESSES = [
    op("file://PATH",                "file://hits.tsv", **OWN, cat="cat hits.tsv"),
    op("fileseek://START:PATH",      "fileseek://64:hits.tsv", **OWN, tail="tail -c +65 hits.tsv"),
    op("filepart://START:LENGTH:PATH", "filepart://0:40000000:hits.tsv", **OWN, head="head -c 40000000 hits.tsv"),
    op("ls://FOLDER",                "ls://many/", **OWN, ls="ls -d many/*"),
    op("dir://FOLDER",               r"dir://many/ \<", **OWN, cat="cat many/*"),
    op("tar://PATH",                 r"tar://hits.tar \<", **OWN, tar="tar -xOf hits.tar"),
    op("tarentry://PATH:ENTRY",      "tarentry://hits.tar:hits.tsv", **OWN, tar="tar -xOf hits.tar hits.tsv"),
    op("zip://PATH",                 r"zip://some.zip \<", **OWN, unzip="unzip -p some.zip"),
    op("zipentry://PATH:ENTRY",      "zipentry://some.zip:some.tsv", **OWN, unzip="unzip -p some.zip some.tsv"),
    op("7z://PATH",                  r"7z://some.7z \<", **OWN, bsdtar="bsdtar -xOf some.7z"),
    op("7zentry://PATH:ENTRY",       "7zentry://some.7z:some.tsv", **OWN, bsdtar="bsdtar -xOf some.7z some.tsv"),
    op("ar://PATH",                  r"ar://hits.a \<", **OWN, ar="ar p hits.a"),
    op("arentry://PATH:ENTRY",       "arentry://hits.a:hits.tsv", **OWN, ar="ar p hits.a hits.tsv"),
    op("xlsx://PATH",                r"xlsx://book.xlsx \<", **OWN),
    op("xlsxsheet://PATH:NUMBER",    "xlsxsheet://book.xlsx:1", **OWN),
    op("\\>PATH",                    r"\>copy", cat="cat hits.tsv >copy; echo copy"),
    op(":FILE",                      "fBE :kept", ni=False),
    op("\\<",                        r"ls://many/ \<", **OWN, cat="cat many/*"),
    op("\\<#",                       r"^{ni/dangermode=1} [hits.tsv \>copy \<#]", **OWN),
    op("W\\<",                       r"ls://many W\<", "", files="many"),
    op("Wn\\<",                      r"ls://many Wn\<", "", files="many"),
    op("\\|PATH",                    r"\|queue \<", ni=False),
    op("W\\>",                       r"fCB W\>", ni=False, mawk="""mawk '{print $2 >$3}' hits.tsv""", **UNLIKE),
    op("S\\>",                       r"fDB S\>[z4]", ni=False),
]
# fmt: on

TOPICS = {"Readers": READERS, "Writers": WRITERS, "Codecs": CODECS, "Files": ADDRESSES}
