"""Default settings, shared by the library and the command line."""

SUBSET_SIZE = 20
SUBSETS = 20_000
SMOOTHING = 0.1
VOCABULARY_SIZE = 10_000
SEEDS = 3
SAMPLE_SIZE = 2000
EPOCHS = 50
