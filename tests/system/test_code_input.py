"""The preludes lose no bytes and no rows."""

import pytest


@pytest.mark.parametrize("stage", ["pr b, a", "yr(b, a)", "mr b, a", "l(r b a)", "jsr(b(), a())"])
def test_a_map_keeps_bytes_that_are_not_utf8(weir, stage):
    odd, good = b"caf\xe9 \xed\xb2\x80\xc0\x80\xf0\x9f\x92\x80\xe2\x82", "é\ufffd💀".encode()
    assert weir(stage, input=odd + b"\t" + good, text=False).stdout == good + b"\t" + odd + b"\n"


@pytest.mark.parametrize("stage", ["ysys.stdin.readline()", "m$stdin.gets", "l(read-line)"])
def test_code_cannot_read_past_the_rows_that_wait(weir, stage):
    assert weir("n100000", stage, status=1).stdout == ""


def test_python_finds_a_field_that_it_names_at_run_time(weir):
    assert weir("i[x", "y]", "yglobals().get(chr(98))").stdout == "y\n"
