"""Perl's helpers, long replies and binary records."""

import random
import struct
import subprocess

import pytest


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
    'get_scalar q({"in":{"x":{"id":1},"id":2},"s":"}","id":3}), "id"': "3",
    'get_scalar q({"in":{"x":{"id":1},"id":2},"to":{"id":4}}), "id"': "2",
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
