import re

import pytest
from benchmarks.__main__ import NAMES, PAGE
from benchmarks.page import updated
from benchmarks.results import Figure, Result


def result(title, value, date="2026-01-01"):
    speed = Figure("Speed", value, "×", at_least=10, if_missed="It is slow. " * 12)
    return Result(title, "By a clock.", date, [speed])


FIRST = updated("", "ab", {"a": result("Ant", 2), "b": result("Bee", 3)}, "a laptop")


def test_rerunning_one_benchmark_keeps_the_others_and_their_missed_goals():
    rerun = {"a": result("Ant", 20, "2026-02-02")}
    page = updated(FIRST, "ab", rerun, "a laptop")
    assert page == updated("", "ab", rerun | {"b": result("Bee", 3)}, "a laptop")
    assert "- Ant, Speed: 2 × against at least 10 ×" in FIRST
    assert "- Ant" not in page
    assert "- Bee, Speed: 3 × against at least 10 ×" in page


def test_figures_of_two_machines_are_not_mixed():
    with pytest.raises(ValueError, match=r"from this machine for b$"):
        updated(FIRST, "ab", {"a": result("Ant", 20)}, "a server")


def test_the_published_page_has_every_benchmark_and_lists_each_missed_goal():
    page = PAGE.read_text()
    machine = re.search(r"`make bench` on (.*?)\. Each", " ".join(page.split()))[1]
    assert updated(page, NAMES, {}, machine) == page
    assert page.count("\n- ") == page.count("**missed:**")
