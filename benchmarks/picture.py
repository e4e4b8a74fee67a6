"""Draw the README's picture and the tutorial's: python benchmarks/picture.py"""

import contextlib
import re
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from peers import hidden_problem, nca_2d
from sklearn.pipeline import make_pipeline

from bayesreduce import BPF, LDA, LinearBayes, plots

DOCS = Path(__file__).resolve().parents[1] / "docs"

X, y = hidden_problem("checkerboard", 4000, 30, 0)
train, test = (X[:2000], y[:2000]), (X[2000:], y[2000:])
lda, nca = make_pipeline(LDA(), LinearBayes()).fit(*train), nca_2d().fit(*train)
bpf = BPF(random_state=0).fit(*train)

figure = Figure((11, 3.7), layout="constrained")
panels = {"LDA": (lda, lda[0]), "NCA": (nca, nca[:-1]), "BPF": (bpf, bpf)}
for ax, (name, (model, reducer)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
    plots.plot_projection(reducer, *test, ax=ax).get_legend().remove()
    ax.set_title("", loc="right")
    ax.set_title(f"{name}: {1 - model.score(*test):.0%} error", loc="left")
figure.supxlabel("New rows of two classes, whose checkerboard is hidden in 30 noisy columns", size="medium")
figure.savefig(DOCS / "images" / "lda-nca-bpf.png", dpi=100)

names = {}
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for block in re.findall(
        r"^```python\n(.*?)^```", (DOCS / "tutorial-python.md").read_text("utf-8"), re.M | re.S
    ):
        exec(block, names)
names["figure"].savefig(DOCS / "images" / "tutorial.png", dpi=85)
