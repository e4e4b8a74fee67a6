"""Regularised covariances, and the coordinates in which the within-class one is the identity."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from bayesreduce.core.moments import ClassMoments
from bayesreduce.core.types import Array
from bayesreduce.core.validation import NotApplicable
from bayesreduce.reduction.gaussian.spectrum import Spectrum

FLAT = 1e-9  # a class's variance in some direction, as a fraction of the within-class variance there
MOST_POOLING = 0.99  # a trace of each class's own shape remains, to order the axes that means cannot
_SHRINKAGE_GRID = np.r_[0, 1 / (1 + np.geomspace(1e7, 1e-2, 145)), 1]
_SHRINKAGE_FRACTIONS = np.array([1, 0.5, 0.25, 0.1, 0.03, 0.01, 0])
_CLEARLY_LOWER = 0.97
_RIVALS = 5


@dataclass(frozen=True, eq=False)
class Sphering:
    """Coordinates in which the within-class covariance, shrunk toward its diagonal, is the identity."""

    spectrum: Spectrum
    shrinkage: float

    @property
    def spreads(self) -> Array:
        spectrum = self.spectrum
        shrunk = (1 - self.shrinkage) * spectrum.variances + self.shrinkage
        return np.sqrt(
            np.where(spectrum.variances > 0, shrunk, np.maximum(shrunk, spectrum.floored_variances))
        )

    @property
    def offsets(self) -> Array:
        """The class centres about the overall mean."""
        return self.spectrum.offsets / self.spreads

    def components(self, W: Array) -> Array:
        """The rows of weights on the original features that give the same scores as the columns of ``W``."""
        return self.spectrum.lift(W / self.spreads[:, None])

    def moments(self) -> ClassMoments:
        """Each class's moments, its covariance moved by ``shrinkage`` toward the within-class one as well."""
        departures = self._departures((1 - self.shrinkage) / self.spreads)
        return ClassMoments(self.spectrum.counts, self.offsets, departures + np.eye(self.spectrum.rank))

    def denoised_moments(self, chosen: Array | bool = True) -> tuple[ClassMoments, Array]:
        """Each class's moments, and how far its covariance was shrunk toward the within-class one.

        For the ``chosen`` classes that is the fraction of the difference which a normal sample would show by
        chance (a James-Stein rule). It is independent of ``shrinkage``, which is near 1 wherever the columns
        are uncorrelated, however much the classes differ in spread.
        """
        spectrum = self.spectrum
        factors = 1 / np.maximum(self.spreads, np.sqrt(spectrum.variances))  # keeps the results positive
        departures, within = self._departures(factors), spectrum.variances * factors**2
        freedom = np.maximum(spectrum.counts - 1, 1e-9)
        noise = (within.sum() ** 2 + within @ within) * (1 / freedom - 0.5 / max(spectrum.freedom, 1))
        squares = np.einsum("kij,kij->k", departures, departures)
        pooling = chosen * np.clip(noise / np.maximum(squares, 1e-30), 0, MOST_POOLING)
        departures *= 1 - pooling[:, None, None]
        return ClassMoments(spectrum.counts, self.offsets, departures + np.eye(spectrum.rank)), pooling

    def _departures(self, factors: Array) -> Array:
        """How each class's covariance differs from the within-class one, with the axes times ``factors``."""
        spectrum = self.spectrum
        assert spectrum.covariances is not None
        departures = spectrum.covariances - np.diag(spectrum.variances)
        departures *= np.outer(factors, factors)
        departures[spectrum.counts <= 1] = 0
        return departures


