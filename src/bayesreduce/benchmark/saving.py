"""Writing a comparison's results and tables to files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayesreduce.benchmark import latex, render, storage
from bayesreduce.benchmark.page import for_a_page
from bayesreduce.benchmark.ranks import rank_table
from bayesreduce.io.export import replacing, text_cells

if TYPE_CHECKING:
    from bayesreduce.benchmark.result import Comparison

File = str | os.PathLike[str] | None


def write_folder(comparison: "Comparison", folder: Path) -> None:
    """The stored results, and every table in every format."""
    storage.check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    stored = storage.encode(
        comparison.settings,
        datasets=comparison.datasets,
        folds=comparison.folds,
        stand_ins=comparison.stand_ins,
    )
    written(stored, folder / storage.RESULTS)
    ranking = comparison.ranks(n_components="auto")
    first = [comparison.table("datasets"), rank_table(ranking)]
    others = [
        comparison.table("grid", name)
        for name in comparison.metrics[1:]
        if comparison.frame[name].notna().any()
    ]
    every, printed = [comparison.table(), *first, *others], [for_a_page(comparison, {}), *first]
    texts = {
        "results.csv": comparison.to_csv(),
        "folds.csv": csv_text(comparison.folds),
        "datasets.csv": csv_text(comparison.datasets),
        "ranks.csv": csv_text(ranking.frame),
        "tables.txt": "\n".join(map(render.to_text, every)),
        "tables.md": "\n".join(map(render.to_markdown, every)),
        "tables.tex": "\n".join(map(latex.to_latex, printed)),
        "document.tex": latex.document([*printed, *others]),
    }
    for name, text in texts.items():
        written(text, folder / name)


def csv_text(frame: pd.DataFrame) -> str:
    return text_cells(frame).to_csv(index=False, lineterminator="\n")


def written(text: str, path: File) -> str:
    if path is not None:
        with replacing(path) as file:
            file.write(text.encode())
    return text
