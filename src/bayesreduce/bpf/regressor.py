"""The BPFRegressor estimator."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import RegressorMixin

from bayesreduce.bpf.base import AxesModel, search_threads
from bayesreduce.bpf.plan import NUMBER_STAGES, search_options
from bayesreduce.bpf.process import ProcessRegressor
from bayesreduce.bpf.refit import refit
from bayesreduce.bpf.regression import Regression
from bayesreduce.bpf.response import checked_response
from bayesreduce.bpf.search import Search, best
from bayesreduce.bpf.table import SearchTable
from bayesreduce.bpf.training import LabelledInput, Training
from bayesreduce.classify.novelty import NeighbourDistance
from bayesreduce.core.seeds import draw_seed, generator
from bayesreduce.core.target import read_numbers
from bayesreduce.core.types import Array, Seed
from bayesreduce.core.validation import check_between, check_choice, check_count, check_same_index
from bayesreduce.prepare import ColumnEncoder


class BPFRegressor(RegressorMixin, AxesModel):
    """A few linear axes, and a kernel regression of a number on them, chosen by their error on held-out rows.

    It takes every table that `BPF` takes. The axes are those on which the response's mean or spread depends.

    Parameters
    ----------
    n_components : "auto" or int
        ``"auto"`` takes the fewest axes that cost no accuracy on held-out rows.
    warp : None, False, "auto" or True
        False keeps the axes linear in the raw columns. True maps every numeric column to its normal scores.
        None and ``"auto"`` let held-out rows decide whether skewed columns are transformed and curves learnt.
    max_features : int, optional
        Predictions depend on at most this many of the input columns, beside the required ones.
    required_features : sequence of str or int, optional
        The names or positions of columns that are always kept.
    n_jobs : int, optional
        Runs folds through joblib rather than on threads. The result is the same.
    verbose : int or callable
        Reports progress on standard error, or to ``verbose(stage, done, total)``.
    random_state : int, optional
        Draws the folds.

    Attributes
    ----------
    n_components_, mean_, components_, loadings_
        ``transform(X) == (prepare(X) - mean_) @ components_.T``. The loadings are per standard deviation of a
        feature.
    axis_importances_, feature_importances_ : ndarray
        The proportion of what the axes explain on held-out rows that is due to each axis, and to each column.
    method_ : str
        How the axes were found, and whether L2-PDM took part, in words for a methods section.
    encoder_ : ColumnEncoder
        What `prepare` does. Its ``notes_`` say so in words, and ``warped_`` here whether it transforms any.
    regressor_
        The fitted model, whose ``predict`` takes ``transform(X)``.
    wild_rows_ : ndarray
        The positions of the rows that were left out, since their response is far from all others and the
        columns do not explain it.
    search_results_, dimension_curve_ : dict of arrays
        As for `BPF`, with the root mean squared ``error`` and the search's ``loss``. They took part in a
        choice; for performance, use `cross_validated_error`.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 4, 5 and 8.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 6))
    >>> y = np.cos(X[:, 0] + X[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=400)
    >>> model = BPFRegressor(random_state=0).fit(X[:300], y[:300])
    >>> model.transform(X[300:]).shape, model.score(X[300:], y[300:]) > 0.95
    ((100, 1), True)
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        warp: bool | str | None = None,
        max_features: int | None = None,
        required_features: Any = None,
        n_jobs: int | None = None,
        verbose: Any = 0,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.warp = warp
        self.max_features = max_features
        self.required_features = required_features
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the axes, and fit the regression and its intervals on them.

        Parameters
        ----------
        X : table
            An array, a DataFrame, a sparse matrix or a Dask array, with a row for each sample.
        y : array of shape (n_samples,)
            The numbers to predict.
        sample_weight : array of shape (n_samples,), optional
            Frequencies.
        groups : array of shape (n_samples,), optional
            Rows of one group are held out together.

        Returns
        -------
        BPFRegressor
            The fitted model.
        """
        check_choice(self.warp, "warp", (None, "auto", True, False))
        is_auto = isinstance(self.n_components, str) and self.n_components == "auto"
        d = None if is_auto else check_count(self.n_components, "n_components", "'auto'")
        given, rng = (
            LabelledInput.check(X, y, sample_weight, groups, read_numbers),
            generator(self.random_state),
        )
        warp = "auto" if self.warp is None else self.warp
        may_curve, options = warp not in (False,), search_options(self, given)
        with search_threads(given):
            given, self.wild_rows_, bounds = checked_response(given)
            training = Training.encode(given, ColumnEncoder(warp, repair=may_curve), rng)
            table = SearchTable(training, None, True, draw_seed(rng), least_held_out=0.4)
            if table.folds[0] is table.whole:
                raise ValueError(
                    "No row can be held out: the rows are too few, identical or in too few groups."
                )
            search = Search(table, None, Regression(bounds), d, may_curve=may_curve, **options).run(
                NUMBER_STAGES
            )
            finalists = search.finalists(search.candidates)
            result = refit(search, chosen := best(finalists))
            self._adopt(search, result)
            self.regressor_: ProcessRegressor = result.predictor  # type: ignore[assignment]
            self.neighbour_distance_ = NeighbourDistance.fit(result.reduced, result.splits)
        self._record(search, finalists, [each.score for each in finalists], finalists.index(chosen), "loss")
        return self

    def _is_isolated(self, Z: Array) -> Array:
        return self.neighbour_distance_.exceeded(Z)

    def _predict(self, block: Any) -> Array:
        rows = self.encoder_.encode(block)
        predictions = self.regressor_.predict(self._reduce(rows.features))
        uncertain, draws = self.encoder_.draws(rows)
        if len(uncertain):
            predictions[uncertain] = sum(
                weight * self.regressor_.predict(self._reduce(X)) for weight, X in draws
            )
        predictions[rows.is_blank] = self.regressor_.base.mean
        return predictions

    def _interval(self, level: float, block: Any) -> Array:
        rows, model, tails = (
            self.encoder_.encode(block),
            self.regressor_,
            np.array([1 - level, 1 + level]) / 2,
        )
        means, spreads = model.distribution(self._reduce(rows.features))
        ends = means[:, None] + spreads[:, None] * model.error_quantiles(tails)
        uncertain, draws = self.encoder_.draws(rows._replace(is_blank=np.zeros(len(ends), bool)))
        if len(uncertain):  # the draws' scatter is added as a variance
            weights, drawn = zip(
                *((weight, model.predict(self._reduce(X))) for weight, X in draws), strict=True
            )
            mean = np.dot(weights, drawn)
            scatter = np.sqrt(np.dot(weights, np.square(drawn - mean)))[:, None] * ndtri(tails)
            ends[uncertain] = mean[:, None] + np.sign(scatter) * np.hypot(
                ends[uncertain] - means[uncertain, None], scatter
            )
        return np.clip(ends, *model.support)

    def predict(self, X: Any) -> Array:
        """The expected response, averaged over what a row's missing values could be.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            For a row with nothing to impute, ``regressor_.predict(transform(X))``.
        """
        return self._by_blocks(BPFRegressor._predict, X)

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Intervals for new responses, calibrated on held-out rows, and wider where the response varies more.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.
        level : float
            The proportion of new responses that the intervals are to hold.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper ends.
        """
        return self._by_blocks(BPFRegressor._interval, X, check_between(level, "level", 0, 1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination.

        Parameters
        ----------
        X : table
            New rows, in any form that `fit` takes.
        y : array of shape (n_samples,)
            Their responses.
        sample_weight : array of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        float
            One less the mean squared error over the variance of y.
        """
        check_same_index(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)
