"""The BPF system: starts, refinement and selection around a reducer and a classifier."""

from bayesreduce.bpf.model import BPF
from bayesreduce.bpf.regressor import BPFRegressor

__all__ = ["BPF", "BPFRegressor"]
