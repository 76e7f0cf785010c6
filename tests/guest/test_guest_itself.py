"""rig/guest, on a kernel given by its path."""

import pytest
from rig.guest import GuestDiedError, boot, find_kernel

from wiretick.errors import UsageError


def test_a_guest_changes_only_its_shared_folder_and_a_crash_is_told(need, tmp_path):
    need("qemu-system-x86_64")
    kernel, outside = find_kernel("6.1"), tmp_path / "outside"
    outside.write_text("the host's")
    shared = tmp_path / "a folder, with 'marks'"
    with boot(kernel.image, shared) as guest:
        assert guest.run(["uname", "-r"]).stdout.strip() == kernel.release
        assert guest.run("ls /sys/class/net").stdout.split() == ["lo"]
        done = guest.run(f"cat {outside}; echo new | tee {outside} >kept; exit 7", check=False)
        assert (done.returncode, done.stdout) == (7, "the host's")
        assert guest.run(["echo", "$HOME; *"]).stdout == "$HOME; *\n"
        with pytest.raises(GuestDiedError, match="sysrq triggered crash"):
            guest.run("echo c >/proc/sysrq-trigger")
    assert (shared / "kept").read_text() == "new\n"
    assert outside.read_text() == "the host's"


def test_what_is_no_kernel_is_refused(tmp_path):
    (tmp_path / "notes").write_text("6.1")
    for name, cause in (
        ("6.2-rt", "nor one of Debian's kernels: 6.1-rt"),
        (tmp_path, "has 0 files boot/vmlinuz"),
        (tmp_path / "notes", "no x86 boot image"),
    ):
        with pytest.raises(UsageError, match=cause):
            find_kernel(name)
