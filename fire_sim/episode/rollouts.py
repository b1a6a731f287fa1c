"""Rollouts: copies of an episode in which all state that is hidden from crews is resampled."""

import dataclasses
import math

import numpy as np

from fire_sim.episode import snapshots
from fire_sim.episode.incident import EpisodeSnapshot
from fire_sim.episode.state import Episode
from fire_sim.fire import behaviour, ellipse, spread, timing_wheel
from fire_sim.jit import kernel


def sample_rollout(
    episode: Episode, start: EpisodeSnapshot, seed: int, rate_factor: float, turn_deg: float
) -> Episode:
    """Return an episode that begins at the snapshot `start` and shares the buffers of `episode`.

    Its fire uses the forecast's physics with the current weather held constant, spread rates
    multiplied by `rate_factor`, and the wind rotated clockwise by `turn_deg`. `seed` determines the
    ignition thresholds not yet reached, the embers and the breaches. Scheduled ignitions are
    discarded.
    """
    forecast_physics, true_physics = episode.forecast_fire.physics, episode.fire.physics
    periods = forecast_physics.periods.copy()
    period = periods[start.fire.counters.period]
    downwind = math.atan2(period.east, period.north) + math.radians(turn_deg)
    period.east, period.north = wind_vector = math.sin(downwind), math.cos(downwind)
    period.bearing = ellipse.compute_bearing_index(*wind_vector)
    physics = forecast_physics._replace(
        periods=periods,
        noise=true_physics.noise,
        hazards=true_physics.hazards,
        cells_per_tick=forecast_physics.cells_per_tick * rate_factor,
        seed=seed,
    )
    rollout = dataclasses.replace(episode, fire=episode.fire._replace(physics=physics), start=start)
    _resample_hidden_state(rollout)
    return dataclasses.replace(rollout, start=snapshots.save_state(rollout))


@kernel
def _resample_hidden_state(episode: Episode) -> None:
    """Restore `episode.start`, then recompute its thresholds and heat rates with new physics."""
    snapshots.restore_state(episode, episode.start)
    fire, noise = episode.fire, episode.fire.physics.noise
    spread.cancel_scheduled_ignitions(fire)
    fire.counters.burnt_out_at = 0
    for cell in fire.dirty_cells[: fire.counters.dirty_count]:
        if spread.is_heated(fire, cell):
            slot, nominal = (
                spread.get_heat_slot(fire, cell),
                spread.get_nominal_threshold(fire, cell),
            )
            heat = timing_wheel.compute_heat(slot, fire.counters.now)
            # The cell has not ignited, so its threshold must exceed its current heat.
            min_level = min(int(np.searchsorted(noise, heat / nominal)), len(noise) - 1)
            uniform = behaviour.hash_to_uniform(fire.physics, cell, 0)
            level = min_level + int(uniform * (len(noise) - min_level))
            slot.threshold = int(min(max(nominal * float(noise[level]), heat + 1.0), 2.0**31 - 1))
    for cell in fire.ignited_cells[: fire.counters.ignited_count]:
        fire.counters.burnt_out_at = max(
            fire.counters.burnt_out_at, spread.get_burnout_tick(fire, cell)
        )
    spread.recompute_heat_rates(fire)
