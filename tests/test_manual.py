"""The manual's examples run, its links lead somewhere, and its API page is complete."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from bayesreduce import datasets
from bayesreduce.cli import main

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *sorted(ROOT.glob("papers/*.md")), ROOT / "uci_experiments" / "README.md"]


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def write_the_readers_files():
    """The files that the commands take for granted."""
    wine = datasets.load_frame("wine")
    wine.to_csv("wine.csv", index=False)
    wine.assign(sample_id=wine.index).to_excel("new.xlsx", index=False)
    trial = datasets.load_frame("iris").set_axis([*"abcd", "outcome"], axis=1)
    trial.assign(patient=np.arange(len(trial)) // 2).to_csv("trial.csv", index=False)
    datasets.load_frame("phones").to_csv("phones.csv", index=False)


def run_commands(block):
    for line in re.findall(r"^\$ bayesreduce (.*)", block, re.M):
        if "--scheduler" not in line:  # test_parallel.py starts a cluster
            with pytest.raises(SystemExit) as exit:
                main(shlex.split(line, comments=True))
            assert exit.value.code == 0, line


@pytest.mark.parametrize("page", [p for p in MANUAL if blocks(p, "python|console")], ids=lambda p: p.name)
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:More than 20 figures")
def test_the_examples_run_in_order_to_their_end_and_show_no_nan(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if blocks(page, "console"):
        write_the_readers_files()
    names = {"__name__": "__main__"}
    for language, block in blocks(page, "python|console"):
        if language == "console":
            run_commands(block)
        else:
            exec(compile(block, str(page), "exec"), names)
    plt.close("all")
    assert not re.search(r"\bnan\b|failed", re.sub(r"'ridge': array\(.*?\)", "", capsys.readouterr().out))


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_no_command_on_a_table_stands_where_it_would_not_be_run(page):
    unrun = "".join(block for _, block in blocks(page, "sh|bash|shell"))
    assert not re.search(r"bayesreduce (fit|predict|transform|outliers)", unrun)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("module", ["", ".benchmark", ".datasets", ".plots", ".regression", ".tabular"])
def test_the_api_page_has_every_public_name(module):
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(import_module(f"bayesreduce{module}").__all__) <= listed
