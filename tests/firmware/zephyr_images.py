"""Runs the Zephyr images. `make zephyr` builds them and names this file; no other target can."""

import contextlib
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest
from rig.wiring.generate import WIRES

from wiretick.eeprom import Controller
from wiretick.master import MasterOptions, command, read_status

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "build/zephyr"
ECHOES = 200
PATIENCE_S = 240  # less than a tag takes to wrap
MOST_INSTRUCTIONS = 100
PORT_B_SET_RESET, CYCLE_PIN, IRQ_PIN = 0x40020418, 5, 10
OUTPUT_SPEEDS = {"A": 0x40020008, "B": 0x40020408, "C": 0x40020808}


def run_native_sim(folder, dc):
    """Runs the SOEM master until `echo` has gone round often enough, however slow the machine."""
    master_end, slave_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    console, deadline = folder / "console", time.monotonic() + PATIENCE_S
    with master_end, slave_end, console.open("w") as output, contextlib.ExitStack() as running:

        def start(arguments, **options):
            process = running.enter_context(subprocess.Popen(arguments, **options))
            running.callback(process.terminate)
            return process

        start([IMAGES / "native_sim/zephyr/zephyr.exe"], stdin=slave_end, stdout=output)
        arguments = command(
            MasterOptions(tuning="none", dc=dc),
            period_ns=4_000_000,
            cycles=None,
            expected_slaves=1,
            link=master_end.fileno(),
            log=folder / "log",
            status=folder / "status",
        )
        master = start(arguments, pass_fds=[master_end.fileno()])
        while console.read_text().count("wire echo") < ECHOES:
            assert master.poll() is None
            assert time.monotonic() < deadline, "`echo` does not follow `stimulus`"
            time.sleep(0.1)
    return console.read_text(), read_status(folder / "status")


@pytest.mark.parametrize("dc", ["off", "free"])
def test_soem_takes_native_sim_to_op_and_the_pins_follow_its_frames(tmp_path, dc):
    console, status = run_native_sim(tmp_path, dc)
    assert status.state == "stopped"
    assert "probe: OP, status code 0x0000" in console
    wires = [(name, int(value)) for name, value in re.findall(r"wire (\S+) (\d+)", console)]
    assert {name for name, _ in wires} - {"sync0"} == {"irq", "cycle", "tag", "echo"}
    assert (("sync0", 1) in wires) == (dc == "free")

    falls = [at for at, wire in enumerate(wires) if wire == ("irq", 0)]
    toggles = [at for at, (name, _) in enumerate(wires) if name == "cycle"]
    assert toggles == [at + 1 for at in falls]

    tag_bytes = [value for name, value in wires if name == "tag"]
    tags = [low | high << 8 for low, high in zip(tag_bytes[::2], tag_bytes[1::2], strict=True)]
    tags = [tag for tag in tags if tag]  # the master sends 0 outside its cycles
    assert tags == sorted(set(tags))
    assert set(tags) <= set(range(1, status.cycle + 1))

    echoes = [at for at, (name, _) in enumerate(wires) if name == "echo"]
    assert len(tags) >= len(echoes) >= ECHOES
    if dc == "free":
        assert sum(wires[at - 1] == ("sync0", 1) for at in echoes) > 0.9 * len(echoes)
    print(f"\nnative_sim, dc {dc}: {len(falls)} frames, {len(tags)} tags, {len(echoes)} echoes")


def run_renode(folder, image):
    """Lets `irq` fall twice, half way between polls, and traces what the processor does."""
    script = [
        "logLevel 3",  # its log would break into the answers
        "mach create",
        f"machine LoadPlatformDescription @{ROOT}/rig/zephyr/nucleo_f446re.repl",
        f"console CreateFileBackend @{folder}/console true",
        f"sysbus LoadELF @{image}",
        f"portA OnGPIO {IRQ_PIN} true",
        'emulation RunFor "0.1505"',
    ]
    for edge in ("rise", "fall"):
        script += [
            f'cpu CreateExecutionTracing "{edge}" @{folder}/{edge} PC',
            f"{edge} TrackMemoryAccesses",
            f"portA OnGPIO {IRQ_PIN} false",
            'emulation RunFor "0.0001"',
            "cpu DisableExecutionTracing",
            "portB.cycle State",
            f"portA OnGPIO {IRQ_PIN} true",
            'emulation RunFor "0.0009"',
        ]
    script += [f"sysbus ReadDoubleWord {address}" for address in OUTPUT_SPEEDS.values()]
    (folder / "script").write_text("\n".join([*script, "quit\n"]))
    prefix = Path(os.environ["RENODE_PREFIX"])
    environment = os.environ | {
        "CONDA_PREFIX": str(prefix),
        "DOTNET_ROOT": str(prefix / "lib/dotnet"),
        "XDG_CONFIG_HOME": str(folder),
    }
    return subprocess.check_output(
        [prefix / "bin/renode", "--console", "--disable-gui", "--plain", "script"],
        stdin=subprocess.DEVNULL,
        cwd=folder,
        env=environment,
        text=True,
        timeout=600,
    )


def instructions_until_write(trace, address, value):
    """The trace has a line for each instruction's address, followed by its accesses."""
    lines = trace.read_text().splitlines()
    end = lines.index(f"MemoryIOWrite with address 0x{address:X}, value 0x{value:X}")
    return sum(line.startswith("0x") for line in lines[:end])


def slow_outputs(said, controller):
    """Those of the processor's outputs that are left at the lowest speed."""
    registers = re.findall(r"^0x[0-9A-F]{8}\b", said, re.MULTILINE)
    speeds = dict(zip(OUTPUT_SPEEDS, registers, strict=True))
    pins = [
        wire["nucleo"][1]
        for wire in WIRES.values()
        if wire.get("source") == "nucleo" and (controller in wire or "input" in wire)
    ]
    assert len(pins) == 6
    return [pin for pin in pins if int(speeds[pin[1]], 16) >> 2 * int(pin[2:]) & 3 == 0]


@pytest.mark.parametrize("controller", Controller)
def test_the_nucleo_toggles_cycle_sharply_within_100_instructions(tmp_path, controller):
    image = IMAGES / f"nucleo_{controller}/zephyr/zephyr.elf"
    symbols = subprocess.check_output(["arm-none-eabi-nm", image], text=True)
    assert ("fw_driver_lan9252" in symbols) == (controller == "lan9252")

    said = run_renode(tmp_path, image)
    assert re.findall(r"^(True|False)\s*$", said, re.MULTILINE) == ["True", "False"], said
    assert slow_outputs(said, controller) == []
    assert "no slave controller" in (tmp_path / "console").read_text()
    rise = instructions_until_write(tmp_path / "rise", PORT_B_SET_RESET, 1 << CYCLE_PIN)
    fall = instructions_until_write(tmp_path / "fall", PORT_B_SET_RESET, 1 << CYCLE_PIN + 16)
    print(f"\nnucleo_{controller}: `cycle` rises after {rise} instructions, falls after {fall}")
    assert 0 < min(rise, fall) <= max(rise, fall) <= MOST_INSTRUCTIONS
