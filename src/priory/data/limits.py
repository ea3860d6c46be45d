"""Sizes past which priory refuses at once, instead of running out of memory later."""

MAX_CLASSES = 10_000
MAX_TAGS = 10_000
MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 50_000_000
MAX_FILLED_COLUMNS = 20_000  # of a sparse matrix, for likelihoods that must fill in its zeros
MAX_LEVELS = 2_000_000  # in one column
MAX_CHAIN_BYTES = 2**21  # in one text, for the n-gram likelihoods
MAX_TABLE_CELLS = 2**28  # counts that one factor keeps dense, over all classes: 2 GB
