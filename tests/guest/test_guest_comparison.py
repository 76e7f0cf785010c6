"""`python -m rig.guest.compare`, and what it says of a kernel that it cannot use."""

import shutil

from rig.guest import compare, experiment, find_kernel

from wiretick.runs import open_run


def test_runs_in_counted_time_are_ordinary_and_are_kept(need, cli, tmp_path, capsys):
    need("qemu-system-x86_64")
    need("stress-ng")
    # Both sides come from one boot, since a second would double the test's time.
    kernel = find_kernel("6.12-rt")
    settings = {"duration": "200ms", "master.options.tuning": "PM"}
    cells = [experiment.plan_cell(kernel, "cpu", letter, settings) for letter in "AB"]
    experiment.measure(kernel, cells, tmp_path)

    options = ["--out", str(tmp_path), "--load", "cpu", "--duration", "200ms"]
    assert compare.main(["6.12-rt", str(kernel.image), *options]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line[:4] == "cpu "]
    assert [row[:4] for row in rows] == [["cpu", letter, "200", "0"] for letter in "AB"]
    run = open_run(tmp_path / "cpu-B")
    summary = run.summary()
    jmax_ns = summary["external"]["period_jitter_jmax_ns"]
    assert rows[1][4] == f"{jmax_ns / 1000:.2f}"
    assert jmax_ns < 100_000  # however busy the host is
    assert any("emulated" in warning for warning in summary["warnings"])
    assert run.manifest["environment"]["kernel"]["preempt_rt"]
    assert run.manifest["bench"]["load"] == "cpu"

    cli("compare", tmp_path / "cpu-A", tmp_path / "cpu-B", "--out", tmp_path / "both.html")
    assert "cpu-B" in (tmp_path / "both.html").read_text()

    assert compare.main(["6.12-rt", "6.12", *options]) == 2
    assert "cpu-B was measured with another name" in capsys.readouterr().err


def test_a_kernel_is_told_what_it_lacks(need, tmp_path, capsys):
    need("qemu-system-x86_64")
    image = shutil.copy(find_kernel("6.1").image, tmp_path / "without-modules")
    assert compare.main([str(image), "6.1", "--out", str(tmp_path / "out")]) == 2
    said = capsys.readouterr().err
    assert "9p (CONFIG_9P_FS), overlayfs (CONFIG_OVERLAY_FS)" in said
    assert "which was not found" in said


def test_an_image_that_is_cut_short_is_refused(need, tmp_path, capsys):
    need("qemu-system-x86_64")
    (tmp_path / "cut").write_bytes(find_kernel("6.1").image.read_bytes()[:3_000_000])
    assert compare.main([str(tmp_path / "cut"), "6.1", "--out", str(tmp_path / "out")]) == 2
    assert "is it cut short?" in capsys.readouterr().err
