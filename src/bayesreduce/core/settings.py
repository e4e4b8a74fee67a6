"""The statistical constants by which related rows are found, each with its reason."""

CHANCE_COPIES = 2
"""A row that chance alone would give this often is no duplicate, since new rows will repeat it too."""
MAX_COPIES = 30
"""More rows than this in one spot are a cluster of the data, not replicates of one sample."""
N_PROBES = 256
"""The rows whose neighbours stand for those of all, so that the search is linear in the number of rows."""
DOUBT = 0.03
"""The columns that only one of two rows has count as up to this much of one that differs. Otherwise rows with
hardly a column in common would seem close."""
MIN_DIMENSION = 2.5
"""On a curve or in a plane, distances do not tell replicates from neighbouring samples."""
MIN_ODDS = 2
"""Close rows must be this much commoner than under a smooth density, and than with the columns shuffled."""
MIN_EVIDENCE = 10
"""In bits. Each isolated set of rows gives one for each doubling of the radius at which it stays so."""
MIN_Z = 3
"""For the steps in distance and in the proportion of neighbours of the same class. Many ranks are tried."""
MIN_FULLNESS = 0.7
"""The dimension that the nearest rows fill, over that of the farther ones. Real clusters fill fewer."""
