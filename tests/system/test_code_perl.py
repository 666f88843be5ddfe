"""Perl gives the rows that a plain loop would, however weir chooses to run it."""

import random
import struct
import subprocess

import pytest

# The loop as ni's manual describes it, with no shortcuts.
PLAIN = r"""
BEGIN { my $i = 0; eval "sub $_() :lvalue { \$F[" . $i++ . "] }" for "a" .. "l" }
sub F_(@) { @_ ? @F[@_] : @F } sub FM() { $#F } sub FR($) { @F[$_[0] .. $#F] }
sub r(@) { (my $l = join "\t", @_) =~ s/\n//g; print "$l\n"; () }
sub sum { my $s = 0; $s += $_ for @_; $s }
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
]
IN_ORDER = [
    "$t += a",
    "$h{+a}++; $t = $h{+a} . b;",
    "$t = a; ($t, $u) = (b, $t)",
    "sub count { ++$n } count",
    "my $x .= a; sub seen { $x .= 1 } length seen",
    "my $x, $y .= a; length $y",
    "for my $x (split //, $_) { r $x x 2 }",
    "!$seen{+a}++",
    "my $x = 1 if a > 3; $x .= b",
    "{ my $x = 1 } $x .= a; length $x",
    "my $x = $x . a; $x",
    'my $x = "t"; $x->[0]++',
    'my $x = "t"; $$x .= a; length $$x',
    "push @all, a; scalar @all",
    '"abc" =~ /(.)/g ? $1 : "end"',
    "$n++; END { r $n } ()",
    'print a, "|"; b',
]
WHOLE_LINES = [
    "r $., a",
    "2..4",
    "a == 1 .. a == 3 ? b : ()",
    '"@{[b]}-$F[0]"',
    "s/(\\d)/$1 + a/e; $_",
    'eval "c"',
    "my @F = (8, 9); r a, $F[1]",
    "sub second { b } second",
    "sub all { F_ } r all",
    "sub int { 5 } r a, &int",
    "sub pair($) { ($_[0], 1) } pair a, b",
    "sub outer { sub inner { 1 } 2 } outer + inner",
    "r -a, - b",
    "time / 1 > 0 ? a : b",
    "<<END . a\na b\nEND\n",
    "/x/ && // ? 1 : 0",
    "&c",
    'r a, "\x01a\x02"',
    '"c"->()',
]


@pytest.fixture(scope="module")
def rows():
    """Ragged lines, with empty cells and bytes that are not UTF-8, enough for several chunks."""
    chance = random.Random(3)
    cells = [b"", b"", b"0", b"1", b"3", b"007", b"2.50", b"-4", b"x1x", b"\xe9\xff", b"\x03"]
    lines = [b"\t".join(chance.choices(cells, k=chance.randrange(6))) for _ in range(500)]
    return b"\n".join(lines * 5) + b"\n"


@pytest.mark.parametrize("operator", STEPS)
@pytest.mark.parametrize("code", PARALLEL + IN_ORDER + WHOLE_LINES)
def test_rows_are_those_of_a_plain_loop(weir, rows, operator, code):
    program = PLAIN.replace("STEP", STEPS[operator]).replace("CODE", code)
    wanted = subprocess.run(["perl", "-e", program], input=rows, capture_output=True, check=True)
    assert weir(operator + code, input=rows, text=False).stdout == wanted.stdout


def test_only_code_without_state_runs_in_parallel(weir):
    def plan(code):
        return weir("--explain", "n1", "p" + code).stdout

    assert [code for code in PARALLEL if "in parallel" not in plan(code)] == []
    assert [code for code in IN_ORDER if "in order" not in plan(code)] == []
    assert [code for code in WHOLE_LINES if "perl, " in plan(code)] == []
    assert "on fields bd" in plan("r d, b + 1")


@pytest.mark.parametrize(
    ("library", "plan", "rows"),
    [
        ("sub fn { 2 * shift }", "perl, in parallel, on fields a", "2 4 6"),
        ("sub fn { $t += shift }", "perl, in order, on fields a", "1 3 6"),
        ("sub fn { r a; () }", "run perl\n", "1 2 3"),
        ("$t = 5; sub fn { $t }", "run perl\n", "5 5 5"),
        ("sub fn { shift } sub a { 7 }", "run perl\n", "7 7 7"),
    ],
)
def test_a_library_is_studied_with_the_code(weir, library, plan, rows):
    spell = [f"pR[i{library}", "]", "n3", "pfn a"]
    assert plan in weir("--explain", *spell).stdout
    assert weir(*spell).stdout.split() == rows.split()


def test_a_large_input_keeps_its_order_on_many_threads(weir):
    printed = weir("--threads", 5, "n300000", "pr a, a % 7", "rpb").stdout
    assert printed == "".join(f"{n}\t{n % 7}\n" for n in range(1, 300001) if n % 7)


def test_a_reply_far_larger_than_its_batch(weir):
    assert weir("n300", 'pr "x" x 50000, a', "fB", ",s", "r+1").stdout == "45150\n"
    assert weir("n300", 'p["x" x 50000, a]', "fB", ",s", "r+1").stdout == "45150\n"


SQUARE = struct.pack("<BIII10d", 1, 3, 1, 5, 0, 0, 4, 0, 4, 4, 0, 4, 0, 0).hex()

# Code, and its rows: a space stands for a tab, and a slash for a newline.
HELPERS = {
    "cols [1, 2], [3, 4]": "1 3/2 4",
    "r take(2, 1..5), take_last(2, 1..5), take(9, 1), odds(1..5)": "1 2 4 5 1 2 4",
    "r arange 0, 10, 2; r aspace 0, 4, 2; r linspace 0, 1, 3": "0 2 4 6 8/0 2 4/0 0.5 1",
    "r intersect([1, 2, 3], [3, 2]), union [1], [1, 4]": "2 3 1 4",
    "r argmax(sub {-1 * $_}, 3, 1, 2), reductions {$_[0] + $_} 0, 1..3": "1 1 3 6",
    "r floor(-1.5), ceil(-1.5), quant(-1.6), median(1..4), std(2, 4)": "-2 -1 -2 3 1",
    "r cross([1, 2, 3], [4, 5, 6]), distance_to_line [0, 0], [2, 0], [1, 3]": "-3 6 -3 3",
    "je accumulate_hashes {k => 1}, {k => [1, 2]}": '{"k":{"1":2,"2":1}}',
    'r jjCC(1, 2), ssd "a.b"; r dirbase "a-b"; r up "C2:n", 258': "1::2 a b/ a-b/1 2",
    'r get_scalar(q({"a":1,"b":2}), "a"), get_scalar q({"s":"\\"a\\":9","a":2}), "a"': "1 2",
    'delete_array q({"a":1,"k":[[2],"]"]}), "k"': '{"a":1}',
    r'r jd q("\u00e9\ud83d\ude00"); je ["\x01"]': 'é😀/["\\u0001"]',
    "jd(q([123456789012345678901234567890]))->[0]": "123456789012345678901234567890",
    'r i2e("20240229T130405Z"), usfe "2-29-24 1:04:05 PM"': "1709211845 1709211845",
    "r tpe(2024, 7, 1, 12), tpe(2024, 1, 1, 12)": "1719835200 1704110400",
    "tef 0": "1970-01-01 00:00:00",
    'r ghe(90, 180, 2), ghd("s"), gh_dist "95qcc25y", "95qccdnv"': "zz 0 0 1.99516661267524",
    f'my $g = parse_wkb "{SQUARE}"; r in_poly(1, 3, $g), in_poly(5, 1, $g)': "1 0",
    'r murmurhash3("hello"), murmurhash3("", 1)': "613153351 1364076727",
    "int minhash_count minhash_add minhash_new(4), 1..100": "110",
    "my $q = pqueue->new; @$q{qw(w x y z)} = (3, 1, 4, 2); $$q{y} = 0; delete $$q{z};"
    "r map $q->pull, 1..$q->size": "y x w",
    'wf "d/f", 1, 2; af "d/f", 3; r rfl "d/f"': "1 2 3",
    'my $name = "pr" . "od"; &$name(2, 3)': "6",
    "sub sum { 42 } sum 1": "42",
    'r rc \\&sr, rsum "a % 2 + 1", rfn q{%1 . a}, "x"': "2 x1",
}


@pytest.mark.parametrize("code", HELPERS)
def test_helpers(weir, code, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    assert weir("1p" + code).stdout.replace("\t", " ").replace("\n", "/") == HELPERS[code] + "/"


def test_each_helper_in_the_index_exists(weir):
    code = r"""
        my ($index) = rf($INC{"Weir/Helpers.pm"}) =~ /my %HELPERS = (.*?)\n\);/s;
        my @names = $index =~ s/'[\w:]+'\s*=>\s*(?:q\{)?//gr =~ /(?<![=\w])(\w+)/g;
        r @names > 200, grep !Weir::Helpers::find($_), @names"""
    assert weir("1p" + code).stdout == "1\n"


def test_bloom_filters_are_those_of_the_operators(weir):
    spell = ["::f[i100", "i102", "zB45]", "n1000", "rpbloom_contains f, a"]
    assert weir(*spell).stdout == "100\n102\n"


def test_data_is_never_run(weir, folder):
    weir('pget_array a, "k"', input='{"k":[1,`touch ran`]}\n', status=1)
    assert "cannot read touch ran|" in weir("itouch ran|", "prf a", status=1).stderr
    assert list(folder.iterdir()) == []


def test_hdfs_helpers_pass_paths_as_arguments(weir, folder, monkeypatch):
    hadoop = folder / "hadoop"
    hadoop.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    hadoop.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    assert weir("i/a b;c", 'pr hdfs_mv a, "hdfst:///d"').stdout == "fs\t-mv\t/a b;c\t/d\n"
    assert weir("i-skipTrash", "pr hdfs_rm_r a").stdout == "fs\t-rm\t-r\t./-skipTrash\n"


TEMPLATES = [
    "cC",
    "s<S>",
    "nNvV",
    "n!V!",
    "l>L<i",
    "qQ>",
    "fd>",
    "a3A3Z3",
    "b5B9h3H4",
    "Cx2nX1C",
    "(sC)>2",
    "C@3C[2]",
]


@pytest.mark.parametrize("template", TEMPLATES)
def test_binary_records_are_those_of_pack(weir, template):
    def perl(program, data):
        command = ["perl", "-e", program, template]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    chance = random.Random(template)
    cells = [
        "0",
        "1",
        "-1",
        "300",
        "-70000",
        "2.75",
        "-2.75",
        "1e3",
        "ab",
        "10x",
        "9007199254740993",
        "18446744073709551615",
    ]
    text = "".join("\t".join(chance.choices(cells, k=4)) + "\n" for _ in range(200)).encode()
    packed = perl(r"$t = shift; chomp, print pack $t, split /\t/ while <>", text)
    assert weir("bf^" + template, input=text, text=False).stdout == packed

    unpack = r'$t = shift; $/ = \length pack $t; print join("\t", unpack $t), "\n" while <>'
    assert weir("bf" + template, input=packed, text=False).stdout == perl(unpack, packed)


def test_fields_that_vary_in_size_are_those_of_pack(weir):
    numbers = [0, 1, 127, 128, 255, 2047, 2048, 16384, 65536, 0x10FFFF]
    text = "".join(f"{n}\t{n**3}\t{'a b~' * (n % 37)}\n" for n in numbers).encode()
    command = ["perl", "-ne", r'chomp; print pack "C0Uwu", split /\t/']
    packed = subprocess.run(command, input=text, capture_output=True, check=True).stdout
    assert weir("bf^Uwu", input=text, text=False).stdout == packed
    assert "cannot hold -1" in weir("i-1", "bf^w", status=1).stderr
    assert "of one size" in weir("i1", "bfw2", status=2).stderr


def test_binary_code_reads_records_of_any_length(weir):
    spell = ["i1", "i200", "i70000", 'p"x" x a', "bf^N/a", 'bpr length rp "N/a"']
    assert weir(*spell).stdout == "1\n200\n70000\n"
    assert "ends inside a record" in weir("iabcde", 'bpr rp "N"', status=1).stderr
    image = ['1pws "P6\\n2 1\\n255\\nabcdef"', "bpmy (undef, @head) = rppm; r @head, rb 6"]
    assert weir(*image).stdout == "P6\t2\t1\t255\tabcdef\n"
