"""The statistical constants of the encoder and of the tests of columns, each with its reason."""

import numpy as np
from scipy.special import ndtr

# Tests

FAMILY_LEVEL = 0.02
"""The chance of a false alarm: that any of a table's contrasts is wrongly found to be associated with the
target, or that an ordinary row of a wide table is called unusual."""
FEWEST_ROWS = 4
"""Fewer rows make neither a code for missing values nor a piece of a curve, as chance gives such ties."""
FEWEST_VALUES = 7
"""A column with fewer distinct values is a flag or a small count, which has no tail and no code."""

# Cellwise outliers

LEVELS = np.r_[0, ndtr(np.arange(-13, 14) / 5), 1]
"""The quantiles that describe a column: both ends, and even normal scores, which resolve the tails."""
TAIL = 0.1
"""The proportion of rows that makes a tail. Distant values that hold as much are inliers, and the outermost
inliers that do show what an outlier would imply if it were a measurement."""
CODE_SHARE = 0.03
"""An outlying value that is this frequent is a code, or a state of its own, and makes no row novel."""
ERROR_ODDS = 2.0
"""The log likelihood ratio that shows outliers to be errors. Below it, they are kept."""
POPULATION = 0.05
"""Rarer outliers whose order is associated with the target are taken for slipped decimal points."""
EXPECTED_DEVIATIONS = 1.5
"""A new value may pass the training range by as many conditional standard deviations beyond what its row
predicts. That keeps the peaks of a high spectrum, and is short of a lone column's edge."""

# Transforms

SKEW_RANGE = (0.2, 0.4)
"""The L-skewness or L-kurtosis at which a column starts to be transformed, and at which it gets a
logarithm. A normal column has 0 and 0.12, and an exponential one 0.33 and 0.17."""
LEAST_LOG_SCALE = 0.25
"""The least shift of a logarithm, over the distance to the nearest quantile. Less sets tied zeros apart."""
STEEPEST = 8.0
"""A curve's greatest slope over its median one, so that one outlier cannot take a column's whole variance."""
N_RAMPS = 12
"""The pieces of a learnt curve, which place a threshold to within a twelfth of the rows."""
TAIL_SHARES = np.array([1 / 2, 1 / 4, 1 / 8]) / N_RAMPS
"""The further knots in each tail, for thresholds that few rows pass."""

# Categories

MAX_LEVELS = 50
"""The most indicators that a category gets, which bounds the number of features."""
LEAST_ROWS = 20
"""One of many levels needs as many rows for an indicator. A shrunk profile serves a rarer one better."""
MOST_STRATA = 16
"""The most classes that profiles and draws keep apart, since the cost of both grows with their number."""
MIN_EVIDENCE = 3.5
"""The standard errors by which a profile must agree with held-out rows. It is high, as many are tried."""

# Missing values

MIN_ROWS = 10
"""Fewer rows say nothing of how the columns vary together, so medians are imputed."""
FULL_RANK, LOW_RANK = 100, 32
"""More features than the first get a model with the second's factors, as a full one has a cubic cost."""
MANY_MISSING = 0.02
"""From this proportion of missing values on, a mixture is worth its time, or a wide table's second step."""
MAX_COMPONENTS, ROWS_PER_FEATURE = 8, 3
"""The most components of the mixture, and the rows that each needs for every feature of its covariance."""
MIXTURE_STEPS = 3
"""The steps of EM for the mixture. Its first clusters alone follow a curve too coarsely."""
N_PAIRS = 8
"""The antithetic pairs of draws. Half as many do on average, but not where a deciding column is missing."""
NARROWING = 4
"""A model that was fitted to imputed values allows for their errors already, and whole draws would count them
twice. So a feature's draws are narrowed by the proportion of training rows that have it, to this power."""

# The relevance of columns

FALSE_DISCOVERY_RATE = 0.05
"""The customary level of Benjamini and Hochberg's procedure."""
RELIABLE = 0.25
"""The excess of the test ratios' variance over chance from which they count in full as weights."""
OFFSET, POWER = 2.0, 0.75
"""A column's prior variance is ``(OFFSET + ratio) ** POWER``: mild, since columns also help each other."""
