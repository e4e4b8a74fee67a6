"""Reducers that maximise an L2 distance between estimated class densities."""

from abc import abstractmethod
from typing import Any

from bayesreduce.core.sample import Sample
from bayesreduce.core.types import Seed
from bayesreduce.core.validation import check_bandwidth, check_choice, check_count
from bayesreduce.reduction.dependence.base import MAX_ROWS, DependenceReducer
from bayesreduce.reduction.dependence.criteria import WEIGHTINGS, L2Measure

MAX_EXACT_ROWS = 4000
MAX_SERIES_DIMENSION = 3


class L2Reducer(DependenceReducer):
    """What `L2PDM` and `PatrickFisher` share: everything but the weighting of the classes."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        density: str = "parzen",
        bandwidth: float | str = "auto",
        order: int | str = "auto",
        shrinkage: float | str = "auto",
        n_init: int | str = "auto",
        init: Any = None,
        max_iter: int = 100,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.density = density
        self.bandwidth = bandwidth
        self.order = order
        self.shrinkage = shrinkage
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    @abstractmethod
    def _weighting(self) -> str: ...

    @property
    def max_dimension(self) -> int | None:
        return MAX_SERIES_DIMENSION if self.density == "series" else None

    @property
    def rotation_invariant(self) -> bool:
        return self.density == "parzen"

    def measure(self, whitened: Sample) -> L2Measure:
        """Build the criterion that the optimiser maximises.

        Parameters
        ----------
        whitened : Sample
            The whitened training samples, with their classes and weights.

        Returns
        -------
        L2Measure
            The criterion, as a function of the projection.
        """
        check_choice(self.density, "density", ("parzen", "series"))
        check_bandwidth(self.bandwidth, ("auto",))
        bandwidth = None if isinstance(self.bandwidth, str) else float(self.bandwidth)
        is_auto = isinstance(self.order, str) and self.order == "auto"
        order = None if is_auto else check_count(self.order, "order", "'auto'")
        return L2Measure(whitened, self.density, self._weighting(), bandwidth, order)

    def row_limit(self, d: int) -> int:
        """Return the size of the subsample on which the criterion is computed.

        Parameters
        ----------
        d : int
            The number of axes.

        Returns
        -------
        int
            The approximate maximum number of samples.
        """
        return MAX_EXACT_ROWS if d > 2 and self.density == "parzen" else MAX_ROWS


class L2PDM(L2Reducer):
    """Axes that maximise the L2 probabilistic dependence measure between the projected rows and their class.

    With ``f_k`` the density of class k on the axes, ``f`` their mixture and ``D_k`` the integral of
    ``(f_k - f)^2``, it detects any difference between classes, not only in mean or covariance.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default is 2.
    density : {"parzen", "series"}, default="parzen"
        How the densities are estimated: by Gaussian kernels, or by a Fourier series with Fejér's weights,
        which is practical up to three dimensions.
    weighting : {"linear", "root", "qmi"}, default="linear"
        How the classes are combined, given their priors ``p_k``: ``sum p_k D_k``, ``sum p_k sqrt(D_k)`` or
        ``sum p_k^2 D_k``.
    bandwidth : "auto" or float, default="auto"
        For ``"parzen"``, the kernel's standard deviation on whitened data. ``"auto"`` is the normal
        reference; ``BPF(refine=False)`` chooses among 0.55 to 3.3 times that on held-out rows.
    order : "auto" or int, default="auto"
        For ``"series"``, the highest frequency along each axis, in periods over eight standard deviations.
        ``"auto"`` is the normal reference, which on two axes is 7 for 150 rows and 15 for 2,000.
        ``BPF(refine=False)`` chooses on held-out rows among 2, 4, 8 and 16, or that order if it is higher.
    shrinkage : "auto" or float in [0, 1], default="auto"
        The shrinkage of the covariance that whitens the data. ``"auto"`` is the Ledoit-Wolf value, and 0
        gives plain whitening.
    n_init : "auto" or int, default="auto"
        The number of starting points. ``"auto"`` means 12, or 1 when ``init`` is given.
    init : {"lda", "chernoff", "ida", "pca", "random"} or ndarray, default=None
        The first starting point. An array must have the shape of ``components_``.
    max_iter : int, default=100
        The maximum number of iterations from each starting point.
    tol : float, default=1e-6
        The optimisation stops when the relative gain in the criterion is below this value.
    n_jobs : int, default=None
        The number of starts that joblib runs in parallel. It does not change the result.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    Attributes
    ----------
    mean_, components_, loadings_
        ``transform(X) == (X - mean_) @ components_.T``; the loadings are per standard deviation of a feature.
    criterion_ : float
        The value of the measure on the fitted axes.
    start_ : str
        The name of the starting point that reached the highest value.
    stop_reason_ : "converged", "max_iter", "line_search" or "not_finite"
        Why the optimisation from that starting point stopped.

    References
    ----------
    .. [1] Drira and Ghorbel (2012), Traitement du Signal 29(1-2).
    .. [2] Drira, Neji and Ghorbel (2012), ICPRAM.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> reducer = L2PDM(n_components=2, bandwidth=0.5, shrinkage=0, random_state=0)
    >>> round(reducer.fit(*load_iris(return_X_y=True)).criterion_, 4)
    0.0956
    """

    refined_by_default = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        density: str = "parzen",
        weighting: str = "linear",
        bandwidth: float | str = "auto",
        order: int | str = "auto",
        shrinkage: float | str = "auto",
        n_init: int | str = "auto",
        init: Any = None,
        max_iter: int = 100,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        shared: dict[str, Any] = {
            "density": density,
            "bandwidth": bandwidth,
            "order": order,
            "shrinkage": shrinkage,
            "init": init,
        }
        limits: dict[str, Any] = {"n_init": n_init, "max_iter": max_iter, "tol": tol, "n_jobs": n_jobs}
        super().__init__(n_components, **shared, **limits, random_state=random_state)
        self.weighting = weighting

    def _weighting(self) -> str:
        check_choice(self.weighting, "weighting", WEIGHTINGS)
        return self.weighting


class PatrickFisher(L2Reducer):
    """Axes that maximise the Patrick-Fisher distance, the L2 norm of ``p_1 f_1 - p_2 f_2``.

    With more than two classes, the squared distances of all pairs are summed under the root. The fitted
    attributes are those of `L2PDM`.

    Parameters
    ----------
    n_components : int, default=None
        The number of axes. The default is 2.
    density : {"parzen", "series"}, default="parzen"
        How the densities are estimated: by Gaussian kernels, or by a Fourier series with Fejér's weights,
        which is practical up to three dimensions.
    bandwidth : "auto" or float, default="auto"
        For ``"parzen"``, the kernel's standard deviation on whitened data, as in `L2PDM`.
    order : "auto" or int, default="auto"
        For ``"series"``, the highest frequency along each axis, as in `L2PDM`.
    shrinkage : "auto" or float in [0, 1], default="auto"
        The shrinkage of the covariance that whitens the data. ``"auto"`` is the Ledoit-Wolf value, and 0
        gives plain whitening.
    n_init : "auto" or int, default="auto"
        The number of starting points. ``"auto"`` means 12, or 1 when ``init`` is given.
    init : {"lda", "chernoff", "ida", "pca", "random"} or ndarray, default=None
        The first starting point. An array must have the shape of ``components_``.
    max_iter : int, default=100
        The maximum number of iterations from each starting point.
    tol : float, default=1e-6
        The optimisation stops when the relative gain in the criterion is below this value.
    n_jobs : int, default=None
        The number of starts that joblib runs in parallel. It does not change the result.
    random_state : int, Generator or None, default=None
        The seed of the random draws. Pass an integer for a reproducible result.

    References
    ----------
    .. [1] Patrick and Fisher (1969), IEEE Transactions on Information Theory 15(5).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PatrickFisher(n_components=1, random_state=0).fit(X[50:], y[50:]).transform(X).shape
    (150, 1)
    """

    def _weighting(self) -> str:
        return "patrick_fisher"
