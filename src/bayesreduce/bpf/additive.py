"""Fisher's axes over fine ramps, with a ridge for each ramp that is learnt from the training rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import spotrf, strtri

from bayesreduce.bpf import settings
from bayesreduce.bpf.columns import column_views
from bayesreduce.bpf.curves import with_ramps
from bayesreduce.bpf.discriminant import TargetOf, contrasts, discriminant_axes
from bayesreduce.bpf.search import Search, best
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.views import View
from bayesreduce.core.types import Array

MOST_FEATURES = 1000
N_UPDATES = 6
PSEUDO_COUNT = 0.1  # degrees of freedom that hold each factor where it is


@dataclass(frozen=True, eq=False)
class AdditiveDiscriminant:
    """A feature's prior variance is a factor for its column times one for its place among the column's ramps.

    So columns that bend at the same quantile, as at the limit of a normal range, pool their evidence for it.
    The factors climb the marginal likelihood of a regression on the classes, by MacKay's (1992) updates.
    """

    target: TargetOf
    X: Array
    parents: Array
    places: Array
    d: int

    def __call__(self, view: View, start: object = None) -> Array:
        (response, covariances), train, X = contrasts(view, self.target), view.train, self.X[:, view.columns]
        shares = (train.weights / train.weights.sum()).astype(np.float32)
        scaled = (X[train.rows] - shares @ X[train.rows]) * (roots := np.sqrt(shares)[:, None])
        gram, products = scaled.T @ scaled, scaled.T @ (roots * response).astype(np.float32)
        n, freedom = len(shares), max(products.shape[1] - 1, 1)
        priors, noise, groups = np.full(len(gram), 0.5 / gram.trace()), 1.0, (self.places, self.parents)
        for update in range(N_UPDATES + 1):
            ridges = (noise / (n * priors)).clip(1e-4, 1e6).astype(np.float32)
            root = strtri(spotrf(gram + np.diag(ridges))[0])[0]
            slopes = root @ (root.T @ products)
            used = (1 - ridges * np.square(root).sum(axis=1)).clip(0)
            sizes = np.square(slopes).sum(axis=1) / (freedom * priors)
            noise = max(1 - float(np.vdot(slopes, products)) / freedom, 0.01)
            own = groups[update % 2][view.columns]
            priors *= ((np.bincount(own, sizes) + PSEUDO_COUNT) / (np.bincount(own, used) + PSEUDO_COUNT))[
                own
            ]
        return discriminant_axes(view, covariances, view.express(X @ slopes), self.d)


def _places(table: SearchTable) -> Array:
    """Each ramp's position among those of its column, from 1; and 0 for the other features."""
    parents = table.parents[table.plain.width :]
    _, first, column = np.unique(parents, return_index=True, return_inverse=True)
    return np.r_[np.zeros(table.plain.width, np.intp), 1 + np.arange(len(parents)) - first[column]]


def additive_curves(search: Search) -> Search:
    """Where a sum of curves does about as well as anything, learn it on more columns and into their tails."""
    linear = search.first.linear
    is_hopeful = linear.score.loss <= settings.HOPEFUL_RATIO * best(search.candidates).score.loss
    if search.table is search.table.plain or not is_hopeful or search.n_components not in (None, linear.d):
        return search
    table = with_ramps(search, 2 * settings.CURVED_COLUMNS, tails=True)
    if table is None or table.width > MOST_FEATURES:
        return search
    learner = AdditiveDiscriminant(search.task.target, table.X, table.parents, _places(table), linear.d)
    return search.adding(
        search.candidate("additive", column_views(search, table, search.is_screened), learner)
    )
