"""The kernels that a guest can boot: Debian's by name, and any other by its path."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rig.guest import debian

from wiretick.errors import UsageError

DEBIAN = {
    "6.1-rt": ("bookworm", "linux-image-rt-amd64"),
    "6.12-rt": ("trixie", "linux-image-rt-amd64"),
    "6.1": ("bookworm", "linux-image-amd64"),
    "6.12": ("trixie", "linux-image-amd64"),
}
"""Each name's release of Debian, and its metapackage there."""

# Where the x86 boot protocol (Documentation/arch/x86/boot.rst) keeps its mark and its version text.
_MARK, _VERSION_POINTER, _SETUP = slice(0x202, 0x206), slice(0x20E, 0x210), 0x200


@dataclass(frozen=True)
class Kernel:
    """An image, and the modules that go with it."""

    image: Path
    release: str
    """As `uname -r` gives it."""
    modules: Path | None
    """The folder with `modules.dep`. None for a kernel that has all built in."""


def find_kernel(name: str | Path) -> Kernel:
    """Return one of `DEBIAN`, which is downloaded once, or the kernel at a path.

    A path is an image, a package (`.deb`), or a folder with `boot/vmlinuz-*` and `lib/modules`, as
    `make install modules_install` fills one.
    """
    path = Path(name)
    if name in DEBIAN:
        path = debian.cached(str(name), partial(_download, str(name)))
    elif not path.exists():
        raise UsageError(f"{name}: is no file, nor one of Debian's kernels: {', '.join(DEBIAN)}")
    elif path.suffix == ".deb":
        state = path.stat()
        key = f"{path.stem}-{state.st_size}-{state.st_mtime_ns}"
        path = debian.cached(key, partial(_unpack, path))
    if path.is_dir():
        images = sorted(path.glob("boot/vmlinuz*"))
        if len(images) != 1:
            raise UsageError(f"{name}: has {len(images)} files boot/vmlinuz*; name one image")
        path = images[0]
    release = _release(path)
    return Kernel(path.resolve(), release, _modules(path.resolve(), release))


def _download(name: str, folder: Path) -> None:
    suite, metapackage = DEBIAN[name]
    archive = debian.Archive(suite)
    archive.unpack(archive.depends(metapackage), folder)
    _index(folder)


def _unpack(package: Path, folder: Path) -> None:
    debian.run("dpkg-deb", "--extract", package, folder)
    _index(folder)


def _index(folder: Path) -> None:
    """Do the one thing that the package's scripts would, and that a guest needs."""
    for modules in folder.glob("**/lib/modules/*/"):
        debian.run("depmod", "--basedir", modules.parents[2], modules.name)


def _release(image: Path) -> str:
    try:
        with image.open("rb") as file:
            head = file.read(1 << 17)
    except OSError as error:
        raise UsageError(f"{image}: {error.strerror}") from None
    if head[_MARK] != b"HdrS":
        raise UsageError(f"{image}: is no x86 boot image; name a vmlinuz or a bzImage")
    start = int.from_bytes(head[_VERSION_POINTER], "little") + _SETUP
    return head[start:].partition(b" ")[0].decode(errors="replace")


def _modules(image: Path, release: str) -> Path | None:
    for root in image.parents:
        for folder in (root / "lib/modules" / release, root / "usr/lib/modules" / release):
            if (folder / "modules.dep").exists():
                return folder
    return None
