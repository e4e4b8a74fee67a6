import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score

from bayesreduce import BPF, LDA, LinearBayes, Tuner, cross_validated_error
from bayesreduce.classify import CLASSIFIERS
from bayesreduce.core.label_kinds import looks_continuous
from bayesreduce.core.validation import encode_labels

MEASUREMENTS = {
    "ages": lambda rng: rng.normal(50, 12, 400).round(),
    "few ages": lambda rng: rng.integers(20, 80, 50),
    "prices": lambda rng: rng.lognormal(8, 1, 500).astype(int),
    "rounded prices": lambda rng: rng.lognormal(8, 0.5, 3000).round(-2),
    "counts": lambda rng: rng.negative_binomial(1, 0.02, 400),
    "poisson": lambda rng: rng.poisson(np.exp(2 + 0.6 * rng.normal(size=400))),
    "poisson in many rows": lambda rng: rng.poisson(np.exp(2 + 0.6 * rng.uniform(-2, 2, 5000))),
    "poisson with extra zeros": lambda rng: (
        rng.poisson(np.exp(rng.normal(2, 0.6, 800))) * rng.integers(2, size=800)
    ),
    "fractions": lambda rng: rng.normal(size=1000).round(1),
}
CLASSES = {
    "faces": lambda rng: np.arange(400) // 10,
    "letters": lambda rng: rng.integers(26, size=300),
    "fifty from 1": lambda rng: 1 + rng.integers(50, size=500),
    "five hundred": lambda rng: rng.integers(500, size=2500),
    "unequal": lambda rng: np.repeat(np.arange(30), np.ceil(rng.lognormal(2, 1.3, 30)).astype(int)),
    "twenty counts": lambda rng: rng.poisson(np.exp(rng.normal(2, 0.6, 400))).clip(0, 19),
    "pairs": lambda rng: np.arange(400) // 2,
    "long tail": lambda rng: np.repeat(np.arange(100), np.ceil(60 / np.arange(1, 101)).astype(int)),
    "subject numbers": lambda rng: np.repeat(rng.choice(10**5, 80, replace=False), rng.integers(2, 7, 80)),
    "pairs less a fold": lambda rng: np.repeat(1000 + 7 * np.arange(100), rng.permutation([1, 2] * 50)),
    "grades": lambda rng: rng.choice([0.5, 1.0, 1.5], 50),
    "text": lambda rng: rng.integers(0, 300, 400).astype(str),
}


@pytest.mark.parametrize("name", MEASUREMENTS | CLASSES)
def test_measurements_are_told_from_classes(name):
    for seed in range(20):
        y = (MEASUREMENTS | CLASSES)[name](np.random.default_rng(seed))
        assert looks_continuous(y) == (name in MEASUREMENTS)


@pytest.mark.parametrize("kind", [BPF, LDA, Tuner, *CLASSIFIERS.values()])
@pytest.mark.parametrize("dtype", [float, int])
def test_a_continuous_target_of_whole_numbers_is_refused(kind, dtype):
    X, y = load_diabetes(return_X_y=True)
    with pytest.raises(ValueError, match="continuous"):
        kind().fit(X, y.astype(dtype))


def test_many_classes_of_a_few_rows_are_learnt():
    rng, y = np.random.default_rng(0), np.arange(180) // 3
    X = 5 * rng.normal(size=(60, 10))[y] + rng.normal(size=(180, 10))
    assert cross_val_score(LinearBayes(), X, 1000 + 13 * y, cv=3).mean() > 0.95


@pytest.mark.parametrize(
    "model", [BPF(), BPF("lda", classifier="linear"), LDA(), *(kind() for kind in CLASSIFIERS.values())]
)
def test_the_mark_of_unlabelled_rows_draws_one_warning(model):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3
    X = rng.normal(size=(120, 3)) + y[:, None]
    with pytest.warns(UserWarning, match="Most rows have the label -1") as caught:
        model.fit(X, np.where(np.arange(120) < 80, -1, y))
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [[-1, -1, -1, 1], [-1, 0, 1, 2]])
def test_minus_one_is_otherwise_a_class(labels):
    X = np.random.default_rng(0).normal(size=(80, 2))
    assert LinearBayes().fit(X, labels * 20).classes_[0] == -1


def zipf(rng, n_classes, n_rows):
    shares = 1 / np.arange(1, n_classes + 1)
    return rng.choice(n_classes, n_rows, p=shares / shares.sum())


@pytest.mark.parametrize(("size", "chance", "n_rows"), [(1, 1 / 6, 400), (1, 0.2, 5000), (1.5, 0.2, 500)])
def test_a_count_whose_mode_is_at_its_start_is_refused_or_doubted(size, chance, n_rows):
    refused = 0
    for seed in range(40):
        y = np.random.default_rng(seed).negative_binomial(size, chance, n_rows)
        refused += (is_refused := looks_continuous(y))
        if not is_refused:
            with pytest.warns(UserWarning, match="could be either classes or a count"):
                encode_labels(y)
    assert refused >= 20


@pytest.mark.parametrize("shape", [(30, 400), (50, 400), (100, 2000)])
def test_classes_that_are_numbered_roughly_by_size_are_not_refused(shape):
    assert not any(looks_continuous(zipf(np.random.default_rng(seed), *shape)) for seed in range(40))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(CLASSES.keys() - {"grades"}))
def test_plain_classes_draw_no_warning(name):
    encode_labels(CLASSES[name](np.random.default_rng(0)))


def test_cross_validation_doubts_a_count_once():
    y = zipf(rng := np.random.default_rng(0), 50, 400)
    with pytest.warns(UserWarning, match="either classes or a count") as caught:
        cross_validated_error(LinearBayes(), rng.normal(size=(400, 2)), y)
    assert len(caught) == 1
