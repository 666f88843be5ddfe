"""The terse operators. ni is a peer of each, unless ni=False."""

from .terse import op

NO_FILE = {"on": ""}
NUMBERS = {"on": "numbers.tsv"}  # status, bytes, price
RUNS = {"on": "by_user.tsv"}  # user, bytes; sorted
SOME = {"on": "some.tsv"}  # a sixteenth of hits.tsv
NOISY = {**NUMBERS, "alike": False}
MILLION = "seq 1000000"

# fmt: off
SOURCES = [
    op("nN",    "n1e6", **NO_FILE, seq=MILLION),
    op("n0N",   "n01e6", **NO_FILE, seq="seq 0 999999"),
    op("n%N",   "n%10 r1e6", **NO_FILE, ni=False),
    op("1",     "1", **NO_FILE),
    op("iTEXT", "i[a b]", **NO_FILE),
    op("kTEXT", "kyes r1e6", **NO_FILE, yes="yes yes | head -n 1000000", ni=False),
]

ROWS = [
    op("rN",             "r1000", head="head -n 1000 hits.tsv"),
    op("rN",             "r.01"),
    op("rN",             "rB", tsv_filter="tsv-filter --not-empty 2 hits.tsv"),
    op("rsN",            "rs10"),
    op("r-N",            "r-5", tail="tail -n +6 hits.tsv"),
    op("r+N",            "r+5", tail="tail -n 5 hits.tsv"),
    op("r~N",            "fB r~5"),
    op("rxN",            "rx100", sed="sed -n 1~100p hits.tsv"),
    op("r/PATTERN/",     "r/example.ab/", ripgrep="rg -N example.ab hits.tsv; true"),
    op("r/PATTERN/",     r"'r/u777\t|99999\t/'", ripgrep=r"rg -N 'u777\t|99999\t' hits.tsv; true"),
    op("r/PATTERN/",     "'r/(?i)EXAMPLE.AB/'", ripgrep="rg -iN EXAMPLE.AB hits.tsv; true"),
    op("r/PATTERN/",     "'r/[a-z]{11}/'", ripgrep="rg -N '[a-z]{11}' hits.tsv; true"),
    op("R,",             "R,", tr=r"tr '\n' '\t' <hits.tsv", alike=False),
    op("R^",             "R^4096", alike=False),
    op("R=TEXT",         "R=example"),
    op("R/PATTERN/",     "'R/u[0-9]+/'", ripgrep="rg -No 'u[0-9]+' hits.tsv"),
    op("cleandos",       "cleandos", on="dos.tsv", tr=r"tr -d '\r' <dos.tsv"),
    op("zBNP",           "fB zB64"),
    op("zBHNP",          "fB zBH64"),
    op(",BPCOLUMNS",     "fB ,BP64", **SOME),
    op("zBPNP",          "fB ,BP64 zBP64", **SOME),
    op("rbCOLUMN[SPELL]",  "rbB[users.tsv fA r1000 zB44]"),
    op("r^bCOLUMN[SPELL]", "r^bB[users.tsv fA r1000 zB44]"),
]

