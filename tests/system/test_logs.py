"""Web server logs, logfmt and EDN, as the programs that write them spell them."""

import json
from pathlib import Path

import pytest

REST = '[02/Mar/2024:08:00:01 +0100] "GET /a HTTP/1.1" 200 5 "-" "curl"'


@pytest.fixture
def read(weir):
    def records(name, *lines, flags=()):
        Path(name).write_text("".join(f"{line}\n" for line in lines))
        return json.loads(weir("open", name, *flags, "to", "json").stdout)

    return records


@pytest.mark.parametrize(
    ("start", "fields"),
    [
        ("shop.test:443 192.0.2.1 - -", {"vhost": "shop.test:443"}),
        ("shop.test 192.0.2.1 - ann lee", {"vhost": "shop.test", "user": "ann lee"}),
        ("10.0.0.9:80 192.0.2.1 id ann", {"vhost": "10.0.0.9:80", "ident": "id", "user": "ann"}),
        ("192.0.2.1, 10.0.0.1 - -", {"extra": "10.0.0.1"}),
        ("192.0.2.1,10.0.0.1 - -", {"extra": "10.0.0.1"}),
        ("_ 192.0.2.1, 10.0.0.1, ::1 - -", {"vhost": "_", "extra": "10.0.0.1, ::1"}),
        ("192.0.2.1 - - [x] y", {"user": "- [x] y"}),
        ("192.0.2.1 - a[b", {"user": "a[b"}),
        ("192.0.2.1 - [x] y]", {"user": "[x] y]"}),
        ('192.0.2.1 - ""', {"user": '""'}),
    ],
)
def test_what_comes_before_the_time(read, start, fields):
    [row] = read("web.log", f"{start} {REST}")
    assert (row["host"], row["path"], row["status"]) == ("192.0.2.1", "/a", 200)
    assert {key: row[key] for key in ("vhost", "ident", "user", "extra") if row.get(key)} == fields


def test_a_field_with_no_column_goes_in_extra(read):
    rows = read("web.log", f"::1 - - {REST}", f"shop.test:80 192.0.2.1, 10.0.0.1 - - {REST} 7ms")
    assert [(row["host"], row["extra"]) for row in rows] == [
        ("::1", None),
        ("192.0.2.1", "shop.test:80 10.0.0.1 7ms"),
    ]


def test_logs_with_and_without_a_virtual_host_open_together(weir):
    Path("a.log").write_text(f"192.0.2.1 - - {REST}\n")
    Path("b.log").write_text(f"shop.test:80 192.0.2.2 - - {REST}\n")
    done = weir("open", "*.log", "select", "host,vhost")
    assert done.stdout == "host\tvhost\n192.0.2.1\t\n192.0.2.2\tshop.test:80\n"


@pytest.mark.parametrize(
    "start", ["10.0.0.1 192.0.2.1 - -", "Mar 2 08:00:01 web nginx: ::1 - -", "web_1 | ::1 - -"]
)
def test_other_fields_before_the_client_are_refused(weir, start):
    done = weir("from", "clf", input=f"{start} {REST}\n", status=1)
    assert "not in a web server's log format" in done.stderr


@pytest.mark.parametrize(
    ("spelled", "text"),
    [
        (r"\"x\"\t\x1b[1m\a\v", '"x"\t\x1b[1m\a\v'),
        (r"\U0001f600\u00e9\xc3\xa9\ud83d\ude00", "😀éé😀"),
        (r"\x5cn \\x41 \x22", r'\n \x41 "'),
        (r"C:\apps\var", r"C:\apps\var"),
        (r"\xZZ \U99999999", r"\xZZ \U99999999"),
    ],
)
def test_logfmt_takes_go_s_escapes_in_keys_and_values(read, spelled, text):
    assert read("app.log", f'"{spelled}"=1 msg="{spelled}"') == [{text: 1, "msg": text}]


@pytest.mark.parametrize("pair", ['"a b"', '"a" =1', 'a"b"=1', '"a=1'])
def test_a_stray_quote_in_logfmt_is_an_error(weir, pair):
    assert "broken logfmt" in weir("from", "logfmt", input=f"n=1 {pair}\n", status=1).stderr


def test_a_map_s_namespace_goes_to_its_keys(read, weir):
    form = '#:a.b {:id 1, :_/bare 2, :c/own 3, sym 4, "text" 5, 6 {:inner #:d{:e :f}}, nil 7}'
    assert read("forms", form) == [
        {"a.b/id": 1, "bare": 2, "c/own": 3, "a.b/sym": 4, "text": 5}
        | {"6": {"inner": {"d/e": "f"}}, "null": 7}
    ]
    assert weir("open", "forms", "to", "edn").stdout == (
        '{:a.b/id 1, :bare 2, :c/own 3, a.b/sym 4, "text" 5, 6 {:inner {:d/e :f}}, nil 7}\n'
    )


@pytest.mark.parametrize("form", ["#::{:a 1}", "#::u{:a 1}", "#:u[1]", "#:{:a 1}", "#:u{_/ 1}"])
def test_a_namespace_that_is_unknown_or_has_no_map_is_an_error(weir, form):
    assert "broken EDN" in weir("from", "edn", input=form, status=1).stderr
