"""ROBPCA: principal components that outlying rows cannot tilt (Hubert, Rousseeuw and Vanden Branden 2005)."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from bayesreduce.core.blocks import map_rows
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.threads import one_blas_thread
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import (
    check_between,
    check_choice,
    check_count,
    check_fit_input,
    check_n_components,
    check_new_rows,
)
from bayesreduce.reduction.robust_pca.orthogonal import OrthogonalReducer
from bayesreduce.scatter import MCD
from bayesreduce.scatter.base import checked_fraction, mask_of
from bayesreduce.scatter.ellipsoid import SINGULAR, principal_axes
from bayesreduce.scatter.factors import chi2_quantile, consistency_factor, subset_size
from bayesreduce.scatter.rounding import rounding_steps
from bayesreduce.scatter.scales import location_and_scale, standard_scores, univariate_mcd
from bayesreduce.scatter.search import elemental_subsets, nearest

ROW_TYPES = ("regular", "good leverage", "orthogonal outlier", "bad leverage")
_PROJECTIONS_PER_BLOCK = 2**19
_STEPS_IN_REACH = 1.5  # one step in each of two columns


def outlyingness(Z: Array, h: int, n_directions: int, rng: np.random.Generator) -> Array:
    """Each row's largest robust z-score over directions through pairs of rows."""
    pairs = elemental_subsets(len(Z), 2, n_directions, rng)
    largest = np.zeros(len(Z))
    for block in np.array_split(
        pairs, min(len(pairs), math.ceil(len(pairs) * len(Z) / _PROJECTIONS_PER_BLOCK))
    ):
        projections = (Z[block[:, 0]] - Z[block[:, 1]]) @ Z.T
        centre, spread = univariate_mcd(projections.T, h)
        projections -= centre[:, None]
        projections /= np.where(spread > 0, spread, np.inf)[:, None]
        np.maximum(largest, np.abs(projections, out=projections).max(axis=0), out=largest)
    return largest


def automatic_dimension(variances: Array, total: float, limit: int, explained: float) -> int:
    """The fewest axes that explain enough variance, stopping at the first below 1/1000 of the largest."""
    enough = (np.cumsum(variances) >= (explained - 1e-12) * total) | (variances <= 1e-3 * variances[0])
    return min(limit, int(np.argmax(enough)) + 1 if enough.any() else limit)


def distances_from_plane(centred: Array, axes: Array, spread: float) -> Array:
    """Distances of rows from the span of ``axes``; 0 within rounding, which ``spread`` gives the scale of."""
    scores = centred @ axes.T
    distances = np.linalg.norm(centred - scores @ axes, axis=1)
    return np.where(distances > 1e-9 * np.maximum(spread, np.linalg.norm(scores, axis=1)), distances, 0.0)


def _orthogonal_cutoff(location: float, scale: float, level: float) -> float:
    """Orthogonal distances to the power 2/3 are about normal, with this location and scale."""
    return float((location + scale * ndtri(level)) ** 1.5)


def reach_of_steps(distances: Array, step: float, level: float) -> float:
    """The least cut-off that spares the rows which lie only a ``step`` beyond the typical distance.

    A cut-off that rests on the central rows cannot see them when those rows all share one value.
    """
    edge = float(np.quantile(distances, level, method="higher")) * (1 + 1e-9)
    return min(edge, float(np.median(distances)) + _STEPS_IN_REACH * step)


def _plane_of(rows: Array, k: int) -> tuple[Array, Array] | None:
    """The rows' mean and k leading axes, if they span that many."""
    if len(rows) <= k:
        return None
    mean, variances, axes = principal_axes(rows, k)
    return (mean, axes) if variances[k - 1] > SINGULAR * variances[0] else None


class Plane(NamedTuple):
    """A plane, the rows that it was fitted to, and the sum of the h least squared distances from it."""

    origin: Array
    axes: Array
    near: Array
    misfit: float


def reweighted_plane(Z: Array, origin: Array, axes: Array, h: int) -> Plane:
    """Refit a plane to the rows whose orthogonal distance from it is within the cut-off."""
    distances = distances_from_plane(Z - origin, axes, 1.0)
    near = distances <= _orthogonal_cutoff(*univariate_mcd(distances ** (2 / 3), h), 0.975)
    if len(axes) < Z.shape[1]:
        origin, axes = _plane_of(Z[near], len(axes)) or (origin, axes)
    least = np.partition(distances_from_plane(Z - origin, axes, 1.0), h - 1)[:h]
    return Plane(origin, axes, near, float(least @ least))