COLUMNS = [
    op("fCOLUMNS",       "fEB.", tsv_select="tsv-select -f 5,2,6 hits.tsv"),
    op("f^COLUMNS",      "f^C", tsv_select="tsv-select -f 3,1-6 hits.tsv"),
    op("x",              "x", tsv_select="tsv-select -f 2,1 --rest last hits.tsv"),
    op("FC",             "FC", on="times.tsv", tr=r"tr , '\t' <times.tsv"),
    op("FD",             "FD", tr=r"tr / '\t' <hits.tsv"),
    op("FP",             "FP", tr=r"tr '|' '\t' <hits.tsv"),
    op("F:CHARACTER",    "F:.", tr=r"tr . '\t' <hits.tsv"),
    op("FS",             "FS", on="text.txt", tr=r"tr -s ' ' '\t' <text.txt"),
    op("FW",             "FW", tr=r"tr -cs 'A-Za-z0-9_\n' '\t' <hits.tsv"),
    op("FEW",            "FEW"),
    op("F/PATTERN/",     "'F/[.:]+/'"),
    op("Fm/PATTERN/",    "'Fm/[0-9]+/'"),
    op("F^C",            "F^C", tr=r"tr '\t' , <hits.tsv"),
    op("F^P",            "F^P", tr=r"tr '\t' '|' <hits.tsv"),
    op("F^S",            "F^S", tr=r"tr '\t' ' ' <hits.tsv"),
    op("F^:CHARACTER",   "F^:+", tr=r"tr '\t' + <hits.tsv"),
    op("FV",             "FV", on="quoted.csv", csv2tsv="csv2tsv quoted.csv", ni=False),
    op("D:KEY,:KEY…",    "D:id,:city", on="events.jsonl", sql="SELECT id, user.geo.city FROM 'events.jsonl'"),
    op("ZN",             "Z1", tr=r"tr '\t' '\n' <hits.tsv"),
    op("ZN",             "Z4"),
    op("ZN",             "ZB", **NUMBERS),
    op("Z^COLUMN",       "Z^A", **RUNS),
    op("vCOLUMNS[SPELL]", "vB[,m]"),
    op("Y",              "Y", **NUMBERS),
    op("X",              "X", on="sparse.tsv"),
    op("XP",             "fCDE XP", alike=False),
    op("_",              "_"),
    op("mdtable",        "mdtable"),
]

SORTING = [
    op("g[KEYS]",        "gCEn-", sort="sort -S 4G -k3,3 -k5,5nr hits.tsv"),
    op("g[KEYS]",        "fB gu", pl="hits.select('user').unique().sort('user')", sql="SELECT DISTINCT user FROM hits ORDER BY 1"),
    op("o[KEYS]",        "fF o", sort="cut -f 6 hits.tsv | sort -S 4G -n"),
    op("O[KEYS]",        "OE r10", sql="FROM hits ORDER BY bytes DESC, url DESC LIMIT 10"),
    op("gM[KEYS]",       "isorted.tsv isorted.tsv gM", **NO_FILE, sort="sort -m sorted.tsv sorted.tsv"),
    op("ggCOLUMN[KEYS]", "ggABn", **RUNS),
    op("g_N",            "g_1000"),
    op("wcl",            "wcl", wc="wc -l <hits.tsv"),
    op("c",              "fD c"),
    op("u",              "u", on="sorted.tsv", uniq="uniq sorted.tsv"),
    op("uc",             "uc", on="sorted.tsv", uniq="uniq sorted.tsv | wc -l", ni=False),
    op("U",              "fB U", pl="hits.group_by('user').len().select('len', 'user')", ordered=False),
    op("J[COLUMN][N][SPELL]", "JB[users.tsv]", tsv_join="tsv-join -f users.tsv -k 1 -d 2 -a 2 hits.tsv"),
    op("riCOLUMN[SPELL]", "riB[users.tsv fA r1000]", tsv_join="head -n 1000 users.tsv | tsv-join -f - -k 1 -d 2 hits.tsv"),
    op("rICOLUMN[SPELL]", "rIB[users.tsv fA r1000]", tsv_join="head -n 1000 users.tsv | tsv-join -e -f - -k 1 -d 2 hits.tsv"),
    op("j[COLUMNS][SPELL]", "j[by_name.tsv]", **RUNS, join="join -t '\t' by_user.tsv by_name.tsv"),
]

