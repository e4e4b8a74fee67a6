"""What each of BPF's steps is worth: they are added one at a time."""

import numpy as np
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, L2PDM, KernelBayes
from bayesreduce.benchmark import render
from bayesreduce.benchmark.render import Table
from uci_experiments.lab import Lab
from uci_experiments.studies.simulation import PROBLEMS, draw

DATA = ["wdbc", "bupa", "pima", "cleveland", "spectf", "new_thyroid", "vowel", "glass", "srbct"]


def steps() -> dict[str, object]:
    """Each model has one step more than the one before it."""
    plugin = KernelBayes(bandwidth="plugin")
    return {
        "one start": (make_pipeline(L2PDM(n_components=2, n_init=1), plugin), "auto"),
        "+ starts, by L2-PDM": (make_pipeline(L2PDM(n_components=2), plugin), "auto"),
        "+ start and bandwidth by error": (BPF(n_components=2, classifier=plugin, refine=False), "auto"),
        "+ stacked classifier": (BPF(n_components=2, refine=False), "auto"),
        "+ refinement and column weights": (BPF(n_components=2, warp=False), "auto"),
        "+ warp and curves": (BPF(n_components=2), "auto"),
        "+ choice of d": (BPF(), "auto"),
    }


def run(lab: Lab) -> None:
    multimodal = draw(PROBLEMS["multimodal"], 150 if lab.reduced else 600, np.random.default_rng(0))
    data = {name: name for name in (["new_thyroid"] if lab.reduced else DATA)} | {"multimodal": multimodal}
    result = lab.compare("tables", data, steps(), **lab.folds())
    means = result.frame.groupby("reducer", sort=False)[["error", "fit_time"]].mean(skipna=False)
    rows = [(step, f"{100 * error:.1f}", f"{seconds:.3f}") for step, error, seconds in means.itertuples()]
    summary = Table.plain("Means over the data sets.", ["Steps", "Test error (%)", "Fit time (s)"], rows)
    lab.write(
        "README.md",
        "# Ablation\n\nThe first model is one ascent of the Parzen L2-PDM at d=2, then the kernel Bayes "
        "classifier with the plug-in bandwidth. Each later one adds a step. The last is `BPF()`. "
        "Times are for one thread.\n\n"
        f"{render.to_markdown(summary)}\n{result.to_markdown(table='overview')}",
    )
