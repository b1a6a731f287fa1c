"""The curriculum, which selects the scenario and the pace of each training fire."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from esp_fire.training.settings import CurriculumSettings, Stage
from fire_sim.crews.rules import RULES
from fire_sim.jit import Array
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario

WINDOW_FIRES = 48
"""The number of recent fires of a component whose mean is compared with the thresholds."""
EARLY_WINDOW_FIRES = 12
"""The number of recent fires that suffice for promotion, at half the permitted failure rate."""
_MIN_ADAPTIVE_FACTOR = 0.25


class FireChoice(NamedTuple):
    """The curriculum's choice for one training fire."""

    scenario: Scenario
    pace_scale: float
    component_index: int
    """The index of `scenario` in the mixture of the current stage."""


class Curriculum:
    """A stage for each component, which advances at high containment and reverts at low.

    If any stage has its own mixture, all components change stage together. The curriculum is
    disabled under the thesis rules, which fix the pace.
    """

    def __init__(
        self,
        settings: CurriculumSettings,
        mixture: Mixture,
        stage_mixtures: Mapping[int, Mixture] | None = None,
    ) -> None:
        is_enabled = settings.enabled and not RULES[mixture.rules].has_fixed_fire
        self.settings, self._mixture = settings, mixture
        self.stages = settings.list_stages() if is_enabled else [Stage()]
        self._stage_mixtures = dict(stage_mixtures or {}) if is_enabled else {}
        row_count = max(len(item.components) for item in (mixture, *self._stage_mixtures.values()))
        self._stage_indices = np.zeros(row_count, np.int64)
        self._recent = np.full((row_count, WINDOW_FIRES), np.nan)
        """The fraction contained on each component's latest fires at its stage, newest last."""
        self._sampled_mixture = self._reweight_mixture()

    @property
    def stage(self) -> int:
        """The lowest stage index of any component."""
        return int(self._stage_indices.min())

    @property
    def pace_scale(self) -> float:
        """The pace scale of the lowest stage."""
        return self.stages[self.stage].pace

    def get_pace_scales(self) -> dict[str, float]:
        """Return the pace scale of each component of the run's mixture, by name."""
        return {
            name: self.stages[index].pace
            for name, index in zip(self._mixture.names, self._stage_indices, strict=False)
        }

    def choose_fire(self, fire_index: int) -> FireChoice:
        """Return the scenario and pace scale of training fire number `fire_index`."""
        index = self._sampled_mixture.get_component_index(fire_index)
        pace_scale = self.stages[self._stage_indices[index]].pace
        return FireChoice(self._sampled_mixture.components[index], pace_scale, index)

    def is_final_stage_overdue(self, budget_fraction: float) -> bool:
        """Return whether `budget_fraction` requires the last stage and it has not been reached."""
        return budget_fraction >= self.settings.last_stage_by and self.stage < len(self.stages) - 1

    def enter_final_stage(self) -> None:
        """Move every component to the last stage."""
        self._set_stages(np.full_like(self._stage_indices, len(self.stages) - 1))

    def update_stages(self, results: Iterable[tuple[int, float]], budget_fraction: float) -> bool:
        """Record `results`, and return whether any component then changed its stage.

        A result is the component index and the fraction of episodes contained, for one fire.
        """
        for component_index, contained in results:
            recent = self._recent[component_index]
            recent[:-1], recent[-1] = recent[1:], contained
        recent = self._pool_recent_results() if self._stage_mixtures else self._recent
        # A window that is not yet full has a mean of NaN, for which every comparison is false.
        mean, early_mean = recent.mean(axis=1), recent[:, -EARLY_WINDOW_FIRES:].mean(axis=1)
        promote_at = self.settings.promote_at
        is_promoted = (mean >= promote_at) | (early_mean >= (1 + promote_at) / 2)
        may_demote = budget_fraction < self.settings.last_stage_by
        steps = np.where(is_promoted, 1, -1 * (may_demote & (mean < self.settings.demote_at)))
        return self._set_stages(np.clip(self._stage_indices + steps, 0, len(self.stages) - 1))

    def get_state(self) -> dict[str, Array]:
        """Return the arrays that a checkpoint stores."""
        return {"stages": self._stage_indices.copy(), "recent_contained": self._recent.copy()}

    def restore_state(self, state: Mapping[str, Array], stage: int) -> None:
        """Load the result of `get_state`. A checkpoint of format 1 or 2 has only `stage`."""
        stages = np.array(state.get("stages", [stage]), np.int64)
        recent = np.array(state.get("recent_contained", self._recent), float)
        if (stages.shape, recent.shape) != (self._stage_indices.shape, self._recent.shape):
            raise ValueError(
                f"expected a curriculum of shape {self._recent.shape}, "
                f"got stages of shape {stages.shape} and results of shape {recent.shape}"
            )
        if not all(0 <= index < len(self.stages) for index in (stage, *stages)):
            raise ValueError(
                f"expected a stage from 0 to {len(self.stages) - 1}, got {stage} and {stages}"
            )
        self._stage_indices, self._recent = stages, recent
        self._sampled_mixture = self._reweight_mixture()

    def _get_stage_mixture(self) -> Mixture:
        return self._stage_mixtures.get(self.stage, self._mixture)

    def _pool_recent_results(self) -> Array:
        """Return one row of results: the weighted mean over the components of the stage."""
        fractions = np.array(self._get_stage_mixture().fractions)
        pooled: Array = (fractions[:, None] * self._recent[: len(fractions)]).sum(axis=0)
        return pooled[None]

    def _set_stages(self, stage_indices: Array) -> bool:
        """Set each component's stage, and return whether any has changed."""
        has_changed = stage_indices != self._stage_indices
        self._recent[has_changed] = np.nan
        self._stage_indices = stage_indices
        self._sampled_mixture = self._reweight_mixture()
        return bool(has_changed.any())

    def _reweight_mixture(self) -> Mixture:
        """Return the current stage's mixture, weighted by learnability if `adaptive` is set.

        Learnability is the variance of success, p (1 - p), here scaled to a maximum of 1.
        """
        mixture = self._get_stage_mixture()
        if not self.settings.adaptive:
            return mixture
        recent = self._recent[: len(mixture.components)]
        # The rule of succession gives 0.5 for a component without results.
        contained = (np.nansum(recent, axis=1) + 1) / (np.isfinite(recent).sum(axis=1) + 2)
        factors = np.maximum(4 * contained * (1 - contained), _MIN_ADAPTIVE_FACTOR)
        return Mixture(mixture.components, (factors * mixture.weights).tolist(), mixture.name)
