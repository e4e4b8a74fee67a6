"""Linear reducers, one criterion a file."""

from collections.abc import Callable
from typing import Any

from bayesreduce.reduction.dependence.l2pdm import L2PDM, PatrickFisher
from bayesreduce.reduction.dependence.pursuit import ProjectionPursuit
from bayesreduce.reduction.gaussian.acc import ACC
from bayesreduce.reduction.gaussian.apac import APAC
from bayesreduce.reduction.gaussian.ecva import ECVA
from bayesreduce.reduction.gaussian.ida import IDA
from bayesreduce.reduction.gaussian.lda import LDA
from bayesreduce.reduction.robust_pca.pcp import PCP
from bayesreduce.reduction.robust_pca.robpca import ROBPCA
from bayesreduce.reduction.sliced import SAVE, SIR

REDUCERS: dict[str, Callable[[], Any]] = {
    "lda": LDA,
    "acc": ACC,
    "apac": APAC,
    "ida": IDA,
    "ecva": ECVA,
    "sir": SIR,
    "save": SAVE,
    "l2pdm": L2PDM,
    "patrick_fisher": PatrickFisher,
    "robpca": ROBPCA,
    "pcp": PCP,
}

__all__ = [
    "ACC",
    "APAC",
    "ECVA",
    "IDA",
    "L2PDM",
    "LDA",
    "PCP",
    "REDUCERS",
    "ROBPCA",
    "SAVE",
    "SIR",
    "PatrickFisher",
    "ProjectionPursuit",
]
