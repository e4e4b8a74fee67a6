"""The statistical constants of the stacked classifier and of novelty detection.

Limits on time and memory stand beside the code that they bound.
"""

# Stacking

# The base learners in the order of their scores, with the weights toward which the fitted ones are shrunk.
# Kernel ridge has bounded scores, which need a larger weight.
PRIOR_WEIGHTS = {
    "shrunk linear": 0.17,
    "quadratic": 0.27,
    "mixture": 0.33,
    "narrow": 0.11,
    "wide": 0.22,
    "kernel ridge": 1.1,
}
# The strength of that shrinkage, in nats, so that a small sample gets an average of the learners.
STACKING_RIDGE = 6.0
# The folds that are made where a search brings none.
N_FOLDS = 5
# More held-out rows than this hardly change the stacking weights, or a quantile of distances.
HELD_OUT_ROWS = 2000
# Of those rows, this many lie outside the largest class, or the rare classes would be weighed on a handful.
MINORITY_ROWS = 400
# The scales of the margins that are tried: a cautious one for wrong labels and heavy tails, and one that
# leaves log odds nearly as they are, for well separated classes.
TEMPERING_SCALES = (2.0, 64.0)
# A smaller change in the loss, in nats over all held-out rows, is noise. Small samples thus stay cautious.
NOISE_IN_LOSS = 1.0
# A map overfits less with more rows, but only by this power of them, since it also takes on more columns.
OVERFIT_DECAY = 0.25

# From this many rows, mixtures are fitted more closely, and learners that add nothing are pruned.
MANY_ROWS = 2500
# Pruning may cost the lesser of these, in nats a row and as a fraction of the loss. It can halve the time.
NEGLIGIBLE_LOSS, NEGLIGIBLE_FRACTION = 5e-4, 0.01

# Base learners

# In neighbour bandwidths. The narrow kernel follows fine boundaries, and the wide one averages out noise.
KERNEL_WIDTHS = {"narrow": 0.28, "wide": 1.1}
# Kernel ridge's penalty times the effective dimension, since more dimensions need less smoothing.
RIDGE_TIMES_AXES = 0.5
# Added to kernel ridge's fitted indicators before their logarithm, so that no class is ruled out.
FIT_OFFSET = 0.15
# How many mixtures are averaged, their steps of EM, and the weight of the prior covariance in rows an axis.
# The closer fit is worth its time only on many rows.
MIXTURES_FOR_FEW_ROWS, MIXTURES_FOR_MANY_ROWS = (2, 3, 0.8), (4, 8, 0.3)

# Novelty

# The quantiles of held-out rows' squared distances that are the limit for all classes, and for one that
# needs its own. They are widened by the factor, so that ordinary new rows are seldom flagged.
SHARED_QUANTILE, CLASS_QUANTILE, LIMIT_FACTOR = 0.995, 0.98, 1.2
