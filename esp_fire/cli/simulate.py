"""The `esp-fire simulate` command."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import fire_sim
from esp_fire.cli.console import (
    JsonFlag,
    OpenFlag,
    ThreadsOption,
    command_context,
    create_progress_bar,
    open_image,
    print_notes,
    print_result,
    print_status,
)
from esp_fire.runs.run_directory import resolve_scenario
from fire_sim import render
from fire_sim.core.validation import InputError
from fire_sim.scenarios.overrides import override_map_size, override_weather

DEFAULT_RUN_COUNT = 100


def simulate(
    *,
    scenario: str = "open",
    size: int | None = None,
    wind_speed: float | None = None,
    wind_from: float | None = None,
    humidity: float | None = None,
    minutes: float | None = None,
    seed: int = 0,
    arrival: Path | None = None,
    runs: int | None = None,
    probability: Path | None = None,
    random_ignitions: bool = False,
    out: Path | None = None,
    threads: ThreadsOption = None,
    open_: OpenFlag = False,
    json: JsonFlag = False,
) -> None:
    """Simulate one fire without crews, or many fires for a burn probability map.

    Args:
        scenario: A scenario name or file.
        size: The side length of a generated map, in cells.
        wind_speed: A constant wind speed, in km/h.
        wind_from: The direction that the wind blows from, in degrees clockwise from north.
        humidity: Relative humidity, in percent. It also overrides any FFMC value.
        minutes: The time limit, in minutes. By default the end of the weather table. Without a
            table, or with `inf`, the fire burns until it goes out.
        seed: The seed of the spread noise, and of a generated map and its weather.
        arrival: A `.npy` or `.tif` file to write: the minute at which each cell ignited, NaN if
            unburnt.
        runs: The number of fires to simulate for `--probability`. By default 100.
        probability: A `.npy` or `.tif` file to write: the fraction of runs in which each cell
            burnt.
        random_ignitions: Ignite a random fuel cell in each run, instead of the scenario's ignition.
        out: An image to write: `.gif`, `.png`, `.svg` or `.pdf`. With `--probability`, the default
            is that path with the suffix `.png`.
    """
    from fire_sim.gis.export import map_files
    from fire_sim.scenario_io.loading import load_single_scenario
    from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
    from fire_sim.scenarios.warnings import get_episode_warnings
    from fire_sim.simulation import resolve_time_limit

    if not probability and (runs is not None or random_ignitions):
        raise InputError("--runs and --random-ignitions require --probability FILE")
    if probability and arrival:
        raise InputError("expected either --arrival (one fire) or --probability (many), not both")
    inputs = list_scenario_inputs(scenario)
    if arrival:
        map_files.check_map_path(arrival, map_files.ARRIVAL_TITLE, inputs)
    if probability:
        map_files.check_map_path(probability, map_files.PROBABILITY_TITLE, inputs)
        out = out or probability.with_suffix(".png")
    if out:
        render.check_picture_path(out, inputs, still=bool(probability))
    weather = {
        "wind_speed_kmh": wind_speed,
        "wind_from_deg": wind_from,
        "humidity_percent": humidity,
    }
    weather_overrides = {name: value for name, value in weather.items() if value is not None}
    base_scenario = load_single_scenario(resolve_scenario(scenario))
    resolved_scenario = override_weather(
        override_map_size(base_scenario, size), weather_overrides, seed
    )
    time_limit = resolve_time_limit(resolved_scenario, seed, minutes)
    ends_with_weather = minutes is None and time_limit is not None
    weather_end_note = (
        f"the simulation stopped at the end of the weather table, after {time_limit or 0:,.0f} "
        "minutes; pass --minutes to change that"
    )
    if probability and out:
        runs = DEFAULT_RUN_COUNT if runs is None else runs
        start_time = time.perf_counter()
        with command_context(), _track_progress(runs) as progress:
            burn_map = fire_sim.burn_probability(
                resolved_scenario,
                runs,
                seed,
                minutes,
                random_ignitions=random_ignitions,
                threads=threads,
                progress=progress,
            )
        seconds = time.perf_counter() - start_time
        map_files.save_map(
            burn_map.probability, burn_map.landscape, probability, map_files.PROBABILITY_TITLE
        )
        duration = "" if time_limit is None else f" of {time_limit:,.0f} minutes"
        heading = f"{resolved_scenario.name}: burn probability over {runs:,} fires{duration}"
        render.save_figure(render.plot_burn_probability(burn_map, heading), out)
        if time_limit is None:
            print_notes(_get_saturation_warnings(burn_map))
        elif ends_with_weather:
            print_notes([weather_end_note])
        else:
            print_notes(get_episode_warnings(resolved_scenario, time_limit))
        _print_burn_probability(burn_map, seconds, probability, out, json)
    else:
        with command_context():
            fire = fire_sim.simulate(resolved_scenario, seed, minutes)
        if arrival:
            map_files.save_map(
                fire.arrival_min,
                fire.initial_conditions.landscape,
                arrival,
                map_files.ARRIVAL_TITLE,
            )
        if out:
            render.save_picture({resolved_scenario.name: fire}, out)
        last_arrival_min = float(np.nanmax(fire.arrival_min))
        is_out = time_limit is None or np.nanmax(fire.burnt_out_min) < time_limit
        died_out = bool(is_out and not fire.escaped and (time_limit is None or ends_with_weather))
        if ends_with_weather and not is_out:
            print_notes([weather_end_note])
        else:
            print_notes(get_episode_warnings(resolved_scenario, last_arrival_min, died_out))
        _print_simulation(fire, last_arrival_min, json)
    if out and open_:
        open_image(out)


@contextmanager
def _track_progress(run_count: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that shows a bar on a terminal, and otherwise logs every 10% of the runs."""
    with create_progress_bar() as bar:
        task_id = bar.add_task("starting", total=run_count)

        def update_progress(completed: int) -> None:
            text = f"{completed:,}/{run_count:,} runs"
            bar.update(task_id, completed=completed, description=text)
            if bar.disable and 10 * completed % run_count < 10:
                print_status(text)

        yield update_progress


