"""Outliers as rows outside the main single-linkage cluster of fitted values and residuals; the data image."""

from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import pdist, squareform

from bayesreduce.core.seeds import generator
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_choice
from bayesreduce.regression.cutoff import CUTOFF, confirmed, flag_residuals, reweighted_moments, unless_clean
from bayesreduce.regression.hadi import measured_space
from bayesreduce.regression.method import Finding, method, multivariate_method
from bayesreduce.regression.problem import Problem
from bayesreduce.regression.subsets import SubsetFit, full_fit
from bayesreduce.regression.trimmed import raw_lts

_MOJENA = 1.25
_IMAGE_ROWS = 5000


def spanning_tree(points: Array) -> tuple[Array, Array]:
    """The edges and lengths of the minimum spanning tree of distinct points in the plane, shortest first.

    The lengths are single linkage's merge heights. The tree lies within the Delaunay triangulation, so it
    takes n log n time.
    """
    n = len(points)
    if n < 4:
        edges = np.array(list(combinations(range(n), 2)), np.int64).reshape(-1, 2)
    else:
        triangles = Delaunay(points, qhull_options="QJ").simplices.astype(np.int64)
        ends = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        edges = np.column_stack(np.divmod(np.unique(ends[:, 0] * n + ends[:, 1]), n))
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    tree = minimum_spanning_tree(coo_array((lengths, edges.T.astype(np.int32)), shape=(n, n))).tocoo()
    order = np.argsort(tree.data)
    return np.column_stack([tree.row, tree.col])[order], tree.data[order]


def _cluster_finding(problem: Problem, pairs: Array, power: int) -> Finding:
    """Cut the tree by Mojena's rule on distances to the ``power``; the largest cluster is clean."""
    points, point_of, counts = np.unique(pairs.round(10), axis=0, return_inverse=True, return_counts=True)
    edges, lengths = spanning_tree(points)
    heights = np.append(np.zeros(problem.n - 1 - len(lengths)), lengths**power)
    cut = heights.mean() + _MOJENA * heights.std(ddof=1)
    for merges in range(np.searchsorted(lengths**power, cut, side="right"), len(lengths) + 1):
        graph = coo_array((np.ones(merges), edges[:merges].T), shape=(len(points),) * 2)
        clusters = connected_components(graph, directed=False)[1]
        sizes = np.bincount(clusters, counts)
        if sizes.max() >= problem.half - 1:  # the cut rises until a majority is together
            break
    cut = max(cut, lengths[:merges].max(initial=0) ** power) * (1 + 1e-9)
    is_main = clusters == sizes.argmax()
    distances = KDTree(points[is_main]).query(points)[0] ** power
    rule = "squared " * (power == 2) + "distance from the main cluster"
    return Finding(distances[point_of], cut, rule, details={"clusters": clusters[point_of]})


def _cluster_fit(fit: SubsetFit, distance: str) -> Finding:
    problem = fit.problem
    if fit.scale <= problem.resolution:  # with no residuals, the clusters would be those of X
        return flag_residuals(problem, fit.beta)
    pairs = np.column_stack([problem.y - fit.residuals, fit.residuals])
    # On the rows of a least squares fit the two are uncorrelated, so scaling gives Mahalanobis distances.
    spreads = (pairs[fit.members] if distance == "mahalanobis" else pairs).std(axis=0, ddof=1)
    spreads[1] = max(spreads[1], fit.least_scale)
    pairs = (pairs - np.median(pairs, axis=0)) / np.where(spreads > problem.resolution, spreads, np.inf)
    found = _cluster_finding(problem, pairs, 2 if distance == "mahalanobis" else 1)
    has_levels = problem.measured is None or problem.measured.table.names != problem.table.names
    if not (has_levels or fit.least_scale or 2 * len(np.unique(problem.Z, axis=0)) < problem.n):
        return unless_clean(problem, found)
    return confirmed(problem, found, fit.beta)  # levels and rounding form clusters by themselves


@method
def smr98(problem: Problem) -> Finding:
    """Sebert, Montgomery and Rollier's (1998) clustering of least squares fitted values and residuals.

    The rule nearly always cuts somewhere, so its flags count only if one of them is far from the fit to the
    main cluster.

    References
    ----------
    .. [1] Sebert, Montgomery and Rollier (1998), Computational Statistics and Data Analysis 27, 461-484.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> smr98(*load("phones")).outliers
    array([14, 15, 16, 17, 18, 19, 20, 21, 22, 23])
    """
    return _cluster_fit(full_fit(problem), "euclidean")


@method
def asm2000(problem: Problem, *, distance: str = "mahalanobis", random_state: Seed = None) -> Finding:
    """Adnan, Mohamad and Setan's clustering of LTS fitted values and residuals.

    Parameters
    ----------
    distance : {"mahalanobis", "euclidean"}, default="mahalanobis"
        Squared distances under the covariance of the LTS subset, or plain distances as in ``smr98``.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Adnan, Mohamad and Setan (2001), Proceedings of the Malaysian Science and Technology Congress 2000,
           VI, 400.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> asm2000(*load("phones"), random_state=0).outliers
    array([14, 15, 16, 17, 18, 19])
    """
    check_choice(distance, "distance", ("mahalanobis", "euclidean"))
    return _cluster_fit(raw_lts(problem, generator(random_state)).fit, distance)


@multivariate_method
def dataimage(problem: Problem, *, distance: str = "mahalanobis", reorder: bool = True) -> Finding:
    """Marchette and Solka's (2003) image of the distances between up to 5,000 rows. y is optional.

    ``distances`` is the matrix in the data's order and ``order`` the order in which ``plots.plot_data_image``
    draws it. A row is flagged when its band is dark: its median distance is unusually large.

    Parameters
    ----------
    distance : {"mahalanobis", "euclidean"}, default="mahalanobis"
        The distance between two rows.
    reorder : bool, default=True
        Order the rows by complete linkage, so that groups form blocks.

    References
    ----------
    .. [1] Marchette and Solka (2003), Computational Statistics and Data Analysis 43, 541-552.

    Examples
    --------
    >>> from bayesreduce.datasets import load
    >>> dataimage(load("hbk")[0]).distances.shape
    (75, 75)
    """
    check_choice(distance, "distance", ("mahalanobis", "euclidean"))
    problem.limit_rows(_IMAGE_ROWS, "dataimage")
    space = measured_space(problem)
    spherical = full_fit(space).whitened[1:].T * np.sqrt(space.n - 1)
    pairwise = pdist(spherical if distance == "mahalanobis" else space.table.Z)
    order = leaves_list(linkage(pairwise, "complete")) if reorder else np.arange(space.n)
    distances = squareform(pairwise)
    darkness = np.sqrt(np.median(distances, axis=1) / pairwise.max())  # the root evens out the skew
    # On a grid most rows share one median distance, and half a step is the least scale that means anything.
    typical, step = np.median(darkness), pairwise.min(where=pairwise > 0, initial=np.inf) / pairwise.max()
    centre, scale = reweighted_moments(darkness, 1, np.sqrt(typical**2 + step / 2) - typical)
    scores = space.scaled(np.maximum(darkness - centre, 0), scale)
    rule = "excess of the root median distance to other rows / scale"
    return Finding(scores, CUTOFF, rule, details={"distances": distances, "order": order})