class ROBPCA(OrthogonalReducer):
    """Robust principal component analysis, with two distances that distinguish the kinds of outlier.

    Projection pursuit finds the least outlying rows and their leading plane; a reweighted MCD inside that
    plane gives the axes. There may be more columns than rows.

    Parameters
    ----------
    n_components : int, "auto", default=None
        The number of components. By default it is the smallest number that explains the proportion
        ``explained`` of the robust variance, up to ``max_components``.
    support_fraction : float, default=0.75
        The approximate proportion of samples that are assumed to be regular, from 0.5 to 1.
    scale : bool, default=False
        Divide the columns by their MAD first, which makes the result independent of units.
    max_components : int, default=10
        The largest number of components that is chosen automatically.
    explained : float, default=0.8
        The proportion of the robust variance that automatically chosen components should explain.
    n_directions : int, default=None
        Directions through pairs of rows in which outlyingness is measured. By default 250, and more below 200
        rows (every pair, up to 46 rows).
    mcd : bool, default=False
        With at most ``max_components`` columns and five times as many rows, take the axes of the MCD of all
        columns instead. This is the default of R's ``PcaHubert``.
    level : float, default=0.975
        The quantile of each cut-off. A clean row meets two tests, so about ``2 * (1 - level)`` are flagged.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    Attributes
    ----------
    mean_, components_ : ndarray
        The robust centre and the axes. ``components_ * scale_`` has orthonormal rows.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        The robust variances, and their proportions of the *total* robust variance.
    score_distances_, orthogonal_distances_ : ndarray of shape (n_samples,)
        The training samples' distances within the principal subspace and from it. They are not squared.
    score_cutoff_, orthogonal_cutoff_ : float
        The cutoffs of the two distances.
    support_ : ndarray of bool
        The mask of the training samples that are within both cutoffs.

    References
    ----------
    .. [1] Hubert, Rousseeuw and Vanden Branden (2005), Technometrics 47, 64-79.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5)) * [9, 5, 1, 1, 1]
    >>> X[:3, 4] = 40
    >>> model = ROBPCA(random_state=0).fit(X)
    >>> model.n_components_, str(model.row_types(X)[0])
    (2, 'orthogonal outlier')
    """

    def __init__(
        self,
        n_components: int | str | None = None,
        *,
        support_fraction: float = 0.75,
        scale: bool = False,
        max_components: int = 10,
        explained: float = 0.8,
        n_directions: int | None = None,
        mcd: bool = False,
        level: float = 0.975,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.support_fraction = support_fraction
        self.scale = scale
        self.max_components = max_components
        self.explained = explained
        self.n_directions = n_directions
        self.mcd = mcd
        self.level = level
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the robust principal components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : None, default=None
            Ignored. It is accepted for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = np.asarray(check_fit_input(self, X, ensure_min_samples=3), dtype=np.float64)
        check_choice(self.scale, "scale", (False, True))
        check_choice(self.mcd, "mcd", (False, True))
        check_count(self.max_components, "max_components")
        check_between(self.explained, "explained", 0, 1, closed_above=True)
        check_between(self.level, "level", 0.5, 1)
        median, spread = location_and_scale(rows, constant=0.0)
        if not spread.any():
            raise ValueError("Every column of X is constant, so there is no direction to find.")
        self.scale_ = np.where(spread > 0, spread, 1.0) if self.scale else np.ones(len(spread))
        unit = 1.0 if self.scale else spread.max()  # one divisor for all columns keeps their proportions
        with one_blas_thread:
            centre, variances, axes = self._axes(standard_scores(rows, median, unit * self.scale_))
            # The central rows may all share one value of a discrete column; rounding alone varies more.
            steps = rounding_steps(rows) / self.scale_
            variances = np.maximum(unit**2 * variances, np.square(axes * steps).max(axis=1) / 12)
            order = np.argsort(-variances, kind="stable")
            self._set_axes(median + unit * self.scale_ * centre, axes[order] / self.scale_, spread)
            self.explained_variance_ = variances[order]
            self._set_diagnostics(rows, steps)
        return self

    def _axes(self, Z: Array) -> tuple[Array, Array, Array]:
        """The centre, the variances and the axes."""
        n, p = Z.shape
        rng = generator(self.random_state)
        automatic = self.n_components is None or self.n_components == "auto"
        most = self.max_components if automatic else check_count(self.n_components, "n_components", "'auto'")
        h = subset_size(n, min(most, p, n - 2), checked_fraction(self.support_fraction, 0.75))
        n_directions = max(250, 50_000 // n) if self.n_directions is None else self.n_directions
        scores = outlyingness(Z, h, check_count(n_directions, "n_directions"), rng)
        core = mask_of(nearest(scores[None], h)[0], n)
        shortcut = self.mcd and p <= min(n / 5, self.max_components)
        mean, variances, axes = principal_axes(Z[core], p if shortcut else most)
        if shortcut:
            mean, variances, axes = self._mcd_in_plane(Z, mean, axes, core, rng)
        rank = int(np.sum(variances > SINGULAR * variances[0]))
        if not rank:
            raise ValueError(f"At least {h} of the {n} rows are identical, so no robust axis exists.")
        limit = min(rank, n - 2)
        if automatic:
            total = variances.sum() if shortcut else Z[core].var(axis=0, ddof=1).sum()
            k = automatic_dimension(variances, total, min(most, limit), self.explained)
        else:
            k = check_n_components(most, limit, "set by the number and the rank of the regular rows")
        if shortcut:
            return mean, variances[:k], axes[:k]
        plane = reweighted_plane(Z, mean, axes[:k], h)
        centre, variances, axes = self._mcd_in_plane(Z, plane.origin, plane.axes, core, rng)
        # Outliers that slipped into the core draw the plane to themselves, and then show as far within it.
        within = np.sum(((Z - centre) @ axes.T) ** 2 / variances, axis=1) <= chi2_quantile(k, 0.975)
        if k < p and (regular := _plane_of(Z[plane.near & within], k)):
            second = reweighted_plane(Z, *regular, h)
            if second.misfit < plane.misfit / 2:
                return self._mcd_in_plane(Z, second.origin, second.axes, core, rng)
        return centre, variances, axes

    def _mcd_in_plane(
        self, Z: Array, origin: Array, plane: Array, core: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """The centre and eigenpairs of the scores' MCD, or of the core's scores if the MCD is singular."""
        scores = (Z - origin) @ plane.T
        fraction = checked_fraction(self.support_fraction, 0.75)
        mcd = MCD(fraction, starts=core, n_starts=250, cutoff="chi2", random_state=draw_seed(rng))
        mcd.fit_quietly(scores)
        if mcd.exact_fit_:
            centre, variances, rotation = principal_axes(scores[core])
            variances = variances * consistency_factor(len(plane), core.mean())
        else:
            ascending, vectors = np.linalg.eigh(mcd.covariance_)
            centre, variances, rotation = mcd.location_, ascending[::-1], vectors.T[::-1]
        return origin + centre @ plane, variances, rotation @ plane

    def _set_diagnostics(self, X: Array, steps: Array) -> None:
        """The published cut-offs, raised where ordinary ``steps`` of discrete columns would exceed them."""
        self.score_distances_, self.orthogonal_distances_ = within, distances = self._distances(X)
        axes = self.components_ * self.scale_
        step_within = float(np.max(steps * np.sqrt(1 / self.explained_variance_ @ axes**2)))
        self.score_cutoff_ = max(
            math.sqrt(chi2_quantile(self.n_components_, self.level)),
            reach_of_steps(within, step_within, self.level),
        )
        step_off = float(np.max(steps * np.sqrt(np.maximum(1 - np.sum(axes**2, axis=0), 0))))
        self.orthogonal_cutoff_ = reach_of_steps(distances, step_off, self.level)
        if np.median(distances) > 0:
            location, scale = location_and_scale(distances ** (2 / 3), constant=0.0)
            published = _orthogonal_cutoff(location, scale, self.level) * (1 + 1e-9)
            self.orthogonal_cutoff_ = max(published, self.orthogonal_cutoff_)
        near = distances <= self.orthogonal_cutoff_
        self.support_ = near & (self.score_distances_ <= self.score_cutoff_)
        left_over = X.shape[1] - self.n_components_
        residual = np.mean(distances[near] ** 2) * consistency_factor(max(1, left_over), self.level)
        self.explained_variance_ratio_ = self.explained_variance_ / (
            self.explained_variance_.sum() + residual
        )

    def _distances(self, X: Array) -> Array:
        axes, spreads = self.components_ * self.scale_, np.sqrt(self.explained_variance_)

        def both(block: Array) -> Array:
            centred = (block - self.mean_) / self.scale_
            within = np.linalg.norm(centred @ axes.T / spreads, axis=1)
            return np.c_[within, distances_from_plane(centred, axes, spreads[0])]

        return np.ascontiguousarray(map_rows(both, X).T)

    def score_distances(self, X: Any) -> Array:
        """Compute each sample's Mahalanobis distance from the centre, within the principal subspace.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The score distances, which are not squared.
        """
        return self._distances(check_new_rows(self, X))[0]

    def orthogonal_distances(self, X: Any) -> Array:
        """Compute each sample's distance from the principal subspace.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The orthogonal distances, which are not squared.
        """
        return self._distances(check_new_rows(self, X))[1]

    def row_types(self, X: Any) -> Array:
        """Classify each sample by the cutoffs that its two distances exceed.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            For each sample, one of `ROW_TYPES`. In order, they stand for exceeding neither cutoff, the score
            cutoff, the orthogonal cutoff, and both.
        """
        within, off = self._distances(check_new_rows(self, X))
        return np.array(ROW_TYPES)[(within > self.score_cutoff_) + 2 * (off > self.orthogonal_cutoff_)]

    def predict(self, X: Any) -> Array:
        """Flag the samples that exceed either cutoff.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The label -1 for an outlier and 1 for an inlier.
        """
        return np.where(self.row_types(X) == ROW_TYPES[0], 1, -1)
