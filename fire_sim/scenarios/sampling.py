"""Sampling of an incident from a scenario: a fire at dispatch, with its crews and forecast."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np

from fire_sim.core.grid import BORDER
from fire_sim.core.validation import InputError, require_known
from fire_sim.crews.records import IncidentParameters
from fire_sim.crews.rules import MAX_GROWTH, RULES
from fire_sim.episode.incident import Incident
from fire_sim.episode.snapshots import add_initial_forecast, create_dispatch_snapshot
from fire_sim.episode.workspace import ThreadLocalWorkspace
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.scenarios.crew_start import (
    initialise_crews,
    sample_start_cell,
    sample_thesis_start_cell,
)
from fire_sim.scenarios.forecast_model import build_forecast_model
from fire_sim.scenarios.initial_conditions import (
    MAX_SAMPLING_ATTEMPTS,
    InitialConditions,
    add_wind_shift,
    burn_until_dispatch,
    sample_initial_conditions,
)
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import MAX_PACE_SCALE, MIN_PACE_SCALE, Scenario
from fire_sim.scenarios.survival import would_die_out
from fire_sim.scenarios.values import build_values_at_risk

Stream = Literal["training", "validation", "test"]

TRAINING_MAX_GROWTH = 40
"""The growth factor at which `terminate_early` ends an episode. Lost fires are the slowest."""

_STREAMS = get_args(Stream)
_thread_local = ThreadLocalWorkspace()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixtureIncident(Incident):
    """An incident that was sampled from a mixture."""

    component_name: str


def create_fire_rng(stream: Stream, index: int, seed: int) -> np.random.Generator:
    """Return the random generator of fire number `index` in `stream`, for `seed`."""
    if not (isinstance(index, Integral) and isinstance(seed, Integral)):
        raise InputError(f"the fire index and seed must be integers, got {index!r} and {seed!r}")
    if min(index, seed) < 0:
        raise InputError(f"the fire index and seed must not be negative, got {index} and {seed}")
    require_known("stream", str(stream), _STREAMS)
    return np.random.default_rng([_STREAMS.index(stream), index, seed])


def draw(
    scenario: Scenario | Mixture,
    index: int = 0,
    stream: Stream = "test",
    seed: int = 0,
    pace_scale: float = 1.0,
    terminate_early: bool = False,
) -> Incident:
    """Sample an incident from `scenario`: one fire at the time of dispatch.

    A fire that would die out without crews is resampled. If every attempt does, the last one is
    returned, and its episodes end as `died_out`.

    Args:
        scenario: The distribution to sample from. In a mixture, `index` selects the component.
        index: The fire's number in `stream`.
        stream: Which of the three independent sequences of fires to use.
        seed: The seed of the sequence.
        pace_scale: A factor on the fire's speed, for a curriculum. It changes nothing else.
        terminate_early: Whether episodes end as soon as containment is unlikely, for training.
    """
    if not (isinstance(pace_scale, Real) and MIN_PACE_SCALE <= pace_scale <= MAX_PACE_SCALE):
        raise InputError(
            f"pace_scale must be from {MIN_PACE_SCALE} to {MAX_PACE_SCALE}, got {pace_scale!r}"
        )
    if not isinstance(scenario, Scenario | Mixture):
        raise InputError(f"scenario must be a Scenario, got {scenario!r}; use load_scenario")
    rng = create_fire_rng(stream, index, seed)
    if isinstance(scenario, Mixture):
        component = scenario.get_component(index)
        incident = draw(component, index, stream, seed, pace_scale, terminate_early)
        # All components must give observations of one shape.
        incident.parameters.needs_extra_inputs = scenario.needs_extra_inputs
        values = {field.name: getattr(incident, field.name) for field in fields(incident)}
        return MixtureIncident(**values, component_name=component.name)
    candidate = None
    for _ in range(MAX_SAMPLING_ATTEMPTS):
        conditions = sample_initial_conditions(scenario, rng, stream == "test", float(pace_scale))
        fire = _thread_local.workspace.prepare_fire(conditions.terrain, conditions.physics)
        burn_until_dispatch(scenario, conditions, fire)
        if fire.counters["escaped_at"] != NEVER:
            continue
        dispatch_tick = int(fire.counters["now"])
        dispatch_cell_count = (
            int(fire.counters["ignited_count"])
            if scenario.dispatch_min
            else scenario.dispatch_cells
        )
        base_size = max(dispatch_cell_count, len(conditions.physics.extra_ignitions), 100)
        if scenario.wind_shift_deg:
            conditions = add_wind_shift(scenario, conditions, dispatch_tick, rng)
            fire = _thread_local.workspace.prepare_fire(conditions.terrain, conditions.physics)
        dies_out = would_die_out(fire, conditions.ignition_cell, MAX_GROWTH * base_size)
        candidate = conditions, dispatch_tick, base_size, dies_out
        if not dies_out:
            break
    if candidate is None:
        raise InputError(_format_early_escape_error(scenario, conditions))
    return _create_incident(scenario, *candidate, terminate_early, rng)


def _format_early_escape_error(scenario: Scenario, conditions: InitialConditions) -> str:
    """Return the error message for fires that reach the map's edge before dispatch."""
    cause = f"fires of {scenario.name} reach the map's edge before crews arrive"
    if conditions.terrain.cell_flags[conditions.ignition_cell] & BORDER:
        row, col = conditions.ignition
        return (
            f"{cause}, as the ignition at row {row}, col {col} is on the edge; move it, or select "
            "a test fire with --fire N in replay and export"
        )
    setting = "dispatch_min" if scenario.dispatch_min else "dispatch_cells"
    return f"{cause}; lower {setting} from {getattr(scenario, setting):g}, or move the ignition"


