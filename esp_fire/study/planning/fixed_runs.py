"""Planning of the runs of controllers that are tested without training."""

from functools import partial
from pathlib import Path
from typing import Any

from esp_fire.control.registry import SCRIPTED_CONTROLLERS, create_scripted_controller
from esp_fire.runs.controller_resolution import (
    LOOKAHEAD,
    SHIPPED_DIRECTORY,
    ComponentControllers,
    find_controller_file,
    get_lookahead_base,
    list_shipped_controllers,
    load_controller,
)
from esp_fire.study.planning.groups import PlannedRun, ScenarioVariant, hash_bytes
from esp_fire.study.settings import Study
from fire_sim.episode.outcomes import Controller
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.function_controller import convert_to_controller


def _create_script(name: str, scenario: Scenario | Mixture) -> Controller:
    """Return the script `name`. `load_controller` would prefer a run directory of that name."""
    if isinstance(scenario, Scenario):
        return create_scripted_controller(name, scenario)
    return ComponentControllers(
        {item.name: _create_script(name, item) for item in scenario.components}
    )


def plan_fixed_run(
    study: Study, method_name: str, source: Any, variant: ScenarioVariant, load_user_code: bool
) -> tuple[PlannedRun, tuple[Path, ...]]:
    """Return the run of the fixed controller `source`, and the user's file that has it, if any."""
    if not isinstance(source, str):
        name = variant.build_run_name("given", [method_name])
        controller = convert_to_controller(source)
        return PlannedRun(name, variant, None, controller, method_name, always_rerun=True), ()
    name = source
    create_run = partial(PlannedRun, variant=variant, source=name)
    if name in SCRIPTED_CONTROLLERS:
        controller = _create_script(name, variant.scenario)
        return create_run(variant.build_run_name(name, name), controller=controller), ()
    base_name = get_lookahead_base(name) or name
    lookahead_prefix = name.removesuffix(base_name)  # This is `lookahead:` or empty.
    is_built_in = base_name in (*SCRIPTED_CONTROLLERS, LOOKAHEAD, *list_shipped_controllers())
    base_source = base_name if is_built_in else str(study.directory / base_name)
    file = find_controller_file(base_source)
    if file or is_built_in or load_user_code:
        controller = load_controller(lookahead_prefix + base_source, variant.scenario)
        create_run = partial(create_run, controller=controller)
    if file:
        run_name = variant.build_run_name("given", lookahead_prefix + hash_bytes(file.read_bytes()))
        return create_run(run_name), () if is_built_in else (file,)
    if is_built_in:
        # This is `lookahead`, whose base may be any of the shipped controllers.
        digests = [
            hash_bytes(path.read_bytes()) for path in sorted(SHIPPED_DIRECTORY.glob("*.npz"))
        ]
        return create_run(variant.build_run_name(LOOKAHEAD, [name, digests])), ()
    # The only remaining form is FILE.py:FUNCTION.
    python_file = Path(base_source.rsplit(":", 1)[0])
    return create_run(variant.build_run_name("given", name), always_rerun=True), (python_file,)
