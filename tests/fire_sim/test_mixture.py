import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_sim import SCENARIOS, InputError, Mixture, draw, load_scenario
from fire_sim.scenario_io.loading import load_single_scenario
from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
from fire_sim.scenarios.arrays import from_arrays, to_arrays
from tests.scenario_factories import create_grass_fuel, create_map_scenario

PAIR = SCENARIOS["pair"]


def count_components(mixture, start, length):
    indices = [mixture.get_component_index(index) for index in range(start, start + length)]
    return np.bincount(indices, minlength=len(mixture.components))


@given(
    st.lists(st.floats(0.01, 100), min_size=1, max_size=6),
    st.integers(0, 10**12),
    st.integers(1, 300),
)
def test_any_range_of_fires_is_stratified(weights, start, length):
    mixture = Mixture([PAIR] * len(weights), weights)
    errors = count_components(mixture, start, length) - length * np.array(mixture.fractions)
    assert (abs(errors) < np.arange(len(weights)) + 1.001).all()


@given(st.integers(1, 25), st.integers(0, 10**12))
def test_even_mixture_is_round_robin(count, index):
    assert Mixture([PAIR] * count).get_component_index(index) == index % count


def test_fire_is_that_of_its_component_with_the_inputs_of_the_mixture():
    mixture = load_scenario(["pair", "lightning"])
    for index, stream in (2, "training"), (3, "test"):
        component = mixture.components[index % 2]
        actual, expected = draw(mixture, index, stream, 5), draw(component, index, stream, 5)
        assert (actual.component_name, actual.pace) == (component.name, expected.pace)
        np.testing.assert_array_equal(
            actual.start.fire.ignited_cells, expected.start.fire.ignited_cells
        )
        assert actual.parameters.needs_extra_inputs


def test_file_has_weights_overrides_and_relative_nested_paths(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/slow.toml").write_text('base = "pair"\npace = 0.1\nfuels.trees.cutting = 0.2')
    (tmp_path / "maps/inner.toml").write_text(
        'mixture = [{scenario = "slow.toml", landscape.size = 64}, {scenario = "gale"}]'
    )
    (file := tmp_path / "outer.toml").write_text(
        '[[mixture]]\nscenario = "maps/inner.toml"\nweight = 4\ncrews = 3\n'
        '[[mixture]]\nscenario = "gale"\npace = 0.5\nforecast_error = false\n'
    )
    mixture = load_scenario(file)
    assert (mixture.name, mixture.names) == ("outer", ("slow", "gale", "gale-2"))
    assert mixture.fractions == (0.4, 0.4, 0.2)
    slow, gale, calm = mixture.components
    assert (slow.crews, slow.pace, slow.landscape.size) == (3, 0.1, 64)
    assert dict(slow.landscape.fuels)["trees"].cutting == 0.2
    assert gale == SCENARIOS["gale"].replace(crews=3)
    assert (calm.crews, calm.pace, calm.forecast_error) == (2, 0.5, None)
    assert [path.name for path in list_scenario_inputs([file])] == [
        "outer.toml",
        "inner.toml",
        "slow.toml",
    ]


def test_override_keeps_the_map_and_ignition_of_a_component():
    scenario = create_map_scenario(create_grass_fuel(40, 60), ignition=(10, 10))
    (component,) = load_scenario([{"scenario": scenario, "crews": 4}]).components
    assert component == scenario.replace(crews=4)


def test_mixture_with_a_map_round_trips():
    mixture = Mixture([PAIR, create_map_scenario(create_grass_fuel(40, 60))], [1, 0.3], "both")
    for copy in from_arrays(to_arrays(mixture)), pickle.loads(pickle.dumps(mixture)):
        assert (copy.name, copy.weights, copy.components[0]) == ("both", (1, 0.3), PAIR)
        np.testing.assert_equal(to_arrays(copy.components[1]), to_arrays(mixture.components[1]))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "mixture is empty"),
        *(
            (["pair", {"scenario": "gale", "weight": weight}], f"weight of gale .* got {weight!r}")
            for weight in (-1, 0, math.nan, math.inf, "2", True)
        ),
        (["pair", "thesis-10"], "cannot serve both pair and thesis-10: they have rules="),
        (["thesis-10", "thesis-14"], "cannot serve both thesis-10 and thesis-14: .* shapes"),
        (["pair", "open"], "cannot serve both pair and open: they have crews=2 and crews=0"),
        (["pair", "gael"], "component 2: unknown scenario 'gael'; did you mean 'gale'"),
        ([{"scenario": "pair", "wieght": 2}], "component 1: unknown setting 'wieght'"),
        ([{"weight": 2}], "expected the key scenario"),
        ([3], "must be a name, a path"),
    ],
)
def test_invalid_mixture_is_rejected_by_name(source, message):
    with pytest.raises(InputError, match=message):
        load_scenario(source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mixture = []", "mixture is empty"),
        ('[[mixture]]\nscenario = "mix.toml"', "includes itself"),
        ('crews = 2\n[[mixture]]\nscenario = "pair"', "expected crews inside"),
    ],
)
def test_invalid_mixture_file_is_rejected(text, message, tmp_path):
    (file := tmp_path / "mix.toml").write_text(text)
    with pytest.raises(InputError, match=f"mix.toml: .*{message}"):
        load_scenario(file)


def test_mixture_is_rejected_where_a_single_scenario_is_required():
    with pytest.raises(InputError, match="single scenario, got a mixture of pair, gale"):
        load_single_scenario(["pair", "gale"])
