"""Play the PettingZoo environment with two fixed orders."""

from fire_sim.envs import TeamEnv

# Each is a turn, a margin and a stand-off.
ANCHOR_AT_HEAD, FOLLOW_FLANK = [0.0, 0.1, 0.0], [0.3, 0.1, 0.0]

env = TeamEnv("pair", stream="test")
contained = 0
for fire_index in range(20):
    observations, infos = env.reset(options={"fire": fire_index})
    actions = dict.fromkeys(env.agents, ANCHOR_AT_HEAD)
    while env.agents:
        active_agent = next(agent for agent in env.agents if infos[agent]["asked"])
        observations, rewards, terminated, truncated, infos = env.step(actions)
        actions[active_agent] = FOLLOW_FLANK
    contained += infos["crew_0"]["contained"]
print(f"{contained} of 20 fires contained")
