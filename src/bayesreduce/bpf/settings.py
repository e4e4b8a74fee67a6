"""The tuned numbers of the search. ``benchmarks/settings.py`` measures what changing one does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Folds
    n_folds: int = 4
    few_rows: int = 300  # below this, one round of folds chooses poorly, and a second is cheap
    pair_rows: tuple[int, int] = (3000, 8000)  # the least and most rows in a sum over pairs, and held out
    rows_per_class: int = 100  # within those limits
    rare_rows: int = 1200  # outside the largest class, that are held out if the table has them

    # Better than noise: see `Search.beats`
    standard_errors: tuple[float, float] = (0.25, 1.2)  # on up to ``many_rows`` rows, and on far more
    many_rows: int = 1000

    # Fewer axes that cost nothing: see `Search.suffices`
    negligible_loss: float = 0.005  # as a share of the loss, or of the gain over chance if that is less
    telling_share: float = 0.05  # of the gain over chance: a smaller standard error can tell

    # Columns
    screened_share: float = 0.15  # of the weight, that insignificant columns must hold to try without them
    screening_errors: float = 0.5  # the least standard errors by which dropping them must win
    pattern_rows: int = 150  # fewer show no pattern in a column or a pair
    pattern_columns: int = 5000  # the most that are tested; and at most five for each row
    elimination_rows: int = 1000  # choose the columns for ``max_features``

    # Transformations
    straight_errors: float = 1.0  # the least standard errors by which untransformed columns must win
    curve_errors: float = 0.5  # the same, for learnt curves
    curved_columns: int = 24  # the most that get curves
    ramp_height: float = 0.8  # in standard deviations of the ramp's column
    curve_ridge: float = 3.0  # multiplies the wide map's ridge, since curves have many more weights

    # Refinement
    block_rows: int = 800  # a row sees the others of its block; with many classes, ``rows_per_class`` each
    hopeless_ratio: float = 1.3  # few axes with this many times the best loss get no other starts
    dimensions: tuple[int, ...] = (1, 2, 3, 4, 6, 9, 12, 16)  # K - 1 is tried too
    least_width: int = 8  # of the first map, however few axes are asked for
    most_axes: int = 128
    ridge: float = 4.0  # on the weights of the standardised features
    tuning_errors: float = 1.0  # the least standard errors by which a step must win to take another
    zooms: tuple[float, ...] = (1, 2.5, 6)  # of the first map's scale; the ridge falls with their square
    ridge_step: float = 4.0
    ridge_range: tuple[float, float] = (1e-3, 64.0)
    steps: int = 10  # of the optimiser; few, which also limits overfitting
    low_steps: int = 20  # the same, in up to three dimensions
    narrowing_effort: float = 0.6  # the share of those steps after axes are dropped
    n_finalists: int = 3

    # Hidden structure
    hidden_share: float = 0.25  # of the loss of guessing, that must be left to explain
    hidden_rows: int = 200  # fewer hide nothing that can be found
    hidden_rows_per_column: int = 10
    hidden_errors: tuple[float, float] = (1.0, 2.0)  # the least to win by; the more where rows are few
    starts: tuple[int, ...] = (8, 10, 4)  # in one, two and three dimensions; half as many below ``many_rows``

    # Long tables
    solved_share: float = 0.002  # of the loss of guessing, below which more rows have nothing to add
    growth: int = 4  # of the rows, from one attempt to the next
    widening: float = 2.5  # of the principal axes, likewise
    most_cells: int = 40_000_000  # of those rows' scores


SETTINGS = Settings()