def _get_saturation_warnings(burn_map: fire_sim.BurnProbability) -> list[str]:
    """Return a warning if most of the fires, which had no time limit, reached the map edge."""
    note = (
        "these fires burnt all reachable fuel, so the map mostly shows which fuel is connected; "
        "pass --minutes to limit their duration"
    )
    return [note] if burn_map.escaped.mean() > 0.5 else []


def _print_simulation(fire: fire_sim.Simulation, last_arrival_min: float, as_json: bool) -> None:
    hectares = _convert_to_hectares(fire.burnt_cells, fire.initial_conditions.landscape)
    print_result(
        {
            "burnt_cells": fire.burnt_cells,
            "burnt_ha": hectares,
            "minutes": last_arrival_min,
            "escaped": fire.escaped,
            "seconds": fire.seconds,
        },
        as_json,
        f"{fire.burnt_cells:,} cells ({hectares:,.1f} ha) ignited "
        f"in {last_arrival_min:,.0f} minutes.",
        f"The fire {'reached' if fire.escaped else 'did not reach'} the edge of the map.",
        f"Spreading it took {1000 * fire.seconds:,.1f} ms.",
    )


def _print_burn_probability(
    burn_map: fire_sim.BurnProbability,
    seconds: float,
    map_path: Path,
    image_path: Path,
    as_json: bool,
) -> None:
    run_count = len(burn_map.escaped)
    mean_burnt_cells, escaped_fraction = burn_map.burnt_cells.mean(), burn_map.escaped.mean()
    hectares = _convert_to_hectares(mean_burnt_cells, burn_map.landscape)
    print_result(
        {
            "runs": run_count,
            "burnt_cells": mean_burnt_cells,
            "burnt_ha": hectares,
            "escaped": escaped_fraction,
            "seconds": seconds,
            "probability": str(map_path),
            "out": str(image_path),
        },
        as_json,
        f"{run_count:,} fires burnt {mean_burnt_cells:,.0f} cells ({hectares:,.1f} ha) "
        "each on average.",
        f"{escaped_fraction:.1%} of them reached the edge of the map. They took {seconds:,.1f} s.",
        f"  {map_path}",
        f"  {image_path}",
    )


def _convert_to_hectares(cell_count: float, landscape: fire_sim.Landscape) -> float:
    return cell_count * landscape.cell_size_m**2 / 1e4
