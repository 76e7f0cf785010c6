"""The pytest plugin, in a project of a user's, and with labgrid's real coordinator on loopback."""

import json
import os
import subprocess
import sys

import pytest
from junitparser import JUnitXml

from wiretick.errors import BenchError
from wiretick.pytest_plugin.labgrid import acquired_place

BRIEF = 'duration = "500ms"\nwarmup = "50ms"\n'


@pytest.fixture
def users_pytest(tmp_path):
    def run(source, *options):
        (tmp_path / "test_timing.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml", *options]
        command += [f"--basetemp={tmp_path / 'temporary'}"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        (suite,) = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
        return {case.name: case for case in suite}, done.stdout

    return run


def test_fixture_measures_the_chosen_bench_and_attaches_the_report(users_pytest, tmp_path):
    (tmp_path / "bench.toml").write_text(f'{BRIEF}period = "2ms"')
    source = """
def test_passes(measure):
    result = measure({"master.options.tuning": "M"}, duration="600ms")
    assert result["nominal_period"] == 2_000_000
    assert result.run.manifest["bench"]["duration"] == "600ms"
    result.check("events>0")

def test_broken_limit(measure):
    measure().check("period.max<=1us")

def test_null(measure):
    assert not measure()["sync0.margin.max"]

def test_invalid(measure):
    measure(faults=["link-drop every=10"])

def test_misspelt(measure):
    measure(durration="1s")
"""
    cases, said = users_pytest(source, "--wiretick-bench=bench.toml", "--wiretick-out=runs")
    assert cases.pop("test_passes").is_passed, said
    causes = {
        "test_broken_limit": "period.max<=1us",
        "test_null": "was not measured",
        "test_invalid": "INVALID",
        "test_misspelt": "write duration",
    }
    for name, cause in causes.items():
        assert cause in cases[name].result[0].message
    report = tmp_path / "runs/test_timing.py-test_broken_limit-1/report.html"
    assert report.is_file()
    assert f"report: {report}" in said
    assert f'name="wiretick_report" value="{report}"' in (tmp_path / "junit.xml").read_text()


def test_project_that_measures_nothing_pays_for_no_import(users_pytest):
    source = "import sys\ndef test(): assert not {'numpy', 'pydantic'} & set(sys.modules)"
    cases, said = users_pytest(source, "-p", "no:hypothesispytest")
    assert cases["test"].is_passed, said


@pytest.fixture
def labgrid(need, tmp_path, monkeypatch):
    """Calls the client of a coordinator of our own, which has the places arm and leg."""
    command = [need("labgrid-coordinator"), "--listen", "127.0.0.1:0"]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **options) as coordinator:
        try:
            address = next(line for line in coordinator.stdout if "listening on" in line)
            for name in [name for name in os.environ if name.startswith("LG_")]:
                monkeypatch.delenv(name)
            monkeypatch.setenv("LG_COORDINATOR", address.split()[-1])
            monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")

            def client(*words):
                return subprocess.check_output([need("labgrid-client"), *words], text=True)

            for place in ("arm", "leg"):
                client("-p", place, "create")
                client("-p", place, "set-tags", f"robot={place}")
            yield client
        finally:
            coordinator.kill()


def test_place_is_held_while_its_bench_is_measured_then_freed(labgrid, users_pytest, tmp_path):
    (tmp_path / "benches").mkdir()
    (tmp_path / "benches/leg.toml").write_text(f'{BRIEF}name = "the leg"')
    source = """
import subprocess

def test(measure):
    measure()
    subprocess.run(["labgrid-client", "who"], stdout=open("who.txt", "w"))
    assert False
"""
    options = ["--wiretick-bench=benches", "--wiretick-labgrid=robot=leg", "--wiretick-out=runs"]
    cases, said = users_pytest(source, *options)
    assert cases["test"].result[0].message == "assert False", said
    (manifest,) = tmp_path.glob("runs/*/manifest.json")
    assert json.loads(manifest.read_text())["bench"]["name"] == "the leg"
    assert " leg " in (tmp_path / "who.txt").read_text()
    assert " leg " not in labgrid("who")
    assert labgrid("reservations") == ""


def test_place_that_stays_busy_is_an_error_and_leaves_no_reservation(labgrid):
    labgrid("-p", "arm", "acquire")
    with (
        pytest.raises(BenchError, match="no labgrid place with robot=arm came free"),
        acquired_place(["robot=arm"], wait_s=1),
    ):
        pass
    with pytest.raises(BenchError, match="not a valid filter"), acquired_place(["--x"], wait_s=1):
        pass
    assert labgrid("reservations") == ""
