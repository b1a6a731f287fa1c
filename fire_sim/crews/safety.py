"""The crews' estimates of fire danger, and the cells that they avoid as a result."""

from fire_sim.core import grid
from fire_sim.crews.state import CrewContext
from fire_sim.fire import behaviour, spread, timing_wheel
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable
from fire_sim.jit.intrinsics import find_lowest_bit

NEIGHBOUR_IGNITION_FACTOR = 1.4
"""Crews assume that a neighbouring cell ignites at this multiple of their heat limit."""


@inline
def get_time_margin(episode: CrewContext, cell: int, tick: int) -> int:
    """Return the ticks from `tick` until the forecast fire reaches `cell`.

    The result is NEVER if the forecast is disabled or does not reach `cell`.
    """
    arrival_tick = episode.forecast[cell]
    if (
        arrival_tick
        and episode.status.observes_forecast
        and episode.fire.cell_flags[cell] & grid.FUEL
    ):
        return int(arrival_tick) - int(tick)
    return NEVER


@inline
def get_heat_fraction(episode: CrewContext, cell: int, tick: int) -> float:
    """Return the heat of `cell` at `tick`, as a fraction of its nominal ignition threshold.

    The heat follows from how long the neighbours have burnt, which crews can observe. The noise
    on the threshold stays hidden.
    """
    fire = episode.fire
    if not spread.is_heated(fire, cell):
        return 0.0
    return timing_wheel.compute_heat(
        spread.get_heat_slot(fire, cell), tick
    ) / spread.get_nominal_threshold(fire, cell)


@inline
def is_too_hot(episode: CrewContext, cell: int, tick: int) -> bool:
    """Return whether `cell` is burning, or its heat will exceed `safe_heat` before `tick`."""
    return _exceeds_heat(episode, cell, tick, episode.rules.safe_heat)


@inline
def is_unsafe(episode: CrewContext, cell: int, tick: int) -> bool:
    """Return whether a crew must not occupy `cell` until `tick`.

    This check is for a crew's next step. Unlike `is_too_hot`, it includes the heat from
    neighbours that are about to ignite.
    """
    return _may_exceed_heat(episode, cell, tick, episode.rules.safe_heat)


@inline
def must_leave(episode: CrewContext, cell: int, tick: int) -> bool:
    """Return whether a crew must abandon its step in `cell` rather than stay until `tick`.

    This is `is_unsafe` with the higher limit `abandon_heat`, since leaving discards the work done.
    """
    return _may_exceed_heat(episode, cell, tick, episode.rules.abandon_heat)


@inline
def _exceeds_heat(episode: CrewContext, cell: int, tick: int, max_heat: float) -> bool:
    return spread.is_burning(episode.fire, cell) or bool(
        get_heat_fraction(episode, cell, tick - 1) > max_heat
    )


@jitable
def _may_exceed_heat(episode: CrewContext, cell: int, tick: int, max_heat: float) -> bool:
    fire = episode.fire
    if _exceeds_heat(episode, cell, tick, max_heat):
        return True
    if not fire.cell_flags[cell] & grid.FUEL:
        return False
    expected_heat, direction_mask = 0.0, spread.get_heat_direction_mask(fire, cell, grid.DIRTY)
    while direction_mask:
        direction = find_lowest_bit(direction_mask)
        direction_mask &= direction_mask - 1
        source = grid.get_neighbour(cell, direction, fire.terrain.stride)
        if not spread.is_heated(fire, source):
            continue
        slot = spread.get_heat_slot(fire, source)
        ignition_fraction = min(NEIGHBOUR_IGNITION_FACTOR * max_heat, 1.0)
        ignition_heat = ignition_fraction * spread.get_nominal_threshold(fire, source)
        excess_heat = timing_wheel.compute_heat(slot, tick - 1) - ignition_heat
        if slot.rate and excess_heat > 0:
            burn_ticks = min(excess_heat / slot.rate, tick - 1 - episode.status.now)
            # The true physics of a cell that is not yet burning would reveal the forecast's error.
            physics, period = episode.forecast_fire.physics, fire.counters.period
            expected = behaviour.compute_behaviour(physics, fire.terrain, period, source)
            heat_rate = behaviour.compute_heat_rate(physics, expected, grid.OPPOSITE[direction])
            expected_heat += burn_ticks * heat_rate
    heat = get_heat_fraction(
        episode, cell, tick - 1
    ) + expected_heat / spread.get_nominal_threshold(fire, cell)
    return bool(heat > min(1.25 * max_heat, max(max_heat, 1.0)))
