"""The `esp-fire replay` command."""

import itertools
from pathlib import Path
from typing import Literal

import esp_fire
from esp_fire.cli.console import (
    AgentsOption,
    JsonFlag,
    OpenFlag,
    TaskOption,
    ThreadsOption,
    command_context,
    format_outcome,
    format_scenario_title,
    open_image,
    print_notes,
    print_result,
    serialise_outcome,
)


def replay(
    *controllers: str,
    scenario: str | None = None,
    agents: AgentsOption = None,
    task: TaskOption = None,
    fire: int | Literal["worst"] | None = None,
    worst: int | None = None,
    fires: int | None = None,
    seed: int = 0,
    minute: float | None = None,
    out: Path | None = None,
    threads: ThreadsOption = None,
    open_: OpenFlag = False,
    json: JsonFlag = False,
) -> None:
    """Render a controller on a test fire, or several side by side.

    Args:
        controllers: One or more controllers, named as for `evaluate`.
        scenario: A scenario name or file. By default that of the first trained controller, or
            `solo`.
        fire: A test fire's index, as in `evaluate --csv`, or the first controller's `worst`. By
            default 0, or an imported landscape's fixed ignition.
        worst: The number of the controller's worst fires to render as a contact sheet.
        fires: The number of fires to search for the worst. By default 1,000, or 100 if large.
        seed: The seed that selects the test fires.
        minute: The time of a still image, or at which a page opens, in minutes from ignition. By
            default the end.
        out: A `.html` for an interactive page of up to four panels, a `.gif` for an animation, or
            a `.png`, `.svg` or `.pdf` for a still. By default `replay.gif`, or `replay.png` for a
            still or a contact sheet.
    """
    from esp_fire.runs.controller_resolution import get_controller_warnings
    from esp_fire.runs.playback import format_fire_title
    from fire_sim.render.causes import find_cause
    from fire_sim.scenarios.mixture import Mixture
    from fire_sim.scenarios.warnings import get_episode_warnings

    out = out or Path("replay.gif" if worst is None and minute is None else "replay.png")
    with command_context():
        result = esp_fire.replay(
            *controllers,
            out=out,
            scenario=scenario,
            agents=agents,
            fire=fire,
            worst=worst,
            fires=fires,
            seed=seed,
            minute=minute,
            threads=threads,
            task=task,
        )
    # There is either one fire for all recordings, or one for each.
    longest, fire_index = max(
        zip(result.recordings.values(), itertools.cycle(result.fires)),
        key=lambda item: item[0].end_min,
    )
    component = Mixture.from_scenario(result.scenario).get_component(fire_index or 0)
    has_died_out = longest.outcome.outcome == "died_out"
    print_notes(get_episode_warnings(component, longest.end_min, has_died_out))
    print_notes(get_controller_warnings(*controllers))
    outcomes = {title: recording.outcome for title, recording in result.recordings.items()}
    causes = {title: find_cause(recording) for title, recording in result.recordings.items()}
    fire_titles = ", ".join(map(format_fire_title, result.fires))
    print_result(
        {
            "out": str(out),
            "fires": result.fires,
            "crews": result.scenario.crews,
            "outcomes": {title: serialise_outcome(outcome) for title, outcome in outcomes.items()},
            "causes": {title: cause and cause._asdict() for title, cause in causes.items()},
        },
        json,
        *(
            format_outcome(title, outcomes[title])
            + (f"; {cause.describe()} (row {cause.row}, col {cause.col})" if cause else "")
            for title, cause in causes.items()
        ),
        f"Drew {format_scenario_title(result.scenario)}, in {out}: {fire_titles}",
    )
    if open_:
        open_image(out)
