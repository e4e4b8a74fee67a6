"""The search's statistical constants. ``benchmarks/settings.py`` measures what changing one does.

Limits that only bound time or memory stand beside the code that they bound.
"""

# Folds
N_FOLDS = 4
FEW_ROWS = (
    300  # below this, held-out rows often choose by luck, so fewer maps compete and leads must be clearer
)
MANY_ROWS = 1000  # enough to rank columns, to share out importance, and to represent the rarer classes
PAIR_ROWS = (3000, 8000)  # the least and most rows that are held out, and that a fold's model learns from
ROWS_PER_CLASS = 100  # raises such limits where the classes are many

# Comparisons, in standard errors of the paired difference in loss
LEAD_ERRORS = (0.25, 1.2)  # on up to MANY_ROWS rows, and on far more, where many trifling leads are real
CLEAR_LEAD = 1.0  # is asked where luck is likelier: of raw columns, a further step or a hidden structure
NEGLIGIBLE = (
    0.005  # a lead below this fraction of the loss, or of the gain over the null model, counts for nothing
)
PRECISE = 0.05  # a standard error below this fraction of that gain shows that the rows are enough to decide
SPARED_MISSES = 2  # a lead that so few rows could give is luck, and buys no less simple map
HOPEFUL_RATIO = 1.3  # a kind of map within this factor of the best loss is worth more effort

# Columns
RANGE_IN_SCALES = 10.0  # no standardised column has a wider range, so that a rare level is not a huge value
RANGE_OF_LEVELS = 4.0  # the same for the features of a category, whose rare levels would outweigh any number
SCREENED_WEIGHT = 0.15  # the fraction of the weight that insignificant columns must hold to try without them
PATTERN_ROWS = 150  # fewer rows show no pattern beyond means and spreads
CURVED_COLUMNS = 24  # the most that get curves in a refined map; a sum of curves may have twice as many
RAMP_HEIGHT = 0.8  # in standard deviations of the ramp's column
CURVE_RIDGE = 3.0  # multiplies the wide map's ridge, since curves have many more weights
RELEVANCE_POWER = 0.75  # tempers an additive model's prior variances, which overfit and miss interactions
AMPLE_ROWS = 100  # for each feature; so many need no strong ridge, which would ignore a few far rows

# Refinement
DIMENSIONS = (1, 2, 3, 4, 6, 9, 12, 16)  # K - 1 is tried too
FEW_AXES = 3  # up to this many have local optima, so they get more starts
LEAST_WIDTH = 8  # of the wide map, however few axes are asked for
MOST_AXES = 128
START_SCALE = 2.0  # the standard deviation of a starting axis, in bandwidths
FILLER_SCALE = 0.5  # multiplies the axes that fill a linear model's up to the number wanted
ZOOMS = (1, 2.5, 6)  # multiply the wide map's start, since a fine pattern is invisible to a wide kernel
RIDGE = 4.0  # on the weights of the standardised features
RIDGE_RANGE = (1e-3, 64.0)
STEP = 4  # the factor from one ridge, or one number of rows, to the next
STEPS = (20, 10)  # of the optimiser, with few axes and with more; stopping early also limits overfitting
NARROWING_EFFORT = 0.6  # the fraction of those steps after axes are dropped; more would overfit
BLOCK_ROWS = 800  # a row's posterior rests on the others of its block; larger blocks are slower and no better
BLOCK_CLASSES = 32  # the most in one block
POSTERIOR_FLOOR = 0.1  # bounds what one mislabelled row can cost
N_FINALISTS = 3

# Hidden structure
UNEXPLAINED = 0.25  # the fraction of the null model's loss that must be left
ROWS_PER_COLUMN = 10  # fewer cannot reveal a rotated shape
N_STARTS = 8  # in each of one, two and three dimensions; half as many below MANY_ROWS
PEAK_SCALE = 0.6  # the classifier starts from a kernel wider than the measure's

# Long tables
SOLVED = 0.002  # below this fraction of the null model's loss, more rows have nothing to add
WIDENING = 2.5  # the factor from one number of principal axes to the next

# Numbers: the Gaussian process
PROCESS_ROWS = 200  # of a block of its likelihood
PROCESS_BLOCKS = 8  # that weigh the columns and the final axes; fewer weigh a fold's axes
PROCESS_STEPS = 16
PROCESS_TOL = 3e-4
PROCESS_RIDGE = 8.0  # on the logarithm of a map's squared size over its output's variance
PROCESS_PULL = 0.5  # for each weight of a map, on the squared sine of its angle to the start
FIRST_GUESSES = (
    (0.5, 0.003),
    (0.5, 0.1),
    (2, 0.03),
    (1, 1.0),
)  # the axes' total spread in length scales, and the noise
OWN_NOISES = (0.003, 0.02, 0.15)  # are guessed at a map's own scale
DAMPING = 3.0  # rows' worth of the total variance: weaker directions move slowly, and so overfit less
ROWS_PER_SCALE = 2  # with fewer rows for each column, their own tests weigh the columns
FOLD_ROWS = 1000  # that a fold's process learns from
CENTRES = 30  # times the squared number of axes, these stand for a fold's rows
SECANT = 0.3  # the outer fraction of the training range whose slope continues beyond it

# Numbers: choices, spread and intervals
NUMBERS_LEAD = (
    0.3,
    0.8,
)  # for another form of the columns, and for more axes; squared errors are noisier than Brier's
MANY_AXES_LEAD = 2.0  # for more axes than a refined map has, or than the table has features
NOISY = 0.1  # the fraction of the variance that must be left for axes of the spread to be sought
N_SLICES, SLICE_WIDTH = 16, 0.1  # of the response's conditional density; the width is in ranks
SPREAD_OFFSET = 0.03  # of the mean residual size, added before the logarithm
CHOSEN_ROWS = (
    3.0  # the search has fitted its held-out rows by about as many, so intervals widen by that fraction
)
STACKING_ROWS = 3.0  # the weight of the prior belief in the process alone
