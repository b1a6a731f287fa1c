"""A learner of your own in a study: the cross-entropy method, on a small linear policy."""

import numpy as np

import esp_fire
from esp_fire.study import Study, run_study
from fire_sim import Order

FIRE_COUNT = 4  # for each candidate


def create_policy(weights):
    def select_action(view):
        inputs = [1, view.inputs["fire speed ahead"]]
        return Order(*weights[int(view.choosing_anchor)] @ inputs)

    return select_action


def learn(scenario, seed, budget, population=12):
    """Spend `budget` episodes. Each yield is a point of the learning curve."""
    rng = np.random.default_rng(seed)
    mean, std = np.zeros((2, 3, 2)), 0.3
    for generation in range(1, budget // (population * FIRE_COUNT) + 1):
        candidates = rng.normal(mean, std, (population, *mean.shape))
        options = {"fires": FIRE_COUNT, "stream": "training", "seed": int(rng.integers(2**32))}
        losses = [
            esp_fire.evaluate(create_policy(weights), scenario, **options).loss
            for weights in candidates
        ]
        elites = candidates[np.argsort(losses)[: population // 4]]
        mean, std = elites.mean(axis=0), elites.std(axis=0) + 0.02
        yield generation * population * FIRE_COUNT, create_policy(mean)


study = Study(
    title="Cross-entropy against the scripts",
    seeds=2,
    fires=100,
    baseline="flank",
    grid={"scenario": "pair"},
    methods={
        "cross-entropy": {"learner": f"{__file__}:learn", "episodes": 480, "validation_fires": 20},
        "flank": {},
        "random": {},
    },
)

if __name__ == "__main__":
    print(run_study(study, "studies/own-learner"))
