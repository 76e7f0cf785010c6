"""`wiretick eeprom`, as a user runs it, on the slave model."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from wiretick.eeprom import Controller, probe_image

PROBE = "wiretick probe (vendor 0x00E5717C, product 0x57540001, revision 0x1)"


@pytest.fixture
def eeprom(network, tmp_path):
    def run(action, *arguments, status=0, answer="", iface=network.iface):
        command = [*network.prefix, sys.executable, "-m", "wiretick", "eeprom", action]
        command += ["--iface", iface, *map(str, arguments)]
        result = subprocess.run(
            command, input=answer, capture_output=True, text=True, cwd=tmp_path, check=False
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr if status else result.stdout

    return run


def test_a_coupler_becomes_a_probe_and_a_coupler_again(
    virtual_slaves, eeprom, shared_data, tmp_path
):
    coupler, terminal = (shared_data / f"eeprom/{name}.bin" for name in ("ek1100", "el2004"))
    network = virtual_slaves("--eeprom", coupler, terminal)
    said = eeprom("write", "--position", 0, "--controller", "et1100", answer="y\n")
    assert said.index("EK1100") < said.index("saved") < said.index("[y/N]") < said.index("verified")
    (backup,) = tmp_path.glob("eeprom-*.bin")
    assert backup.read_bytes() == coupler.read_bytes()

    script = (
        "import pysoem, sys; m = pysoem.Master(); m.open(sys.argv[1]); m.config_init();"
        "print([hex(slave.id) for slave in m.slaves]);"
        "print(b''.join(m.slaves[0].eeprom_read(word) for word in range(0, 256, 2)).hex())"
    )
    command = [*network.prefix, sys.executable, "-c", script, network.iface]
    products, contents = subprocess.check_output(command, text=True).splitlines()
    assert products == "['0x57540001', '0x7d43052']"
    assert bytes.fromhex(contents).startswith(probe_image(Controller.ET1100))

    undo = said.split("to undo: wiretick eeprom ")[1].split()
    eeprom(*undo, "--yes", "--backup", "probe.bin")
    eeprom("read", "--position", 0, "--out", "restored.bin")
    assert (tmp_path / "restored.bin").read_bytes() == coupler.read_bytes()


def test_nothing_is_written_without_a_backup_and_a_yes(
    virtual_slaves, eeprom, shared_data, tmp_path
):
    virtual_slaves("--slaves", 2)
    write = ("write", "--position", 1, "--image", shared_data / "eeprom/el2004.bin")
    for number, answer in enumerate(("n\n", "\n", "")):
        assert "nothing was written" in eeprom(*write, "--backup", number, answer=answer, status=2)
    (tmp_path / "mine").write_text("precious")
    assert "exists already" in eeprom(*write, "--yes", "--backup", "mine", status=2)
    assert (tmp_path / "mine").read_text() == "precious"
    assert "No such file" in eeprom(*write, "--yes", "--backup", "no/folder", status=2)
    assert "--position" in eeprom("write", "--controller", "et1100", "--yes", status=2)
    assert "no slave 2" in eeprom("read", "--position", 2, "--out", "x", status=2)
    for controller in ("lan9252", "ax58100"):
        said = eeprom("write", "--position", 0, "--controller", controller, "--yes", status=2)
        assert "which is ET1100" in said
    assert "already" in eeprom("write", "--position", 0, "--controller", "et1100")
    assert eeprom("list") == f"0: {PROBE}\n1: {PROBE}\n"


def test_a_blank_eeprom_is_written_only_by_force_and_can_be_mended(
    virtual_slaves, eeprom, tmp_path
):
    virtual_slaves("--slaves", 1)
    (tmp_path / "blank.bin").write_bytes(b"\xff" * 2048)
    assert "blank" in eeprom("write", "--image", "blank.bin", "--yes", status=2)
    eeprom("write", "--image", "blank.bin", "--yes", "--force", "--backup", "first")
    assert eeprom("list") == "0: no device (it is blank)\n"
    assert "--force" in eeprom("write", "--controller", "et1100", "--yes", "--backup", "second")
    assert eeprom("list") == f"0: {PROBE}\n"


def test_a_bus_that_is_not_there_is_named(network, eeprom):
    assert "no slave answers" in eeprom("list", status=2)
    assert "no slave has seen them" in eeprom("list", iface="lo", status=2)
    assert network.iface in eeprom("list", iface="nonesuch", status=2)
    subprocess.run([*network.prefix, "ip", "link", "set", network.iface, "down"], check=True)
    assert "is down" in eeprom("list", status=2)


def test_export_needs_no_board(cli, tmp_path):
    cli("eeprom", "export", "lan9252", "--out", tmp_path / "probe.bin")
    cli("eeprom", "export", "lan9252", "--out", tmp_path / "probe.xml")
    configuration = ElementTree.parse(tmp_path / "probe.xml").findtext(".//ConfigData")
    assert bytes.fromhex(configuration) == (tmp_path / "probe.bin").read_bytes()[:14]
    assert ".bin" in cli("eeprom", "export", "et1100", "--out", tmp_path / "a", status=2).stderr


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "0 bytes"), (b"x" * 129, "even"), (b"x" * 200, "checksum"), (b"x" * 600_000, "larger")],
    ids=["empty", "odd", "text", "large"],
)
def test_a_bad_image_is_refused_before_the_bus_is_opened(cli, tmp_path, contents, cause):
    path = tmp_path / "image"
    path.write_bytes(contents)
    assert cause in cli("eeprom", "write", "--iface", "nonesuch", "--image", path, status=2).stderr
