"""A reference implementation of the cellular automaton, which updates every cell at every tick."""

import cmath
import math
from collections import defaultdict

import numpy as np

from fire_sim.core import grid
from fire_sim.fire import behaviour, hazards

STEPS = list(zip(grid.ROW_STEP.tolist(), grid.COL_STEP.tolist(), strict=True))


def compute_ignition_ticks(scenario, conditions, cuts):
    """Return the ignition tick of each padded cell, or -1 if it never ignites.

    `cuts` maps a tick to the cell that is cut before it, and the width of that line.
    """
    terrain, physics = conditions.terrain, conditions.physics
    barrier = (terrain.cell_flags & grid.BARRIER != 0).reshape(-1, terrain.stride)
    threshold = np.zeros(barrier.shape, int)
    # By period: the burn duration of a cell that ignites then, and its heat rate by direction.
    burn_ticks = np.zeros((len(physics.periods), *barrier.shape), int)
    heat_rates = np.zeros((len(physics.periods), len(STEPS), *barrier.shape), int)
    for cell in np.flatnonzero(~barrier).tolist():
        row, col = divmod(cell, terrain.stride)
        nominal = physics.responses["threshold"][0, terrain.cell_properties["fuel"][cell]]
        threshold[row, col] = nominal * behaviour.hash_to_noise(physics, cell)
        for period in range(len(physics.periods)):
            fire_behaviour = behaviour.compute_behaviour(physics, terrain, period, cell)
            burn_ticks[period, row, col] = fire_behaviour.burn_ticks
            heat_rates[period, :, row, col] = [
                behaviour.compute_heat_rate(physics, fire_behaviour, direction)
                for direction in range(16)
            ]

    scheduled, widths_m = defaultdict(list), {}
    for cell, tick in [(conditions.ignition_cell, 0), *physics.extra_ignitions.tolist()]:
        scheduled[tick].append(cell)
    delay_ticks = 1 + int(2 / (conditions.clock.tick_min * conditions.clock.speedup))
    heat, ignited = np.zeros(barrier.shape, int), np.full(barrier.shape, -1)
    ignited.flat[scheduled.pop(0)] = 0
    ignited[barrier] = -1
    out_at, tick = np.where(ignited == 0, burn_ticks[0], 0), 0
    while ((burning := tick < out_at).any() or scheduled) and ((ignited < 0) & ~barrier).any():
        tick += 1
        if tick in cuts:
            cell, width_m = cuts[tick]
            if not (ignited >= 0 if scenario.breaches else burning).flat[cell]:
                barrier.flat[cell], widths_m[cell] = True, width_m
        if tick == 1 or tick in cuts:
            unblocked = np.array([~compute_blocked_mask(barrier, *step) for step in STEPS])
        period = np.searchsorted(physics.periods["end"], tick)
        heat += sum_incoming_heat(heat_rates[period] * unblocked * (tick < out_at))
        ignites = heat >= threshold
        ignites.flat[scheduled.pop(tick, [])] = True
        ignites &= (ignited < 0) & ~barrier
        ignited[ignites], out_at[ignites] = tick, tick + burn_ticks[period][ignites]
        for cell in np.flatnonzero(ignites).tolist():
            fire_behaviour = behaviour.compute_behaviour(physics, terrain, period, cell)
            if scenario.embers and (
                target := compute_ember_target(scenario, conditions, tick, cell, fire_behaviour)
            ):
                scheduled[tick + delay_ticks].append(target)
            if scenario.breaches and (
                targets := find_breach_targets(conditions, cell, fire_behaviour, widths_m)
            ):
                scheduled[tick + delay_ticks] += targets
    return ignited.ravel()


def compute_ember_target(scenario, conditions, tick, cell, fire_behaviour):
    """Return the cell where the ember of `cell` lands, or None."""
    emission, revolutions, size, phase = (
        behaviour.hash_to_uniform(conditions.physics, cell, purpose)
        for purpose in (
            hazards.EMISSION_STREAM,
            hazards.BEARING_STREAM,
            hazards.DISTANCE_STREAM,
            hazards.PHASE_STREAM,
        )
    )
    landscape, position = conditions.landscape, grid.get_position(cell, conditions.terrain.stride)
    fuel, kw_per_m = (
        list(landscape.fuels.values())[landscape.fuel[position]],
        fire_behaviour.intensity,
    )
    probability = scenario.embers.chance * fuel.embers * kw_per_m / 1000
    if kw_per_m < fuel.ember_threshold_kw_per_m or emission >= probability:
        return None
    wind = [
        row for row in conditions.weather if conditions.clock.get_weather_start_tick(row) < tick
    ][-1]
    normal = math.sqrt(-2 * math.log(1 - size)) * math.cos(math.tau * phase)
    off_wind = math.tau * revolutions - math.radians(wind.wind_from_deg + 180)
    median_m = scenario.embers.distance_m * wind.wind_speed_kmh / 20 * math.cbrt(kw_per_m / 10_000)
    metres = median_m * math.exp(5 * (math.cos(off_wind) - 1)) * math.exp(normal / 2)
    flight = cmath.rect(metres / landscape.cell_size_m, math.tau * revolutions)  # north, and east
    row, col = position[0] - round(flight.real), position[1] + round(flight.imag)
    on_map = 0 <= row < landscape.shape[0] and 0 <= col < landscape.shape[1]
    return grid.get_cell_index(row, col, conditions.terrain.stride) if on_map else None


def find_breach_targets(conditions, cell, fire_behaviour, widths_m):
    """Return the cells beyond those lines adjacent to `cell` that are at most 1.5 flame lengths
    wide.
    """
    physics, far_cells = conditions.physics, []
    for south, east in STEPS[:4]:
        step = south * conditions.terrain.stride + east
        front = sum(
            behaviour.compute_heat_rate(physics, fire_behaviour, direction)
            * max(south * rows + east * cols, 0)
            for direction, (rows, cols) in enumerate(STEPS)
        )
        kw_per_m = (
            fire_behaviour.intensity * min(front / fire_behaviour.head, 1)
            if fire_behaviour.head
            else 0
        )
        flame_length_m = 0.0775 * kw_per_m**0.46
        if (
            fire_behaviour.crown_flame_length_m
            and min(front, fire_behaviour.head) > fire_behaviour.crown_fire_rate
        ):
            flame_length_m = fire_behaviour.crown_flame_length_m
        flame_length_m *= behaviour.hash_to_noise(physics, cell, hazards.FLAME_LENGTH_STREAM)
        if widths_m.get(cell + step, math.inf) <= 1.5 * flame_length_m:
            far_cells.append(cell + 2 * step)
    return far_cells


def compute_blocked_mask(barrier, south, east):
    """Return a mask of the cells from which barriers block the step (`south`, `east`)."""

    def shift_barrier(rows, cols):
        return np.roll(barrier, (-int(rows), -int(cols)), (0, 1))

    if abs(south) == 2:
        return shift_barrier(south / 2, 0) | shift_barrier(south / 2, east)
    if abs(east) == 2:
        return shift_barrier(0, east / 2) | shift_barrier(south, east / 2)
    return shift_barrier(south, 0) & shift_barrier(0, east)


def sum_incoming_heat(emitted):
    """Return the heat that each cell receives, given the heat `emitted` in each direction."""
    rows, cols = emitted.shape[1:]
    received = np.zeros((rows + 4, cols + 4), int)
    for (south, east), heat in zip(STEPS, emitted, strict=True):
        received[2 + south : 2 + south + rows, 2 + east : 2 + east + cols] += heat
    return received[2:-2, 2:-2]
