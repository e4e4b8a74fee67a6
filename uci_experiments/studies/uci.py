"""Loog and Duin's twelve sets and one with N < D: the paper's methods, this package's, and the verdicts."""

from typing import Any

from sklearn.pipeline import make_pipeline

from bayesreduce import (
    ACC,
    BPF,
    IDA,
    L2PDM,
    LDA,
    HonestKFold,
    KernelBayes,
    LinearBayes,
    QuadraticBayes,
    datasets,
)
from bayesreduce.benchmark import Comparison, Dataset
from bayesreduce.methods import make_reducer
from bayesreduce.plots.comparison import rank_diagram
from bayesreduce.reduction.capped_pca import CappedPCA
from uci_experiments import findings
from uci_experiments.lab import Lab

LONG = (
    "landsat",
    "mfeat_zernike",
)  # only two of five folds are tested, as they cost twice what all the others do
SINGULAR = ("glass", "spectf", findings.WIDE)  # on which ACC and IDA run only after PCA
PAPER_CLASSIFIERS = {
    "linear": LinearBayes(shrinkage=0),
    "quadratic": QuadraticBayes(shrinkage=0),
    "kernel": KernelBayes(bandwidth="plugin"),
}
PAPER_REDUCERS = {
    "none": "none",
    "lda": LDA(shrinkage=0),
    "acc": ACC(shrinkage=0),
    "ida": IDA(shrinkage=0),
    "l2pdm": L2PDM(shrinkage=0),
    "bpf_paper": "bpf_paper",
    findings.PARZEN: BPF(L2PDM(), 2, PAPER_CLASSIFIERS["kernel"], refine=False),
}
PEERS = ["svm", "forest"]
DEFAULTS = ["bpf@auto", "bpf", "none", *findings.REDUCERS, "pca", "nca@2"]


def _data(lab: Lab) -> dict[str, Any]:
    if lab.reduced:
        return {name: name for name in ("iris", "new_thyroid", findings.WIDE)}
    data: dict[str, Any] = {name: name for name in (*datasets.LOOG_DUIN, findings.WIDE)}
    for name in LONG:
        X, y = datasets.load(name)
        data[name] = Dataset(X, y, splits=list(HonestKFold(5, lab.effort, 0).split(X, y))[: 2 * lab.effort])
    return data


def run(lab: Lab) -> None:
    data = _data(lab)
    paper = lab.compare("paper", data, PAPER_REDUCERS, PAPER_CLASSIFIERS, [1, 2, 3], pca=True, **lab.folds(2))
    loops = {
        name: make_pipeline(CappedPCA(), make_reducer(PAPER_REDUCERS[name]))
        for name in ("bpf_paper", findings.PARZEN)
    }
    singular = [name for name in SINGULAR if name in data]
    after_pca = lab.compare("after_pca", singular, loops, n_components=[1, 2, 3], **lab.folds(2))
    defaults = lab.compare("tables", data, DEFAULTS + PEERS, n_components=[1, 2], **lab.folds())
    kernel = defaults.select(classifier=["kernel", "own"], n_components=[2, None])
    if figure := rank_diagram(kernel):
        lab.save_figure(figure.axes[0], "tables/ranks.png")
    found = findings.assess(paper, defaults, after_pca)
    lab.save_figure(findings.plot(found), "findings.png")
    lab.write("README.md", _page(paper, after_pca, defaults, kernel, found))
    lab.publish("verdicts", findings.verdicts(found))


def _counts(result: Comparison) -> str:
    splits = result.datasets.set_index("dataset")["splits"]
    return "; ".join(f"{count} splits of {', '.join(own.index)}" for count, own in splits.groupby(splits))


def _page(
    paper: Comparison,
    after_pca: Comparison,
    defaults: Comparison,
    kernel: Comparison,
    found: list[findings.Finding],
) -> str:
    whole = kernel.select(n_components=None).to_markdown(reference="bpf")
    on_two = kernel.select(n_components=2).to_markdown(reference="bpf")
    verdicts, evidence = findings.verdicts(found), findings.evidence(found)
    sections = {
        "BPF beside the unreduced methods": whole,
        "BPF beside other reducers": on_two,
        "Ranks": f"![Mean ranks](tables/ranks.png)\n\n{kernel.to_markdown(table='ranks')}",
        "The paper's findings": f"{verdicts}\n{evidence}\n![Margins](findings.png)\n",
        "The data": defaults.to_markdown(table="datasets"),
        "The paper's methods": f"![Errors](paper/dimensions.png)\n\n{paper.to_markdown()}",
        "The paper's loop after PCA": after_pca.to_markdown(),
        "This package's defaults": f"![Errors](tables/dimensions.png)\n\n{defaults.to_markdown()}",
    }
    opening = (
        "# The UCI tables\n\nWithin a table, every method has the same splits of a data set. The paper's "
        f"methods have {_counts(paper)}. This package's defaults have {_counts(defaults)}.\n\n"
        "Among the paper's methods, `kernel` is the paper's classifier, with the plug-in bandwidth. In the "
        "other tables it is the default, a stack of six base learners.\n\n"
    )
    return opening + "\n".join(f"## {name}\n\n{text}" for name, text in sections.items())
