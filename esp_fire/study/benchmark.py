"""The benchmark: a study that compares controllers with references, on scenarios or maps."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from esp_fire.control.registry import SCRIPTED_CONTROLLERS
from esp_fire.runs.controller_resolution import (
    SHIPPED_DIRECTORY,
    ControllerSource,
    find_controller_file,
    get_controller_label,
    list_shipped_controllers,
)
from esp_fire.study.execution.store import check_output_directory
from esp_fire.study.file_names import MAPS_DIRECTORY
from esp_fire.study.reporting.scoreboard import BASELINE, MAP_SUITE, SUITES, Scoreboard
from esp_fire.study.runner import run_study
from esp_fire.study.settings import Study
from fire_sim.core.validation import InputError
from fire_sim.gis.settings import FuelSystem
from fire_sim.scenarios.built_in import SCENARIOS

REFERENCE_CONTROLLERS = BASELINE, "constant", "random", "planner", "general"
SHIPPED_LABEL = "shipped"
DEFAULT_FIRE_COUNT = 1000
MAP_FIRE_COUNT = 500
FIRE_COUNT_OVERRIDES = {"large": 100}
"""A fire of `large` costs about 50 times as much as any other."""


def benchmark(
    *controllers: ControllerSource,
    scenarios: str | Iterable[str | Path] | None = None,
    fires: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int, int], None] = lambda finished, failed, total: None,
    maps: str | Path | None = None,
    fuel_system: FuelSystem | None = None,
    table: str | Path | None = None,
    stream: Literal["test", "validation"] = "test",
) -> Scoreboard:
    """Score controllers against `flank` and the other references, on scenarios or real maps.

    Every controller is tested on the same fires, with the scenario's crew count. If a controller
    is incompatible with a scenario, its score says so and the benchmark continues.

    Args:
        controllers: Any controllers that `evaluate` accepts. In a name, `{scenario}` is replaced
            by the scenario's name. If there are none, only the references are scored.
        scenarios: Scenario names, scenario files, `basic` or `hard`. The default is all ten,
            or none with `maps`.
        fires: The number of test fires per scenario. The default is 1,000, but 100 for `large`
            and 500 for a map.
        seed: The seed of the test fires.
        out: A directory in which to store the study and its report. Its results are reused.
        jobs: The number of worker processes. The default is one for each core.
        progress: A callback that receives the finished, failed and total counts of
            (controller, scenario) pairs.
        maps: A directory whose case directories and `.lcp` files, at any depth, are imported with
            default options and scored.
        fuel_system: The fuel system of the maps that have no lookup table.
        table: A table of fuel codes for those maps. The default is a map's own `fuel_codes.csv`.
        stream: `validation` to score on validation fires, for tuning.

    Returns:
        The score of each controller on each scenario.
    """
    if maps is None and (fuel_system or table):
        raise InputError(
            f"fuel_system and table require maps, got fuel_system={fuel_system} and table={table}"
        )
    if scenarios is None:
        scenarios = tuple(SUITES) if maps is None else ()
    requested = [scenarios] if isinstance(scenarios, str | Path) else scenarios
    names = list({name: None for item in map(str, requested) for name in SUITES.get(item, [item])})
    if not names and maps is None:
        raise InputError(f"scenarios must name at least one scenario, got {scenarios!r}")
    user_sources = _label_controllers(controllers)
    user_methods = {label: {"controller": source} for label, source in user_sources.items()}
    fire_counts = {
        name: FIRE_COUNT_OVERRIDES[name] for name in names if name in FIRE_COUNT_OVERRIDES
    }
    study = Study.parse(
        {
            "title": "Benchmark",
            "methods": user_methods | _list_references(names),
            "baseline": BASELINE,
            "grid": {"scenario": names} if names else {},
            "fires": (DEFAULT_FIRE_COUNT if names else MAP_FIRE_COUNT) if fires is None else fires,
            "fires_on": fire_counts if fires is None else {},
            "test_seed": seed,
            "stream": stream,
        }
    )
    if maps is None:
        return Scoreboard(run_study(study, out, jobs, progress=progress), tuple(user_sources))

    from esp_fire.study.maps import import_maps  # It imports the GIS libraries, which is slow.

    with TemporaryDirectory() as temporary_directory:
        check_output_directory(directory := Path(out or temporary_directory))
        imported = import_maps(
            Path(maps),
            directory.resolve() / MAPS_DIRECTORY,
            fuel_system,
            Path(table) if table else None,
            reserved_names=[*SCENARIOS, *SUITES, MAP_SUITE, *names],
        )
        map_fire_counts = dict.fromkeys(imported.files, MAP_FIRE_COUNT)
        study = study.replace(
            scenarios={name: str(file) for name, file in imported.files.items()},
            grid={"scenario": [*names, *imported.files]},
            fires_on=study.fires_on | (map_fire_counts if names and fires is None else {}),
        )
        findings = run_study(study, out, jobs, progress=progress)
    reported = tuple(findings.warnings)
    findings.warnings.extend(item for item in imported.warnings if not item.endswith(reported))
    return Scoreboard(findings, tuple(user_sources), imported.errors)


def _list_references(scenario_names: list[str]) -> dict[str, dict[str, Any]]:
    """Return the method of each reference that this installation has, by label."""
    # A shipped controller is named by its path, since a run directory may have the same name.
    shipped_names = list_shipped_controllers()
    references: dict[str, dict[str, Any]] = {
        name: {"controller": SHIPPED_DIRECTORY / f"{name}.npz" if name in shipped_names else name}
        for name in REFERENCE_CONTROLLERS
        if name in (*SCRIPTED_CONTROLLERS, *shipped_names)
    }
    if shipped_scenarios := [name for name in scenario_names if name in shipped_names]:
        file = SHIPPED_DIRECTORY / "{scenario}.npz"
        references[SHIPPED_LABEL] = {"controller": file, "only": {"scenario": shipped_scenarios}}
    return references


def _label_controllers(controllers: Iterable[ControllerSource]) -> dict[str, ControllerSource]:
    """Return `controllers` by unique label, without those that are references."""
    sources: dict[str, ControllerSource] = {}
    for source in controllers:
        label = get_controller_label(source)
        if isinstance(source, str | os.PathLike):
            label = os.fspath(source)
            file = None if "{scenario}" in label else find_controller_file(source)
            if file and file.parent != SHIPPED_DIRECTORY:
                # A study would resolve a run directory named `flank` to the script.
                source = Path(source).absolute()
            elif label in REFERENCE_CONTROLLERS:
                continue
        base_label, number = label, 1
        while label in (*sources, *REFERENCE_CONTROLLERS, SHIPPED_LABEL):
            number += 1
            label = f"{base_label} ({number})"
        sources[label] = source
    return sources
