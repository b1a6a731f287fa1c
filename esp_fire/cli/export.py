"""The `esp-fire export` command."""

from pathlib import Path
from typing import Literal

import esp_fire
from esp_fire.cli.console import (
    AgentsOption,
    JsonFlag,
    TaskOption,
    ThreadsOption,
    command_context,
    format_outcome,
    format_scenario_title,
    print_notes,
    print_result,
    serialise_outcome,
)


def export(
    controller: str,
    /,
    *,
    scenario: str | None = None,
    agents: AgentsOption = None,
    task: TaskOption = None,
    fire: int | Literal["worst"] | None = None,
    seed: int = 0,
    out: Path = Path("export"),
    threads: ThreadsOption = None,
    json: JsonFlag = False,
) -> None:
    """Write one fire's firelines, subgoals and losses as GeoJSON, and its spread as GeoTIFF.

    Args:
        controller: A run or a script, named as for `evaluate`.
        scenario: A scenario name or file. By default that of a trained controller, or `solo`.
        fire: A test fire's index, as in `evaluate --csv`, or `worst`. By default 0, or an
            imported landscape's fixed ignition.
        seed: The seed that selects the test fires.
        out: The output directory.
    """
    from esp_fire.runs.playback import format_fire_title
    from fire_sim.gis.export.episode import check_export_directory, export_episode
    from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
    from fire_sim.scenarios.mixture import Mixture
    from fire_sim.scenarios.warnings import get_episode_warnings

    check_export_directory(out, list_scenario_inputs(scenario))
    with command_context():
        result = esp_fire.replay(
            controller,
            scenario=scenario,
            agents=agents,
            fire=fire,
            seed=seed,
            threads=threads,
            task=task,
        )
    (recording,) = result.recordings.values()
    fire_scenario = Mixture.from_scenario(result.scenario).get_component(result.fires[0] or 0)
    files, outcome = export_episode(recording, out), recording.outcome
    print_result(
        {
            "files": [str(file) for file in files],
            "crews": fire_scenario.crews,
            **serialise_outcome(outcome),
        },
        json,
        f"{format_scenario_title(fire_scenario)}: {format_fire_title(result.fires[0])}",
        format_outcome(controller, outcome),
        f"Wrote {', '.join(file.name for file in files)} in {out}",
    )
    warnings = get_episode_warnings(fire_scenario, recording.end_min, outcome.outcome == "died_out")
    georeference = recording.incident.landscape.georeference
    if not (georeference and georeference.crs):
        warnings.append(
            f"{fire_scenario.name} has no CRS, so these files have none, and the GeoJSON is in "
            "the map's local coordinates; if you know the CRS, import with --crs"
        )
    print_notes(warnings)