def likelihood_shrinkage(spectrum: Spectrum) -> float:
    """The weight for the diagonal that maximises the normal likelihood of rows left out one at a time.

    Every row is given the mean leverage, as in generalised cross-validation, so the eigenvalues suffice.
    Ledoit and Wolf's rule minimises a squared error, which is blind to the small eigenvalues that a
    discriminant divides by, and so flattens them in tables of strongly correlated columns.
    """
    variances, n = spectrum.variances[spectrum.variances > 0], spectrum.freedom
    if not len(variances):
        return 1.0
    n_null = spectrum.n_varying - len(variances)
    grid = _SHRINKAGE_GRID[1:] if n_null else _SHRINKAGE_GRID
    shrunk = np.outer(1 - grid, variances) + grid[:, None]
    distance = (variances / shrunk).sum(axis=1)
    log_volume = np.log(shrunk).sum(axis=1) + (n_null * np.log(grid) if n_null else 0)
    left_out = distance / np.maximum(1 - (1 - grid) * distance / n, 1e-12)
    return float(grid[np.argmin(log_volume + left_out)])


def expected_errors(spectrum: Spectrum, shrinkages: Array) -> Array:
    """For each shrinkage, the linear rule's errors on new normal rows, summed over neighbouring classes.

    A pair's separation on the training rows is lowered, and its spread raised, by what the noise in the
    centres and in the covariance contributes when rows and columns are both many.
    """
    variances, counts, priors = spectrum.variances, spectrum.counts, spectrum.priors
    centres = Sphering(spectrum, shrinkages[0]).offsets
    rivals = np.argsort(cdist(centres, centres), axis=1, kind="stable")[:, : _RIVALS + 1]
    own, rival = np.nonzero(rivals != np.arange(len(rivals))[:, None])
    rival = rivals[own, rival]
    differences = np.square(spectrum.offsets[own] - spectrum.offsets[rival])
    precisions = 1 / (np.outer(variances, 1 - shrinkages) + shrinkages)
    trace = variances @ precisions
    optimism = 1 / np.maximum(1 - (1 - shrinkages) * trace / spectrum.freedom, 1e-12)
    separations = differences @ precisions - np.outer(1 / counts[own] + 1 / counts[rival], optimism * trace)
    spreads = optimism * np.sqrt(differences * variances @ precisions**2)
    return (priors[own] + priors[rival]) @ ndtr(-separations / np.maximum(2 * spreads, 1e-100))


def automatic_shrinkage(spectrum: Spectrum) -> float:
    """`likelihood_shrinkage`, raised in small samples, unless less has a clearly lower `expected_errors`.

    The centres are noisy as well as the covariance, so a discriminant gains from more shrinkage than the
    likelihood asks for. The exception is where the classes differ along a narrow axis, which the likelihood
    hardly notices and shrinkage blurs. Principal component scores always have such an axis.
    """
    least = likelihood_shrinkage(spectrum)
    raised = least + (1 - least) * spectrum.n_varying / (spectrum.n_varying + spectrum.freedom) / 2
    if not spectrum.variances.any():
        return raised
    choices = np.r_[raised * _SHRINKAGE_FRACTIONS, least]
    if np.count_nonzero(spectrum.variances) < spectrum.rank or spectrum.freedom <= spectrum.n_varying:
        choices = choices[choices >= least]
    errors = expected_errors(spectrum, choices)
    return float(choices[errors.argmin()] if errors.min() < _CLEARLY_LOWER * errors[0] else raised)


def flat_classes(moments: ClassMoments) -> Array:
    """Which of these sphered classes have no spread in some direction in which others have."""
    return np.linalg.eigvalsh(moments.covariances)[:, 0] < FLAT


def prescribed_moments(sphering: Sphering, classes: Array) -> tuple[ClassMoments, Array]:
    """`Sphering.moments` and each class's shrinkage. A class that is still singular is refused."""
    moments = sphering.moments()
    if (flat := flat_classes(moments)).any():
        raise NotApplicable(
            f"The covariance of class {', '.join(map(str, classes[flat][:10]))} is singular: it has too few "
            "rows, or is flat in some direction. Use shrinkage='auto', or fewer columns."
        )
    return moments, np.full(len(classes), sphering.shrinkage)
