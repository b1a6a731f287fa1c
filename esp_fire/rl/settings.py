"""The hyperparameters of Q-learning and SARSA."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from fire_sim.core.validation import Settings

Algorithm = Literal["q", "sarsa", "dueling-q", "dueling-sarsa"]
MAX_HIDDEN = 512


class LearnerSettings(Settings):
    """The settings of a Q-learning or SARSA learner. The defaults are those of the thesis."""

    algo: Algorithm = "dueling-sarsa"
    """The update rule, and whether the network has dueling streams."""
    hidden: int = Field(50, ge=1, le=MAX_HIDDEN)
    """The number of sigmoid units in each stream."""
    learning_rate: float = Field(0.005, gt=0, le=1)
    """Adam's step size."""
    gradient_clip: float = Field(1.0, gt=0, le=1e12)
    """The bound on each element of the gradient."""
    batch_size: int = Field(32, ge=1, le=4096)
    """The number of transitions replayed after each step."""
    gamma: float = Field(0.999, gt=0, le=1)
    """The discount over the time to cut one cell of grass, which is one move of the thesis."""
    reward_scale: float = Field(1.0, gt=0, le=1e6)
    """A factor on the rewards that the network learns from, not on those reported."""
    epsilon_start: float = Field(1.0, ge=0, le=1)
    """The probability of a random action in the first episode."""
    epsilon_end: float = Field(0.01, ge=0, le=1)
    """The value to which that probability decays."""
    epsilon_decay: float = Field(0.005, ge=0)
    """The exponential decay rate of that probability, per episode."""
    target_period: int = Field(20, ge=1, le=10**9)
    """The interval between updates of the target network."""
    target_unit: Literal["steps", "episodes"] = "steps"
    """The unit of `target_period`."""
    replay_size: int = Field(20_000, ge=100, le=10**9)
    """The capacity of the replay memory, in transitions."""
    pull_untaken: bool = True
    """Also regress the Q-values of actions not taken towards the target network's."""
    double: bool = False
    """Double Q: the online network selects the next action; the target network evaluates it."""
    n_step: int = Field(1, ge=1, le=1000)
    """The number of rewards summed before bootstrapping."""
    priority: float = Field(0.0, ge=0, le=1)
    """Prioritised replay: sample in proportion to the TD error to this power. 0 is uniform."""
    priority_correction: float = Field(0.5, ge=0, le=1)
    """The exponent of the importance weights that correct the bias of prioritised replay."""
    shaping: float = Field(0.0, ge=0, le=1e6)
    """The weight of potential-based reward shaping. 0 disables it."""

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if self.double and self.sarsa:
            raise ValueError(f"double requires algo q or dueling-q, got {self.algo}")
        if self.replay_size <= self.batch_size:
            raise ValueError(
                f"replay_size must be larger than batch_size={self.batch_size}, "
                f"got {self.replay_size}"
            )
        return self

    @property
    def sarsa(self) -> bool:
        return self.algo.endswith("sarsa")

    @property
    def dueling(self) -> bool:
        return self.algo.startswith("dueling")

    @property
    def target_steps(self) -> int:
        """The steps between updates of the target network, or 0 if `target_unit` is episodes."""
        return self.target_period if self.target_unit == "steps" else 0

    def compute_epsilon(self, episode: int) -> float:
        """Return the probability of a random action in episode number `episode`, counted from 0."""
        decay_factor = math.exp(-self.epsilon_decay * episode)
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * decay_factor
