"""What a guest needs before it can see the host's files."""

import shlex
import shutil
import subprocess
from pathlib import Path

from rig.guest import debian
from rig.guest.kernels import Kernel

_HERE = Path(__file__).parent
_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")
_READERS = {".ko": "cat", ".xz": "xzcat", ".gz": "zcat", ".zst": "zstdcat"}


def busybox() -> Path:
    """A shell that needs no library."""
    return debian.unpacked("bookworm", "busybox-static") / "bin/busybox"


def build(kernel: Kernel, shared: Path, scratch: Path, *, systemd: bool) -> Path:
    """Write an initramfs into `scratch`, and return its path."""
    tree = scratch / "initramfs"
    (tree / "modules").mkdir(parents=True)
    for source, name in ((busybox(), "busybox"), (_HERE / "init.sh", "init")):
        shutil.copyfile(source, tree / name)
        (tree / name).chmod(0o755)
    shutil.copyfile(_HERE / "jobs.sh", tree / "jobs.sh")
    if (config := kernel.image.with_name(f"config-{kernel.release}")).exists():
        shutil.copyfile(config, tree / "config")
    for number, module in enumerate(_modules_in_order(kernel)):
        with (tree / f"modules/{number:02}.ko").open("wb") as plain:
            subprocess.run([_READERS[module.suffix], module], stdout=plain, check=True)
    settings = {
        "shared": shared,
        "release": kernel.release,
        "modules": kernel.modules or "",
        "systemd": "yes" if systemd else "",
    }
    lines = (f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items())
    (tree / "settings").write_text("".join(lines))

    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    archive = scratch / "initramfs.cpio"
    pack = [str(busybox()), "cpio", "-o", "-H", "newc", "-F", str(archive)]
    subprocess.run(pack, input=names.encode(), cwd=tree, check=True, capture_output=True)
    return archive


def _modules_in_order(kernel: Kernel) -> list[Path]:
    if kernel.modules is None:
        return []
    where = ["--dirname", str(kernel.modules.parents[2]), "--set-version", kernel.release]
    wanted = ["-C", "/dev/null", "--all", "--show-depends", *_MODULES]
    said = debian.run("modprobe", *where, *wanted, check=False)  # init.sh names what is missing
    needed = (line for line in said.splitlines() if line.startswith("insmod "))
    return [*dict.fromkeys(Path(line.removeprefix("insmod ").strip()) for line in needed)]
