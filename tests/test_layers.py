"""Each layer imports only lower layers."""

import re

import networkx as nx
import pytest

from tests.import_graph import ROOT, SOURCES, build_import_graph, list_imports

LAYERS = [
    ["fire_sim.jit"],
    ["fire_sim.core"],
    ["fire_sim.world"],
    ["fire_sim.fire"],
    ["fire_sim.crews"],
    ["fire_sim.episode"],
    ["fire_sim.scenarios"],
    ["fire_sim.tasks"],
    ["fire_sim.features", "fire_sim.render"],
    ["fire_sim.gis"],
    ["fire_sim.scenario_io"],
    ["fire_sim.simulation", "fire_sim.envs"],
    ["fire_sim"],
    ["esp_fire.network"],
    ["esp_fire.evolution", "esp_fire.rl"],
    ["esp_fire.control"],
    ["esp_fire.training"],
    ["esp_fire.runs"],
    ["esp_fire.study"],
    ["esp_fire.cli"],
]


def list_layer_imports(layer):
    path = ROOT.joinpath(*layer.split("."))
    for file in path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]:
        yield from list_imports(file)


@pytest.mark.parametrize(
    ("level", "layer"), [(level, layer) for level, row in enumerate(LAYERS) for layer in row]
)
def test_layer_imports_only_itself_and_lower_layers(level, layer):
    allowed = (layer, *(lower for row in LAYERS[:level] for lower in row))
    packages = "fire_sim", "esp_fire", "experiments"
    imports = {name for name in list_layer_imports(layer) if name.startswith(packages)}
    assert imports
    imports -= {"esp_fire"} if layer == "esp_fire.cli" else set()  # the public API
    assert {name for name in imports if not name.startswith(allowed)} == set()


def test_evolution_does_not_import_the_simulation():
    imports = {name for name in list_layer_imports("esp_fire.evolution") if "fire_sim" in name}
    assert {name.split(".")[1] for name in imports} == {"core", "jit"}


def test_import_graph_has_no_cycles():
    graph = build_import_graph()
    assert graph.has_edge("fire_sim.episode.loop", "fire_sim.crews.work")
    assert list(nx.simple_cycles(graph)) == []


def test_simulator_and_direct_task_do_not_depend_on_anchors_or_partners():
    tactic = re.compile(r"anchor(?!ed)|partner", re.IGNORECASE)
    neutral = "world", "fire", "crews", "episode", "scenarios", "tasks.common", "tasks.direct"
    prefixes = tuple(f"fire_sim.{package}." for package in neutral)
    modules = {
        name
        for name, file in SOURCES.items()
        if name.startswith(prefixes) and tactic.search(file.read_text("utf-8"))
    }
    # These two only declare the memory that the planner task uses.
    assert modules == {"fire_sim.episode.planner_state", "fire_sim.episode.task_state"}
