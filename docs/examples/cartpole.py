"""Evolve a controller for Gymnasium's CartPole with ESP."""

import gymnasium

from esp_fire.evolution import make_optimiser
from esp_fire.network import Network, Shape

env = gymnasium.make("CartPole-v1")
shape = Shape(inputs=4, hidden=3, outputs=1)


def run_episode(team, seed):
    network = Network(shape, team[0])
    observation, _ = env.reset(seed=seed)
    total_reward, done = 0.0, False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(int(network(observation)[0] > 0))
        total_reward, done = total_reward + reward, terminated or truncated
    return total_reward


optimiser = make_optimiser("esp", [shape], seed=0)
while optimiser.record < 500 and optimiser.generation < 100:
    teams = optimiser.ask()
    fitness = [run_episode(team, seed=optimiser.generation) for team in teams]
    # Fitness is noisy, so the generation's best is also evaluated on ten fixed seeds.
    best_team = teams[fitness.index(max(fitness))]
    optimiser.tell(
        fitness, progress=min(run_episode(best_team, seed) for seed in range(1000, 1010))
    )

score = sum(run_episode(optimiser.best, seed) for seed in range(2000, 2020)) / 20
print(f"{score:.0f} of 500 on new episodes, after {optimiser.evaluations} trials")
