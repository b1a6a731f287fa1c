"""A recurrent policy of your own on `fire_sim/Direct-v0`, trained by DEAP's CMA-ES."""

from collections import defaultdict

import gymnasium
import numpy as np
from deap import cma

import fire_sim  # noqa: F401, as it registers the environments

training_env = gymnasium.make("fire_sim/Direct-v0", scenario="solo")
test_env = gymnasium.make("fire_sim/Direct-v0", scenario="solo", stream="test")
INPUT_NAMES, HIDDEN_SIZE = (
    ["bias", "first subgoal", "forecast edge ahead", "end of line outward"],
    3,
)
INPUT_INDICES = [training_env.unwrapped.input_names.index(name) for name in INPUT_NAMES]
SHAPE = HIDDEN_SIZE, len(INPUT_NAMES) + HIDDEN_SIZE + 2  # each neuron's weights: in, recurrent, out


def compute_mean_reward(genes, env, fire_indices):
    """Return the mean episode reward. Each crew has a hidden state, which is reset per fire."""
    weights, total_reward = np.reshape(genes, SHAPE), 0.0
    for fire_index in fire_indices:
        observation, info = env.reset(options={"fire": fire_index})
        hidden_states, done = defaultdict(lambda: np.zeros(HIDDEN_SIZE)), False
        while not done:
            crew = info["crew"]
            hidden_states[crew] = np.tanh(
                weights[:, :-2] @ np.append(observation[INPUT_INDICES], hidden_states[crew])
            )
            observation, reward, done, _, info = env.step(hidden_states[crew] @ weights[:, -2:])
            total_reward += reward
    return total_reward / len(fire_indices)


class Genes(list):
    fitness = 0.0  # DEAP maximises this


np.random.seed(0)  # noqa: NPY002, as DEAP draws from numpy's global generator
initial_genes = np.zeros(np.prod(SHAPE))
strategy = cma.Strategy(initial_genes, sigma=0.3, lambda_=16)
for generation in range(20):
    population = strategy.generate(Genes)
    for genes in population:
        genes.fitness = compute_mean_reward(
            genes, training_env, range(3 * generation, 3 * generation + 3)
        )
    strategy.update(population)

before, after = (
    compute_mean_reward(genes, test_env, range(50)) for genes in (initial_genes, strategy.centroid)
)
print(f"mean reward on test fires: {before:.2f} before, {after:.2f} after")