CELLS = [
    op(",OPERATOR…",  ",sAdB", **NUMBERS),
    op(",sCOLUMNS",   "fE ,s", pl="hits.select(col('bytes').cum_sum())"),
    op(",dCOLUMNS",   "fE ,d", pl="hits.select(col('bytes').diff().fill_null(col('bytes')))"),
    op(",aCOLUMNS",   ",aC", **NUMBERS),
    op(",awCOLUMNS",  ",awB10", **NUMBERS),
    op(",0COLUMNS",   ",0B", **NUMBERS),
    op(",qCOLUMNS",   ",qC", **NUMBERS),
    op(",QCOLUMNS",   ",QC5", **NOISY),
    op(",lCOLUMNS",   ",lC", **NUMBERS),
    op(",LCOLUMNS",   ",LC", **NUMBERS),
    op(",eCOLUMNS",   ",eA1.01", **NOISY),
    op(",jCOLUMNS",   ",jC", **NOISY),
    op(",JCOLUMNS",   ",JC", **NOISY),
    op(",ACOLUMNS",   ",AC", **NOISY),
    op(",hCOLUMNS",   ",hA", alike=False),
    op(",HCOLUMNS",   ",HA", alike=False),
    op(",mCOLUMNS",   "fB ,m", sql="SELECT md5(user) FROM hits"),
    op(",zCOLUMNS",   "fB ,z", alike=False),
    op(",ZCOLUMNS",   ",ZA", **RUNS),
    op(",CdCOLUMNS",  ",CdA"),
    op(",CfCOLUMNS",  ",CfA"),
    op(",CxCOLUMNS",  ",CxA"),
    op(",CwCOLUMNS",  ",CwA"),
    op(",tCOLUMNS",   "fA ,t", on="times.tsv", pl="times.select(pl.from_epoch('seconds').dt.strftime('%FT%TZ'))"),
    op(",gCOLUMNS",   "fD ,g8", on="times.tsv"),
    op(",GCOLUMNS",   "fD ,g8 ,G", on="times.tsv"),
    op(",sgCOLUMN",   ",sgA", **RUNS),
    op(",agCOLUMN",   ",agA", **RUNS),
    op(",qgCOLUMN",   ",qgA4", **RUNS, alike=False),
]

STREAMS = [
    op("+[SPELL]",       "+[users.tsv]", cat="cat hits.tsv users.tsv"),
    op("^[SPELL]",       "^[users.tsv]", cat="cat users.tsv hits.tsv"),
    op("::NAME[SPELL]",  "::u[users.tsv fA] hits.tsv riB[//:u]", **NO_FILE),
    op("//:NAME",        "::u[users.tsv] //:u //:u", **NO_FILE),
    op(":@NAME[SPELL]",  ":@u[hits.tsv fB] //@u", **NO_FILE),
    op("//@NAME",        ":@u[users.tsv] //@u //@u", **NO_FILE),
    op("w[SPELL]",       "w[hits.tsv]", paste="paste hits.tsv hits.tsv"),
    op("W[SPELL]",       "Wn", number_lines="number-lines hits.tsv"),
    op("%[SPELL]",       "%1[hits.tsv]", paste=r"paste -d '\n' hits.tsv hits.tsv"),
    op("=[SPELL]",       "=[fB wcl]"),
    op("SN[SPELL]",      "S2[fBE]", ordered=False),
    op("f[NAME",         "r100 fC f[%x : i%x]", **SOME),
    op("fxN[NAME",       "r100 fC fx2[%x : i%x]", **SOME, ordered=False),
    op("SXN",            "r100 fC SX2 i{} : [fAA]", **SOME, ni=False),
    op("l[NAME=VALUE",   "l[%f=hits.tsv : %f fB]", **NO_FILE, ni=False),
    op("^{NAME=VALUE",   "^{row/seed=3} r.2"),
    op("BdSIZE",         "Bd64M"),
    op("Bn",             "Bn r1", ni=False),
    op("zn",             "zn", alike=False),
    op("\\*[SPELL]",     r"fDE \*[,s r+1]", ordered=False, ni=False),
]
# fmt: on

TOPICS = {
    "Terse sources": SOURCES,
    "Terse rows": ROWS,
    "Terse columns": COLUMNS,
    "Terse sorting, counting and joining": SORTING,
    "Terse cells": CELLS,
    "Terse streams": STREAMS,
}
