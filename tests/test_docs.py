"""The manual: its commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
INDEX = ROOT / "docs/README.md"
BLOCK = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def commands_of(page):
    """Each `$ ` line of a console block, with the lines that continue it."""
    blocks = [text for kind, text in BLOCK.findall(page.read_text()) if kind == "console"]
    command = r"^\$ (.*<<-? ?'?(\w+)'?.*\n(?s:.*?)^\2$|(?:.*\\\n)*.*)"
    return [match[1] for text in blocks for match in re.finditer(command, text, re.MULTILINE)]


def links_of(page):
    """Each link within the repository, as the file that it leads to and its anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=name)
def test_commands_run_in_the_order_of_the_page(page, tmp_path):
    for folder in ("rig", "host"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path / ".data")}
    for command in commands_of(page):
        # A command that is meant to fail, or may on a busy machine, says so: `# exits with 0 or 1`.
        stated = re.search(r"# exits with (\d(?: or \d)*)", command)
        statuses = re.findall(r"\d", stated[1]) if stated else ["0"]
        result = subprocess.run(
            ["bash", "-e", "-c", command],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert str(result.returncode) in statuses, f"{command}\n{result.stdout}{result.stderr}"
        assert "Traceback" not in result.stderr, f"{command}\n{result.stderr}"


def test_every_wiretick_command_and_option_in_the_manual_exists():
    used = {}
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        spelt = r"(?:^ *|`|\$ |bin/|sudo )wiretick ([a-z]+)([^`\n|#;]*)"
        for command, rest in re.findall(spelt, text, re.MULTILINE):
            words = re.match(r" ([a-z][a-z-]*)\b", rest)
            used.setdefault((command, words and words[1]), set()).update(
                re.findall(r"(?<= )--[a-z0-9-]+", rest)
            )
    assert len(used) > 10
    commands = {path.stem for path in (ROOT / "host/wiretick/cli/commands").glob("[a-z]*.py")}
    assert commands <= {command for command, _ in used}
    for (command, word), options in used.items():
        if command in commands and options:
            asked = [sys.executable, "-m", "wiretick", command, *filter(None, [word]), "--help"]
            known = re.findall(r"--[a-z0-9-]+", subprocess.check_output(asked, text=True))
            assert options <= set(known), command


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for linked, anchor in links_of(page):
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_readme_leads_to_the_index():
    assert INDEX in dict(links_of(ROOT / "README.md"))


def test_index_leads_to_every_page():
    assert set(PAGES) - {linked for linked, _ in links_of(INDEX)} == {INDEX}
