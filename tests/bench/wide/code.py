"""Code in other languages, programs, and MapReduce. Slow languages read some.tsv."""

from .terse import job, op

SOME = {"on": "some.tsv"}
COPY = "int c; while ((c = getchar_unlocked()) >= 0) putchar_unlocked(c);"
WORD_COUNT = "-input words.txt -output parts -mapper programs/map.py -reducer programs/reduce.py"


def perl(entry, spell, one_liner, on="hits.tsv"):
    return op(entry, spell, on, False, perl=f"perl -F'\\t' -lane '{one_liner}' {on}", target=2)


def streaming(who, command, **given):
    cell = f"streaming {WORD_COUNT}\nparts/part-*"
    return job(
        cell, f"`streaming` beside {who}", before="rm -rf parts; ", **{who: command}, **given
    )


# fmt: off
CODE = [
    op("e'COMMAND'",       "e'cut -f 2'", cut="cut -f 2 hits.tsv"),
    perl("p'CODE'",        "p'r b, e * 2'", r'print "$F[1]\t", $F[4] * 2'),
    perl("p'CODE'",        "p'$t += e'", "print $t += $F[4]"),
    perl("rp'CODE'",       "rp'e > 90000'", "print if $F[4] > 90000"),
    perl("!p'CODE'",       "!p'e >= 0'", "$F[4] >= 0 or die; print", **SOME),
    perl(",pCOLUMNS'CODE'", ",pE'$_ * 2'", r'$F[4] *= 2; print join "\t", @F', **SOME),
    perl("pR[SPELL]",      "pR[i'sub twice {2 * shift}'] p'twice e'", "sub twice {2 * shift} print twice $F[4]", **SOME),
    op("p'CODE'",          "p'r a, sum e_ reA'", **SOME),
    op("bp'CODE'",         "bp'r length rb 64'", **SOME, alike=False),
    op("y'CODE'",          "y'r(b, int(e) * 2)'", **SOME),
    op("ry'CODE'",         "ry'int(e) > 90000'", **SOME),
    op("yR[SPELL]",        "yR[i'import math'] y'r(math.isqrt(int(e)))'", **SOME),
    op("by'CODE'",         "by'print(len(sys.stdin.buffer.read()))'", **SOME, ni=False),
    op("N[COLUMN]'CODE'",  "fDE N'x = x * 2'", **SOME, alike=False),
    op("m'CODE'",          "m'r b, ei * 2'", **SOME),
    op("rm'CODE'",         "rm'ei > 90000'", **SOME),
    op("l'CODE'",          "fDE l'(r a (* b 2))'", **SOME),
    op("rl'CODE'",         "fDE rl'(> b 90000)'", **SOME),
    op("js'CODE'",         "js'r(b(), e() * 2)'", **SOME, ni=False),
    op("rjs'CODE'",        "rjs'e() > 90000'", **SOME, ni=False),
    op("jsR[SPELL]",       "jsR[i'const twice = (x) => 2 * x'] js'twice(e())'", **SOME, ni=False),
    op("c99'PROGRAM'",     f"c99'int getchar_unlocked(void), putchar_unlocked(int); int main(void) {{ {COPY} }}'", **SOME),
    op("c++'PROGRAM'",     "c++'int main() {}'", on="", ni=False),
]

MAPREDUCE = [
    job("words.txt | mapreduce [ FW Z1 ] [ c ]", sql="SELECT count(*), w FROM (SELECT unnest(split(#1, ' ')) w FROM read_csv('words.txt', header=false, delim=',')) GROUP BY w", ordered=False),
    streaming("madoop", f"rm -rf parts; madoop {WORD_COUNT} >&2; cat parts/part-*", target=4),
    streaming("shell", "cat words.txt | programs/map.py | sort | programs/reduce.py", ordered=False),
    op("HDS[MAP]", "HDS[FW Z1] _ c", "words.txt", ni=False),
    op("HS[MAP]", r"HS[FW Z1] _ c \<", "words.txt", ni=False),
]
# fmt: on

TOPICS = {"Code": CODE, "MapReduce": MAPREDUCE}
