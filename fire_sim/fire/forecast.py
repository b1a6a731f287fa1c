"""Fire forecasts, simulated on a copy of the fire without its hidden state."""

from fire_sim.fire import spread, timing_wheel
from fire_sim.fire.snapshot import restore_front
from fire_sim.fire.spread import Fire
from fire_sim.fire.timing_wheel import FIRST_SLOT
from fire_sim.jit import jitable
from fire_sim.jit.records import copy_fields


@jitable
def run_forecast(forecast_fire: Fire, fire: Fire, end_tick: int, max_cells: int) -> None:
    """Copy `fire` into `forecast_fire`, and simulate the copy with its own physics.

    The copy omits scheduled ignitions and threshold noise, which crews cannot observe. It stops at
    `end_tick`, or when `max_cells` cells have ignited.
    """
    spread.clear_fire(forecast_fire)
    copy_fields(forecast_fire.counters, fire.counters)
    for index in range(fire.counters.ignited_count):
        forecast_fire.ignited_cells[index] = fire.ignited_cells[index]
    restore_front(forecast_fire, fire.front[FIRST_SLOT : fire.counters.slot_count])
    spread.cancel_scheduled_ignitions(forecast_fire)
    for index in range(fire.counters.dirty_count):
        forecast_fire.dirty_cells[index] = cell = fire.dirty_cells[index]
        forecast_fire.cell_flags[cell] = fire.cell_flags[cell]
        forecast_fire.cells[cell] = fire.cells[cell]
        if spread.is_heated(forecast_fire, cell):
            heat_slot = spread.get_heat_slot(forecast_fire, cell)
            min_threshold = timing_wheel.compute_heat(heat_slot, fire.counters.now) + 1
            heat_slot.threshold = max(
                spread.get_nominal_threshold(forecast_fire, cell), min_threshold
            )
    spread.recompute_heat_rates(forecast_fire)
    spread.advance_fire(forecast_fire, end_tick, max_cells, True)
