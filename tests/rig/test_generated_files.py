from rig.formats.generate import ROOT, expected_files


def test_committed_files_are_what_the_formats_generate():
    files = expected_files()
    stale = [
        str(path.relative_to(ROOT))
        for path, content in files.items()
        if not path.exists() or path.read_bytes() != content
    ]
    assert files
    assert not stale, "run `make formats`"
