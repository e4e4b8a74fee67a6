"""What a scikit-learn user would try, and synthetic problems whose structure is hidden in noise."""

import numpy as np
from scipy.stats import ortho_group
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayesreduce.core.types import Array


def svm_grid(n_features: int) -> Pipeline:
    """An RBF support vector machine tuned over 20 settings by 3-fold cross-validation."""
    grid = {"C": [0.1, 1, 10, 100], "gamma": [g / n_features for g in (0.1, 0.3, 1, 3, 10)]}
    return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=3))


def nca_2d() -> Pipeline:
    nca = NeighborhoodComponentsAnalysis(n_components=2, random_state=0)
    return make_pipeline(StandardScaler(), nca, KNeighborsClassifier())


def lda_svm(n_components: int) -> Pipeline:
    return make_pipeline(LinearDiscriminantAnalysis(n_components=n_components), *svm_grid(n_components))


def extra_trees() -> ExtraTreesClassifier:
    return ExtraTreesClassifier(300, n_jobs=-1, random_state=0)


def forest(n_trees: int = 300) -> RandomForestClassifier:
    return RandomForestClassifier(n_trees, n_jobs=-1, random_state=0)


def boosting() -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(early_stopping=False, random_state=0)


def _turned(radius: Array, angle: Array) -> Array:
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


def _buried(Z: Array, filler: Array, rng: np.random.Generator, rotate: bool = True) -> Array:
    X = np.c_[(Z - Z.mean(axis=0)) / Z.std(axis=0), filler]
    return X @ ortho_group.rvs(X.shape[1], random_state=rng) if rotate else rng.permutation(X, axis=1)


def hidden_problem(
    shape: str, n: int, width: int, seed: int, noise: str = "normal", rotate: bool = True
) -> tuple[Array, Array]:
    """Two classes that differ in one to three coordinates, padded with noise and rotated at random."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    if shape == "checkerboard":
        Z = rng.uniform(0, 4, (n, 2))
        y = Z.astype(int).sum(axis=1) % 2
    elif shape == "spiral":
        turn = 3 * np.pi * np.sqrt(rng.uniform(0.02, 1, n))
        Z = _turned(turn, turn + np.pi * y) + 0.4 * rng.normal(size=(n, 2))
    elif shape == "rings":
        Z = _turned(
            1 + y + 2 * rng.integers(2, size=n) + 0.2 * rng.normal(size=n), rng.uniform(0, 2 * np.pi, n)
        )
    else:  # parity of a cube's corners
        corners = rng.choice([-1, 1], (n, 3))
        Z, y = corners + 0.4 * rng.normal(size=(n, 3)), (corners.prod(axis=1) > 0).astype(int)
    size = n, width - Z.shape[1]
    filler = rng.normal(size=size) if noise == "normal" else rng.laplace(size=size) / np.sqrt(2)
    return _buried(Z, filler, rng, rotate), y


def waves(n: int, seed: int, width: int = 20) -> tuple[Array, Array]:
    """A fine pattern in four coordinates, with a Bayes error of 0; among noise and rotated if wider."""
    rng = np.random.default_rng(seed)
    Z = rng.uniform(-1, 1, (n, 4))
    y = np.sin(6 * Z).sum(axis=1) + 2 * np.sin(4 * Z[:, :2] * Z[:, 2:]).sum(axis=1) > 0
    return Z if width == 4 else _buried(Z, rng.normal(size=(n, width - 4)), rng), y


def rare_outcome(n: int, seed: int) -> tuple[Array, Array]:
    """1.8% of the rows are positive, through one of twelve columns and the product of two others."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 12))
    return X, rng.random(n) < 1 / (1 + np.exp(5 - X[:, 0] - X[:, 1] * X[:, 2]))
