"""The virtual drives, as their users meet them. tests/rig holds their tests in simulated time."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from ecat_wire import Datagram
from master_end import PATIENCE_S, PYSOEM, exchange, open_link, read_each, run_master

from wiretick import load_bench, run_bench
from wiretick.bench.faults import parse_fault
from wiretick.errors import BenchError, UsageError

EXAMPLE = Path(__file__).parents[2] / "rig/examples/six_drives.py"
TURN = 1 << 20
PROBE, DRIVE, AKD = 0x57540001, 0x57540402, 0x414B44
BRIEF = {"duration": "200ms", "warmup": "20ms", "master.watchdog": "6s"}


def run_script(network, script, *arguments):
    command = [*network.prefix, sys.executable, script, network.iface, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)


def products(network, count):
    """Each slave's product code, from its EEPROM."""
    with open_link(network) as link:
        exchange(link, Datagram("BWR", 0, 0x0502, struct.pack("<HI", 0x0100, 0x0A)))
        return read_each(link, count, 0x0508, 4)


def assert_six_drives_moved(done, name):
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        f"drive {number}, {name}: from 0 to {number * TURN}" for number in range(1, 7)
    ]


def test_example_moves_six_drives_before_a_probe(virtual_slaves):
    network = virtual_slaves("--drives", 6)
    assert products(network, 8) == [DRIVE] * 6 + [PROBE, None]
    assert_six_drives_moved(run_script(network, EXAMPLE, "--seconds", "0.5"), "WT-DRIVE")


def test_example_moves_six_akds_without_a_probe(virtual_slaves, shared_data):
    image = shared_data / "eeprom/akd.bin"
    network = virtual_slaves("--drives", 6, "--slaves", 0, "--drive-eeprom", image)
    assert products(network, 7) == [AKD] * 6 + [None]
    assert_six_drives_moved(run_script(network, EXAMPLE, "--seconds", "0.5"), "AKD")


@pytest.mark.parametrize("product", [DRIVE, AKD], ids=["own", "akd"])
def test_late_frames_end_the_example_with_a_sync_error(product, models, request):
    settings = {"slave.drives": 2, "slave.drives_last": True, "faults": ["delay by=10ms every=20"]}
    if product == AKD:  # whose image would leave an ET1100's clock off
        settings["slave.drive_eeprom"] = request.getfixturevalue("shared_data") / "eeprom/akd.bin"
    network = models(settings)
    assert products(network, 3) == [PROBE, product, product]
    done = run_script(network, EXAMPLE, "--sync-error-limit", "4")
    assert done.returncode == 1
    assert "slave 0: state 0x08" in done.stderr
    assert "slave 2: state 0x14, AL status code 0x001A" in done.stderr


def test_pysoem_browses_transfers_segments_and_hears_an_emergency(models):
    done = run_script(models({"slave.drives": 1}), Path(__file__).with_name("probe_a_drive.py"))
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["names"]["1000"], seen["names"]["6502"]) == (
        "Device type",
        "Supported drive modes",
    )
    assert seen["mapping"][0] == seen["mapping"][1]
    assert "can not be mapped" in seen["abort"]
    assert set(seen["emergencies"]) == {0x8611}  # SOEM may ask for it to be repeated

    page = (EXAMPLE.parents[2] / "docs/reference/drives.md").read_text()
    documented = set(re.findall(r"0x(\w{4})\b", page))
    for first, last in re.findall(r"0x(\w{4}) to 0x(\w{4})\b", page):
        documented |= {f"{index:04X}" for index in range(int(first, 16), int(last, 16) + 1)}
    assert set(seen["names"]) <= documented


def test_a_fault_names_a_drive_by_its_position(models, shared_data):
    image = shared_data / "eeprom/akd.bin"  # which has no watchdog
    network = models({"slave.drives": 2, "slave.drives_last": True, "slave.drive_eeprom": image})
    assert run_master(network, PYSOEM, 2)["states"] == [0x08] * 3
    network.models.inject(parse_fault("drop-out slave=2"))
    with open_link(network) as link:
        assert read_each(link, 3, 0x0130, 2) == [0x08, 0x08, 0x14]
        assert read_each(link, 3, 0x0134, 2) == [0, 0, 0x1B]


