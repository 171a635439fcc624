"""The generator that all spaces shared until 2019. Spaces that people wrote then still draw from it."""

import numpy as np

np_random = np.random.RandomState(0)
seed = np_random.seed
