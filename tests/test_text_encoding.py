"""Tables and settings read the same in every encoding that the manual promises."""

import random
import struct
import subprocess
import sys

import pytest

from wiretick import InputError
from wiretick.inputs import read_host_stats, text
from wiretick.inputs.file import BLOCK_BYTES, InputFile
from wiretick.toml_file import read_toml

UTF = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
UTF_FORMS = [(codec, mark) for codec in UTF for mark in ("", "\ufeff")]
FORMS = [*UTF_FORMS, ("cp1252", "")]


def rows(count, row="{0}.125"):
    return "".join(row.format(number * 1000) + "\n" for number in range(count))


TEXTS = {
    "three numbers": rows(3),
    "only numbers": rows(5000, "{0},1,0,1,0"),
    "short, with a unit": "Zeit [µs]\n" + rows(4),
    "long, with a unit": "Zeit [µs]\n" + rows(5000),
    "a unit in each cell": "Größe;Zeit\n" + rows(50, "1;{0},5 µs"),
    "one accent, far in": rows(5000) + "# Prüfstand\n" + rows(5000),
    "mostly punctuation": "$timescale 1 ns $end\n" + rows(400, '#{0} 1! 0" 1# 0$ 1% 0&'),
    "a terminal's escapes": rows(50, "\x1b[1AT: 0 ( 1234) P:99 I:1000 C: {0} Min: 2"),
    "a false declaration": "# encoding: utf-16\nZeit [µs]\n" + rows(50),
}


def recoded(path):
    return b"".join(text.blocks(InputFile(path))).decode()


@pytest.mark.parametrize(("codec", "mark"), FORMS)
def test_a_table_reads_the_same(save, codec, mark):
    read = {name: recoded(save((mark + each).encode(codec))) for name, each in TEXTS.items()}
    assert [name for name in TEXTS if read[name] != TEXTS[name]] == []


@pytest.mark.parametrize(("codec", "mark"), UTF_FORMS)
@pytest.mark.parametrize("title", ["Δt [μs]", "стенд №1", "试验台", "🚀 → ±5 µs"])
def test_a_title_may_be_in_any_script(save, codec, mark, title):
    table = f"{title}\n{rows(10)}"
    assert recoded(save((mark + table).encode(codec))) == table


@pytest.mark.parametrize(("codec", "mark"), FORMS)
def test_settings_read_the_same(save, codec, mark):
    assert read_toml(save(f'{mark}load = "cpu"'.encode(codec))) == {"load": "cpu"}
    settings = f'{mark}name = "Prüfstand"\r\nperiod = "500µs"\r\n'
    assert read_toml(save(settings.encode(codec))) == {"name": "Prüfstand", "period": "500µs"}


@pytest.mark.parametrize(
    ("codec", "bytes_inside"), [("utf-8", 1), ("utf-8", 2), ("utf-8", 3), ("utf-16-le", 2)]
)
def test_a_character_may_lie_across_the_samples_end(save, codec, bytes_inside):
    before = rows(100_000)[: (BLOCK_BYTES - bytes_inside) // len("0".encode(codec))]
    table = before + "🚀\n1 µs\n"
    assert len(before.encode(codec)) == BLOCK_BYTES - bytes_inside
    assert recoded(save(table.encode(codec))) == table


def test_utf_8_may_begin_after_the_sample(save):
    table = rows(100_000) + "1 µs\n"
    assert table.index("µ") > BLOCK_BYTES
    assert recoded(save(table.encode())) == table


@pytest.mark.parametrize(("codec", "mark"), FORMS)
@pytest.mark.parametrize("zeros", [4, 4099, 300_000])
def test_the_zeros_that_a_crash_leaves_are_passed_over(save, codec, mark, zeros):
    table = "Zeit [µs]\n" + rows(20)
    file = InputFile(save((mark + table).encode(codec) + bytes(zeros)))
    assert b"".join(text.blocks(file)).decode() == table
    assert file.cut_short


JUNK = {
    "noise": random.Random(1).randbytes(5000),
    "a little noise": random.Random(2).randbytes(200),
    "every byte": bytes(range(256)),
    "zeros": bytes(5000),
    "doubles": struct.pack("<500d", *(number / 1000 for number in range(500))),
    "integers": struct.pack("<500q", *range(0, 500_000_000, 1_000_000)),
}


@pytest.mark.parametrize("name", JUNK)
def test_what_is_no_text_is_refused(save, name):
    path = save(JUNK[name])
    with pytest.raises(InputError, match=r"is in no format that wiretick reads: .* UTF-8, UTF-16"):
        text.head(InputFile(path))
    with pytest.raises(InputError, match=r"is not text in UTF-8|is not valid TOML"):
        read_toml(path)
    with pytest.raises(InputError, match=r"Text must be UTF-8|is not valid JSON"):
        read_host_stats(path)


def test_the_detector_is_imported_only_when_text_is_read():
    program = (
        "import sys, wiretick.inputs.detect, wiretick.toml_file;"
        "print('charset_normalizer' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_shortest_settings_in_utf_8_keep_their_greek(save):
    assert read_toml(save('period = "500\u03bcs"'.encode())) == {"period": "500\u03bcs"}


def test_a_title_in_an_unknown_code_page_leaves_the_numbers_readable(save):
    table = "試験、時刻\n".encode("shift_jis") + rows(100).encode()
    assert b"\x81" in table
    assert text.head(InputFile(save(table))).endswith(rows(100))
