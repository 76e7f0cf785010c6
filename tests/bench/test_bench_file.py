"""Bench files: what they mean, and what a wrong one is told."""

import random
import re
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

from wiretick import UsageError, WiretickError, load_bench
from wiretick.bench import Bench
from wiretick.bench.instruments.fpga import config_for

ROOT = Path(__file__).parents[2]
SHIPPED = sorted((ROOT / "rig/benches").glob("*.toml"))
SERIAL = '[timestamper]\nkind = "serial"\ndevice = "/dev/null"\n'
WATCHED = SERIAL + '[master]\nkind = "watched"\n'


def load(folder, text):
    (folder / "bench.toml").write_text(text)
    return load_bench(folder / "bench.toml")


def test_shipped_benches_cover_each_board_instrument_and_kind_of_master():
    benches = [load_bench(path) for path in SHIPPED]

    assert {bench.timestamper.board for bench in benches} >= {"ulx3s", "icebreaker"}
    assert {bench.timestamper.kind for bench in benches} == {
        "virtual",
        "serial",
        "sigrok",
        "capture",
    }
    assert {bench.master.kind for bench in benches} == {"builtin", "command", "watched", "respond"}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_bench_as_a_run_stores_it_loads_to_the_same_bench(path):
    bench = load_bench(path)
    assert load_bench(None, bench.model_dump(mode="json")).model_dump() == bench.model_dump()


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ('perod = "1ms"', "perod", "write period"),
        ("period = 1000", "period", "unit"),
        ('[slave]\ncount = "many"', "slave.count", "a whole number"),
        ('[timestamper]\nkind = "serial"', "timestamper", 'add device = "'),
        ('[timestamper]\ndriver = "demo"', "driver", 'kind = "sigrok"'),
        (SERIAL, "master.interface", 'add interface = "'),
        (WATCHED + "[channels]\necho = 3", "channels", "add irq or cycle"),
        (WATCHED + "[channels]\nirq = 8", "channels.irq", "0 to 7"),
        (WATCHED + "[channels]\nirq = 1\ncycle = 1", "channels.irq", "shares 1"),
        (WATCHED + "[channels]\nirq = 0\ntag = 1", "channels.tag", "input 2"),
        ('faults = ["lose"]\n' + WATCHED, "faults", "remove it"),
        ('load = "cpu"\n' + WATCHED, "load", "add master.ssh"),
        ('[master]\nkind = "command"\ncommand = "./master eth0"', "master.command", "a list"),
        ('[master]\nssh = "-oProxyCommand=x"', "master.ssh", "should match"),
        ('[master]\ninterface = "eth0"', "master.interface", "remove it"),
        ('limits = ["period.mx<=1ms"]', "limits", "period.max"),
        ('name =\xa0"a"', "line 1", "retype the no-break space"),
        ("name = \u201ca\u201d", "line 1", "retype the left double quotation mark"),
        ("[master", "line 1", "not valid TOML"),
    ],
)
def test_error_names_the_file_the_key_and_the_fix(tmp_path, text, key, fix):
    with pytest.raises(WiretickError) as error:
        load(tmp_path, text + "\n")

    assert str(error.value).startswith(f"{tmp_path / 'bench.toml'}: ")
    assert key in str(error.value)
    assert fix in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_means_the_same(tmp_path, encoding):
    text = SHIPPED[0].read_text().replace("\n", "\r\n")
    (tmp_path / "bench.toml").write_bytes(text.encode(encoding))
    assert load_bench(tmp_path / "bench.toml").model_dump() == load_bench(SHIPPED[0]).model_dump()


def test_wrong_override_is_not_blamed_on_the_file():
    with pytest.raises(UsageError, match=r"^slave\.count"):
        load_bench(ROOT / "rig/benches/virtual.toml", {"slave.count": 300})


def test_board_is_set_up_by_where_each_signal_is_wired(tmp_path):
    text = WATCHED.replace(
        "[master]", 'glitch_filter = ["irq"]\ntrigger_window = ["1ms", "2ms"]\n[master]'
    )
    config = config_for(load(tmp_path, text + "[channels]\nirq = 4\nsync0 = 0\n"))

    recorded = {n: edge for n, edge in enumerate(config.edges.values()) if edge != "off"}
    assert recorded == {0: "rising", 4: "both"}
    assert config.filter == (config.channel_names[4],)
    assert (config.trigger.input, config.trigger.edge) == (config.channel_names[4], "falling")
    assert (config.stimulus, config.decode_tags) == (None, False)


def test_damaged_files_load_or_get_an_error(tmp_path):
    rng = random.Random(1)
    values = ["-1", "0", "1e999", "nan", '""', "[]", "[[1]]", "{}", "true", '"\\u0000"', "9" * 30]
    values += ["1979-05-27", '"99999999999h"', '["1s"]', "{ a = 1 }"]
    refused = 0
    for _ in range(600):
        lines = rng.choice(SHIPPED).read_text().splitlines()
        at = rng.randrange(len(lines))
        lines[at] = rng.choice([f"{lines[at].partition('=')[0]}= {rng.choice(values)}", ""])
        try:
            load(tmp_path, "\n".join(lines))
        except WiretickError:
            refused += 1
    assert 100 < refused < 600


def test_reference_page_has_every_key():
    page = (ROOT / "docs/reference/bench-file.md").read_text()
    documented = set(re.findall(r"`([a-z_.0-9]+)`", page))
    for name, field in Bench.model_fields.items():
        assert name in documented
        table = field.annotation
        own_page = name == "system" or typing.get_origin(table)
        if not own_page and isinstance(table, type) and issubclass(table, BaseModel):
            assert set(table.model_fields) <= documented, name
