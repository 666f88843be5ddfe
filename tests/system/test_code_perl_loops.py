"""Perl gives the rows that a plain loop would, whichever loop its op tree earns it."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PRELUDE = Path(__file__).parents[2] / "share" / "preludes" / "perl" / "main.pl"
ADDRESS = re.compile(rb"0x[0-9a-f]{8,}")

# The loop as ni's manual describes it, with no shortcuts.
PLAIN = r"""
BEGIN { my $i = 0; eval "sub $_() :lvalue { \$F[" . $i++ . "] }" for "a" .. "l" }
sub F_(@) { @_ ? @F[@_] : @F } sub FM() { $#F } sub FR($) { @F[$_[0] .. $#F] }
BEGIN { *r = sub(@) { (my $l = join "\t", @_) =~ s/\n//g; print "$l\n"; () } }
BEGIN { *sum = sub { my $s = 0; $s += $_ for @_; $s } }
sub row { CODE
}
while (<STDIN>) { chomp; @F = split /\t/; STEP }
"""
STEPS = {
    "p": r'ref eq "ARRAY" ? r @$_ : length && print "$_\n" for row()',
    "rp": r'print "$_\n" if row()',
}

PARALLEL = [
    "a * 2",
    "r a, b == 3 ? chr 300 : c",
    "r -a, - b",
    "r b, a + c",
    "r(c, length b, defined d ? 1 : 0);",
    "r (a + 1) * 2",
    "r a if b",
    "r a; r b",
    "r a, uc b, FR 2",
    "r FR(1), F_",
    "r a, sum FR 1",
    'r join("-", F_), FM',
    "b = 7; r F_",
    "r c, F_",
    "r b, FM",
    "uc",
    "lc a . length",
    "r a, split /x/",
    "r split /x/, b",
    "/(\\d)/; $1",
    "a =~ /(\\d)(.)/ ? ($2, $1) : ()",
    "s/x/y/; $_",
    "b =~ tr/0-9//",
    'a // "none"',
    '"", b, undef, "two\\nlines"',
    'r a, "x\\ny"',
    "[b, a]",
    "my $x = a; my @y = (b, c); $x .= @y; r $x, $y[1]",
    "my %h = (a => a, b => b); r $h{a}, $h{+a}",
    "return 5 if a > 3; r b",
    "a / 2 . b x 2 # c / d",
    "a % 2 ? a() : - 1",
    "if (a > 2) { r b } else { c }",
    "q{a b} . qq<$_>",
    "sub twice { 2 * shift } twice b",
    "sub swap { my ($x, $y) = @_; return ($y, $x) } r swap a, b",
    "sub both { r @_; r $_[0] } r both b, c",
    "sub bump { $_[0] .= 1 } bump a; r a, FR 1",
    "sub row_of { [@_] } row_of c, a",
    "sub line { uc } a . line",
    "sub fact { $_[0] > 1 ? $_[0] * fact($_[0] - 1) : 1 } fact a % 5",
    "a + (b, c)",
    'r a, "re"',
    "a . b, c",
    "a; (b, c)",
    "b",
    "for my $x (split //, $_) { r $x x 2 }",
    'print a, "|"; b',
    "s/(\\d)/$1 + a/e; $_",
    "my @F = (8, 9); r a, $F[1]",
    "sub second { b } second",
    "sub all { F_ } r all",
    "sub pair($) { ($_[0], 1) } pair a, b",
    "sub outer { sub inner { 1 } 2 } outer + inner",
    "<<END . a\na b\nEND\n",
    "/x/ && // ? 1 : 0",
    'r a, "\x01a\x02"',
    '"c"->()',
]
IN_ORDER = [
    "$t += a",
    "^{$t = 100; r 'head'} r a, $t -= a",
    "^{%h = map { $_ => 1 } 1 .. 3} $h{+a}",
    "$h{+a}++; $t = $h{+a} . b;",
    "$t = a; ($t, $u) = (b, $t)",
    "sub count { ++$n } count",
    "my $x, $y .= a; length $y",
    "!$seen{+a}++",
    "{ my $x = 1 } $x .= a; length $x",
    "my $x = $x . a; $x",
    "push @all, a; scalar @all",
    '"abc" =~ /(.)/g ? $1 : "end"',
    "$n++; END { r $n } ()",
]
PLAIN_ONLY = [
    'my $x = "t"; $$x .= a; length $$x',
    'my $x = "t"; $x->[0]++',
    "my $x = 1 if a > 3; $x .= b",
    "my $x .= a; sub seen { $x .= 1 } length seen",
    "r $., a",
    "^{*twice = sub($) { 2 * shift }} twice a, b",
    "^{sub seven { 7 }} seven",
    "2..4",
    "a == 1 .. a == 3 ? b : ()",
    '"@{[b]}-$F[0]"',
    'eval "c"',
    "sub int { 5 } r a, &int",
    "time / 1 > 0 ? a : b",
    "&c",
]


# The parts of generated programs. @V stands for a value, @P for a place and @S for a statement.
PLACES = ["a", "b", "c", "e", "$_", "$x", "$y[1]", "$z{k}"]
VALUES = [
    *PLACES,
    *["1", '"a"', '"r b"', "q(c)", "d()", "$1", "$&", "@y", "FM", "$F[1]", "length", "lc"],
    *["@V . @V", "@V + @V", "(@V) x 2", "@V // @V", "(@V ? @V : @V)", "(@V, @V)", "uc(@V)"],
    *["substr(@V, 0, 1)", 'sprintf("%s-%3s", @V, @V)', "sum(@V, @V)", "(@V) =~ /(\\d)/"],
    *["join(q{|}, sort @V, @V)", "(map { $_++ . @V } 1 .. 2)", '"$x-$z{a}-@y"', "scalar(reverse)"],
    *["(grep /1/, @V, @V)", "(@V) =~ s/\\d/@V/er", "(@V) =~ tr/0-9//", "do { @S; @V }", "F_(1)"],
]
STATEMENTS = [
    *["@P = @V", "@P .= @V", "@P++", 'substr(@P, 0, 0, "X")', 'substr(@P, 0, 0) = "Y"'],
    *["@P =~ s/\\d/<$&>/", "@P =~ tr/0-9/a-j/", "chop @P", "chomp(@P = qq{1\\n})", "s/\\t/ /"],
    *["$_ .= 1 for @P, @P", "map { $_ = 2 } @P", "(@P, @P) = (@V, @V)", "undef @P", "/(.)\\t/"],
    *["r(@V, @V)", "print(q{}, @V)", "if (@V) { @S }", "@V and do { @S }", "push @y, @V"],
    *["{ local $_ = @V; @S }", "return @V if @V", "for my $i (1, 2) { @S }", "shift @F"],
]
RISKY_VALUES = [
    *["$t", "$$v", '@{"F"}', '${"_"}', "$v->[0]", "eval q{b}", "$.", "pos", "&c", '"\\x64"->()'],
    *["(a == 1 .. a == 3)", 'scalar("abc" =~ /./g)', "m?1?", "scalar(@_)", '"@y"', "$h{+a}++"],
    *["sub { $x . ++$n }->()", "join(q{}, sort { $b cmp $a or $n++ * 0 } @V, @V)", "wantarray"],
]
RISKY_STATEMENTS = [
    *["$t = @V", "substr($$v, 0, 9, $$v + 1)", "local $t = @V", "CORE::state $s; $x = ++$s"],
    *["my $m = 1 if a; $x = ++$m", "@V and my @m; $x = push @m, 1", "my $m if 0; $x = ++$m"],
    *["BEGIN { $t = 5 }", "END { r $t }", "END { r a }", '$" = length a', "push @_, 1", "/./g"],
    *["sub sum { ++$n }", "sub b() { ++$n }", "sub d() { 4 }", '*c = sub { "new" } if a == 3'],
    *["sub keep { $x .= 1 } $y[1] = length keep()", "for $t (1) { @S }", "next if a == 3"],
    *["$_{k}++; $x = $_{k}", '"" =~ /(?{ $t++ })/', "$x = /$y[1]/o", "local @F = (7, 8)"],
]


def generate(chance):
    """Half of the programs have only parts that keep no state, so that the quick loops run."""
    risk = chance.choice([0, 0.15])
    choices = {"V": (VALUES, RISKY_VALUES), "S": (STATEMENTS, RISKY_STATEMENTS)}

    def fill(template, depth):
        def part(match):
            if match[1] == "P" or (match[1] == "V" and depth > 2):
                return chance.choice(PLACES)
            return fill(chance.choice(choices[match[1]][chance.random() < risk]), depth + 1)

        return re.sub(r"@([VPS])", part, template)

    ending = chance.choice(["@V", "r @V, @V", "r(@V, $x, $t)", "[@V, $x]", "@V, $x"])
    body = "@S; " * chance.randrange(4) + ending.replace(", $t", ", $t" if risk else "")
    setup = chance.choice(["", "^{ $t = 2; $n = $_ . a } "]) if risk else ""
    return fill(setup + 'my ($x, @y, %z); my $v = "t"; ' + body, 0)


@pytest.fixture(scope="module")
def rows():
    """Ragged lines, with empty cells and bytes that are not UTF-8, enough for several chunks."""
    chance = random.Random(3)
    cells = [b"", b"", b"0", b"1", b"3", b"007", b"2.50", b"-4", b"x1x", b"\xe9\xff", b"\x03"]
    lines = [b"\t".join(chance.choices(cells, k=chance.randrange(6))) for _ in range(1200)]
    return b"\n".join(lines) + b"\n"


def run_plainly(operator, code, rows):
    program = PLAIN.replace("STEP", STEPS[operator]).replace("CODE", re.sub(r"^\^", "BEGIN", code))
    return subprocess.run(["perl", "-e", program], input=rows, capture_output=True, check=False)


def verdict(code, *words, mode="map"):
    command = ["perl", PRELUDE, mode, code, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stdout[:32].decode().strip()


@pytest.mark.parametrize("operator", ["p", "rp"])
@pytest.mark.parametrize("code", PARALLEL + IN_ORDER + PLAIN_ONLY)
def test_rows_are_those_of_a_plain_loop(weir, rows, operator, code):
    wanted = run_plainly(operator, code, rows)
    assert wanted.returncode == 0
    assert weir(operator + code, input=rows, text=False).stdout == wanted.stdout


def script_lines(text):
    """Bytes as the lines of a script test."""
    return "".join(
        f"| {''.join(f'␛{byte:02x}' for byte in line)}\n" for line in text.split(b"\n")[:-1]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEIR_PERL_SEEDS", "2"))))
def test_generated_programs_give_the_rows_of_a_plain_loop(weir, folder, rows, seed):
    """The runner of script tests replays each at 1, 2 and 7 threads, with chunks down to a row."""
    chance = random.Random(seed)
    few = b"".join(chance.sample(rows.splitlines(keepends=True), 16))
    tests = []
    for number in range(60):
        code, operator = generate(chance), chance.choice(["p", "p", "rp"])
        wanted = run_plainly(operator, code, few)
        if wanted.returncode or ADDRESS.search(wanted.stdout):
            continue
        assert weir(operator + code, input=few, text=False).stdout == wanted.stdout, code
        if len(tests) < 8 and "stream" not in verdict(code):
            spell = f"spell ./in {operator}'{code}'\nrows\n{script_lines(wanted.stdout)}"
            tests.append(f"test {number}\nfile in\n{script_lines(few)}{spell}")
    assert len(tests) == 8
    (folder / "perl.test").write_text("\n".join(tests))
    subprocess.run(["weir-script-test", "perl.test"], check=True)


def test_generated_programs_reach_each_loop():
    chance = random.Random(0)
    programs = [generate(chance) for _ in range(30)]
    kinds = [
        verdict(code).split() for code in programs if not run_plainly("p", code, b"").returncode
    ]
    assert sum(kind[0] == "parallel" for kind in kinds) >= 10
    assert {(kind[0], kind[1]) for kind in kinds} >= {("ordered", "rows"), ("ordered", "stream")}


def test_only_code_without_state_runs_in_parallel():
    assert [code for code in PARALLEL if not verdict(code).startswith("parallel rows")] == []
    assert [code for code in IN_ORDER if not verdict(code).startswith("ordered rows")] == []
    assert [code for code in PLAIN_ONLY if verdict(code) != "ordered stream"] == []


def test_the_verdict_names_what_the_code_reads():
    assert verdict("r d, b + 1") == "parallel rows bd"
    assert verdict("e > 9", mode="filter") == "parallel answers e"
    assert verdict('substr $_, 0, 1, "X"', mode="filter") == "parallel rows _"
    assert verdict("print a", mode="predicate") == "ordered answers a"


def test_parallel_code_is_given_several_processes(weir, folder, monkeypatch):
    (folder / "perl").write_text(f'#!/bin/sh\necho >>starts\nexec {shutil.which("perl")} "$@"\n')
    (folder / "perl").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    for code, several in [("a * 2", True), ("$t += a", False)]:
        (folder / "starts").write_text("")
        assert weir("--threads", 3, "n500000", "p" + code, "wcl").stdout == "500000\n"
        assert (len((folder / "starts").read_text()) > 1) == several


@pytest.mark.parametrize(
    ("library", "wanted", "rows"),
    [
        ("sub fn { 2 * shift }", "parallel rows a", "2 4 6"),
        ("sub fn { r a; () } 1;", "parallel rows a", "1 2 3"),
        ("sub fn { $t += shift }", "ordered rows a", "1 3 6"),
        ("sub fn { shift } sub a { 7 }", "parallel rows a", "7 7 7"),
        ("$t = 5; sub fn { $t }", "ordered stream", "5 5 5"),
        ("my $t = 5; print 0, $/; sub fn { $t++ }", "ordered stream", "0 5 6 7"),
        ("use List::Util; sub fn { 1 }\n__END__\n}", "ordered stream", "1 1 1"),
    ],
)
def test_a_library_is_studied_with_the_code(weir, folder, library, wanted, rows):
    (folder / "lib.pl").write_text(library)
    assert verdict("fn a", "library::lib.pl") == wanted
    assert weir("pR./lib.pl", "n3", "pfn a").stdout.split() == rows.split()


def test_the_rows_before_an_error_pass(weir):
    assert weir("n5", "pr a, 1 / (3 - a)", status=1).stdout == "1\t0.5\n2\t1\n"


def test_code_reads_the_input_under_any_name(weir):
    assert weir("n4", 'pmy $in = "STD" . "IN"; r a, scalar readline $in').stdout == "1\t2\n3\t4\n"
    assert weir("n3", 'p${"."}').stdout == "1\n2\n3\n"


@pytest.mark.parametrize(
    "code", ["binmode STDIN", 'system "true"', "eof", "binmode STDIN, ':utf8'"]
)
def test_no_row_is_lost_from_the_buffer(weir, code):
    assert (
        weir("n20000", f"pif (a % 5000 == 1) {{ {code} }} a", ",s", "r+1").stdout == "200010000\n"
    )


@pytest.mark.parametrize("code", ["<STDIN>", "<>", 'readline "STD" . "IN"', "!eof"])
def test_a_filter_on_a_table_cannot_take_rows_from_the_input(weir, code):
    assert "cannot read ahead" in weir("n3", "header", "rp" + code, status=1).stderr


def test_changed_separators_leave_the_answers_in_step(weir):
    stage = r'rp$\ = "1"; $/ = undef; a % 2'
    assert weir("n6", "header", stage).stdout == "1\n3\n5\n"