def test_sync_error_limit_can_be_set_beforehand(models):
    network = models({"slave.drives": 1, "slave.drive_sync_error_limit": 77})
    script = (
        "import pysoem, sys; master = pysoem.Master(); master.open(sys.argv[1]);"
        "[setattr(pysoem.settings.timeouts, name, 10**7) for name in ('eeprom', 'ret', 'safe')];"
        "master.sdo_read_timeout = 10**7; master.config_init(); master.state_check(2, 10**7);"
        "print(master.slaves[0].sdo_read(0x10F1, 2).hex())"
    )
    command = [*network.prefix, sys.executable, "-c", script, network.iface]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE_S) == "4d00\n"


def test_our_master_runs_the_drives_and_the_wired_probe_behind_them_is_timed(tmp_path):
    settings = {"slave.drives": 3, "slave.count": 2, "slave.probe": 1, "master.options.dc": "free"}
    bench = load_bench(None, BRIEF | settings | {"faults": ["lose cycle=60"]})
    run = run_bench(bench, tmp_path / "run")
    assert run.manifest["master"]["status"]["slaves"] == 5
    assert run.manifest["simulation"]["frames_lost"] == 1
    assert run.summary()["events"] > 10


def test_our_master_still_refuses_a_stranger_beside_the_drives(tmp_path, shared_data):
    stranger = [shared_data / "eeprom/akd.bin"]
    bench = load_bench(None, BRIEF | {"slave.drives": 1, "slave.eeprom": stranger})
    with pytest.raises(BenchError, match=r"slave 3 .* is not a wiretick probe"):
        run_bench(bench, tmp_path / "run")


def patched(offset, data):
    return lambda image: image[:offset] + data + image[offset + len(data) :]


def replaced(old, new):
    return lambda image: image.replace(bytes.fromhex(old), bytes.fromhex(new))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda image: image[:100], "shorter than its 128-byte header"),
        (lambda image: image[:900], "a category runs past the end"),
        (patched(0, b"\x05"), "checksum"),
        (patched(56, b"\x08"), "it has no CoE mailbox"),
        (patched(50, b"\x10\x00"), "its mailbox has 16 bytes"),
        (patched(52, b"\x00\x2e"), "SyncManager 1 lies outside"),
        (patched(52, b"\x00\x19"), "mailboxes overlap"),
        (replaced("0011000024", "0011000020"), "SyncManager 2 has the control byte 0x0020"),
        (replaced("251706ff", "251707ff"), "PDO 0x1725 runs past"),
        (replaced("251706ff", "241706ff"), "PDO 0x1724 is there twice"),
        (replaced("40600018", "00700018"), "maps the controlword"),
    ],
)
def test_a_bad_image_is_named_with_its_fault(damage, cause, models, shared_data, tmp_path):
    image = tmp_path / "bad.bin"
    image.write_bytes(damage((shared_data / "eeprom/akd.bin").read_bytes()))
    with pytest.raises(UsageError, match=f"bad.bin: .*{cause}"):
        models({"slave.drives": 1, "slave.drive_eeprom": image})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"slave.drive_eeprom": "akd.bin"}, "drive_eeprom is for drives"),
        ({"slave.drive_sync_error_limit": 0}, "drive_sync_error_limit is for drives"),
        ({"slave.drives": 256}, "has 257 slaves"),
        ({"slave.drives": 6, "slave.probe": 6}, "probe is 6"),
        ({"slave.drives": 6, "faults": ["drop-out slave=7"]}, "no slave 7"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, cause):
    with pytest.raises(UsageError, match=cause):
        load_bench(None, settings)


def test_without_a_probe_there_are_no_pins_to_record(cli, tmp_path):
    arguments = ("--iface", "ecat1", "--drives", 2, "--slaves", 0, "--out", tmp_path / "run")
    assert "wiretick watch" in cli("slave", *arguments, status=2).stderr


def test_watch_times_a_bus_without_a_probe_by_the_first_drives_clock(models, tmp_path):
    network = models({"slave.drives": 6, "slave.count": 0})
    watch = [sys.executable, "-m", "wiretick", "watch", "--iface", network.iface, "--json"]
    master = [sys.executable, EXAMPLE, network.iface]
    command = [*network.prefix, *watch, "--out", tmp_path / "run", "--", *master]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
    assert done.stdout, done.stderr
    summary = json.loads(done.stdout)
    source = summary["source"]
    assert (source["details"]["clock"], source["clock_kind"]) == ("slave", "simulated")
    assert summary["events"] > 100
