"""Questions about food, whose tags are the dishes that they name."""

import numpy as np

FILLER = "how do i keep make best way to store cook fresh old with my the why is"
DISHES = ["apple", "bread", "cheese", "curry", "lemon", "pasta", "salmon", "walnut"]


def questions(n_rows, seed=0, dishes=DISHES, fewest=1):
    rng, filler = np.random.default_rng(seed), FILLER.split()
    sizes = [rng.integers(fewest, 3) for _ in range(n_rows)]
    tags = [sorted(rng.choice(dishes, size, False).tolist()) for size in sizes]
    return [" ".join(rng.permutation([*rng.choice(filler, 6), *row])) for row in tags], tags
