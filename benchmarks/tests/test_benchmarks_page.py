"""The page of benchmarks: its headlines, its missed goals, and a rerun of a part of it."""

import re
import sys

from benchmarks import results
from benchmarks.__main__ import NAMES, PAGE
from benchmarks.page import updated
from benchmarks.results import Figure, Headline, Result


def result(title, value, date="2026-01-01"):
    headline = Headline(f"{title} walks", f"{60 / value:g} s", "a snail", "60 s")
    speed = Figure("Speed", value, "×", 10, if_missed="It is slow. " * 12, headline=headline)
    return Result(title, "By a clock.", date, [Figure("Legs", 6), speed])


def page_of(*figures):
    return updated("", "a", {"a": Result("Ant", "By eye.", "2026-01-01", figures)}, "a laptop")


def headlines(page):
    return [line for line in page.partition("\n## ")[0].splitlines() if line.startswith("| [")]


FIRST = updated("", "ab", {"a": result("Ant", 2), "b": result("Bee's", 3)}, "a laptop")


def test_rerunning_one_benchmark_keeps_the_others_headlines_and_missed_goals():
    rerun = {"a": result("Ant", 20, "2026-02-02")}
    page = updated(FIRST, "ab", rerun, "a laptop")
    assert page == updated("", "ab", rerun | {"b": result("Bee's", 3)}, "a laptop")
    assert headlines(page) == [
        "| [Ant walks](#ant) | 3 s | a snail | 60 s | met | measured |",
        "| [Bee's walks](#bees) | 20 s | a snail | 60 s | **missed** | measured |",
    ]
    assert "- [Ant](#ant). It is slow." in FIRST
    assert "- [Ant]" not in page
    assert "  - Speed: 3 ×, where the goal is at least 10 ×." in page


def test_a_new_benchmark_that_marks_nothing_is_headed_by_its_first_figure():
    new = Result("Cat", "By eye.", "2026-01-01", [Figure("Lives", 9), Figure("Legs", 4)])
    page = updated(FIRST, "cab", {"c": new}, "a laptop")
    assert headlines(page) == [
        *headlines(FIRST),
        "| [Lives](#cat) | 9 | no peer |  |  | measured |",
    ]


def test_a_quiet_check_appears_only_when_it_fails():
    met, missed = (Figure("Lost", lost, at_most=0, only_if_missed=True) for lost in (0, 1))
    assert "Lost" not in page_of(Figure("Legs", 6), met)
    page = page_of(Figure("Legs", 6), missed)
    assert "| Lost | 1 | **missed:** at most 0 |" in page
    assert "The cause is not known.\n  - Lost: 1, where the goal is at most 0." in page


def test_a_result_reaches_the_page_as_it_was_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(sys, "argv", ["benchmarks/ant_speed.py"])
    figures = result("Ant", 2).figures
    results.report("Ant", "By a clock.", figures)
    assert results.last_result("ant_speed").figures == figures


def test_each_figure_keeps_its_own_machine():
    server = "a server " + "with many cores, " * 8 + "Linux 6.1"
    page = updated(FIRST, "abc", {"c": result("Cat", 20)}, server)
    assert "`make bench` on a laptop." in page
    assert " ".join(page.split()).endswith(f"| This ran on {server}.")
    assert updated(page, "abc", {}, "a phone") == page

    page = updated(page, "abc", {"a": result("Ant", 20)}, server)
    assert f"`make bench` on {server}." in " ".join(page.split())
    assert page.count("This ran on") == 1
    assert "This ran on a laptop.\n\n## Cat" in page

    page = updated(page, "abc", {"b": result("Bee's", 3)}, server)
    assert "laptop" not in page
    assert "another machine" not in page


def test_the_published_page_has_every_benchmark_and_lists_each_missed_goal():
    page = PAGE.read_text()
    machine = re.search(r"`make bench` on (.*?)\. A peer", " ".join(page.split()))[1]
    assert updated(page, NAMES, {}, machine) == page
    assert len({re.search(r"\(#.*?\)", row)[0] for row in headlines(page)}) == len(NAMES)
    assert page.count("\n  - ") == page.count("**missed:**")
    assert "The cause is not known" not in page