def _create_incident(
    scenario: Scenario,
    conditions: InitialConditions,
    dispatch_tick: int,
    base_size: int,
    dies_out: bool,
    terminate_early: bool,
    rng: np.random.Generator,
) -> Incident:
    """Simulate the fire until `dispatch_tick`, then add the crews, values and forecast."""
    rules, landscape = RULES[scenario.rules], conditions.landscape
    fire = _thread_local.workspace.prepare_fire(conditions.terrain, conditions.physics)
    spread.run_fire(fire, conditions.ignition_cell, dispatch_tick, NEVER, True)
    start_cell = (
        sample_thesis_start_cell(conditions, rng)
        if rules.has_fixed_fire
        else sample_start_cell(fire, rng)
    )
    crews = initialise_crews(scenario, conditions, dispatch_tick, rng)
    perimeter_drive_ticks = 2 * sum(landscape.shape) * crews["drive_ticks"].max(initial=0)
    excess_value, assets = build_values_at_risk(conditions, scenario.villages, rng)
    max_growth = TRAINING_MAX_GROWTH if terminate_early else MAX_GROWTH
    parameters = IncidentParameters(
        ignition_cell=conditions.ignition_cell,
        start_cell=start_cell,
        dispatch_tick=dispatch_tick,
        dispatch_cells=fire.counters.ignited_count,
        crew_count=scenario.crews,
        cut_ticks=conditions.clock.cut_ticks,
        max_cells=NEVER if rules.runs_until_burnout else max_growth * base_size,
        final_cells=NEVER if rules.runs_until_burnout else MAX_GROWTH * base_size,
        map_cell_count=landscape.fuel.size,
        idle_timeout_ticks=NEVER if rules.runs_until_burnout else perimeter_drive_ticks,
        valued_cell_count=int(np.count_nonzero(excess_value != 0)),
        dies_unaided=dies_out,
        terminate_early=terminate_early,
        has_multiple_fires=scenario.has_multiple_fires,
        needs_extra_inputs=scenario.needs_extra_inputs,
        has_forecast_error=scenario.forecast_error is not None,
    )
    expected_physics, reports = build_forecast_model(scenario, conditions, rng)
    incident = Incident(
        landscape=landscape,
        traversal_costs=conditions.traversal_costs,
        weather=conditions.weather,
        clock=conditions.clock,
        physics=conditions.physics,
        forecast_physics=expected_physics,
        rules=rules.copy(),
        parameters=parameters,
        start=create_dispatch_snapshot(fire, dispatch_tick, crews),
        weather_reports=reports,
        excess_value=excess_value,
        assets=assets,
        team=tuple(scenario.list_crews()),
        pace=conditions.pace,
    )
    return add_initial_forecast(_thread_local.workspace.load(incident))
