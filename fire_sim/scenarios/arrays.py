"""Serialisation of a scenario to arrays, so that a run does not depend on its source files."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError, Settings
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.world.fuels import Fuel
from fire_sim.world.landscape import Georeference, Landscape


class _LandscapeMetadata(Settings):
    """The fields of a `Landscape` other than its arrays. The field names are stored JSON keys."""

    fuels: dict[str, Fuel]
    cell_size_m: float
    north_deg: float
    georeference: Georeference | None
    source_grid: Georeference | None


def to_arrays(scenario: Scenario | Mixture) -> dict[str, NDArray[Any]]:
    """Serialise `scenario` to named arrays that `numpy.savez` can store without pickle."""
    if isinstance(scenario, Scenario):
        return _serialise_scenario(scenario)
    return {"mixture": np.array(scenario.name), "weights": np.array(scenario.weights)} | {
        f"{index}.{name}": array
        for index, component in enumerate(scenario.components)
        for name, array in _serialise_scenario(component).items()
    }


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Scenario | Mixture:
    """Deserialise the output of `to_arrays`, or raise `InputError` if `arrays` is invalid."""
    try:
        if "mixture" not in arrays:
            return _deserialise_scenario(arrays, "")
        weights = arrays["weights"].tolist()
        components = [_deserialise_scenario(arrays, f"{index}.") for index in range(len(weights))]
        return Mixture(components, weights, str(arrays["mixture"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"not a stored scenario: {error}") from None


def _serialise_scenario(scenario: Scenario) -> dict[str, NDArray[Any]]:
    landscape = scenario.landscape
    if not isinstance(landscape, Landscape):
        return {"settings": np.array(scenario.model_dump_json())}
    metadata = _LandscapeMetadata.parse(
        {name: getattr(landscape, name) for name in _LandscapeMetadata.model_fields}
    )
    arrays = {
        "settings": np.array(scenario.model_dump_json(exclude={"landscape"})),
        "legend": np.array(metadata.model_dump_json()),
        "fuel": landscape.fuel,
    }
    layers = {"elevation": landscape.elevation_m, "values": landscape.values}
    return arrays | {name: layer for name, layer in layers.items() if layer is not None}


def _deserialise_scenario(arrays: Mapping[str, NDArray[Any]], prefix: str) -> Scenario:
    """Return the scenario stored in those `arrays` whose names start with `prefix`."""
    settings = dict(json.loads(str(arrays[f"{prefix}settings"])))
    if "landscape" not in settings:
        metadata = _LandscapeMetadata.parse(json.loads(str(arrays[f"{prefix}legend"])))
        layers: dict[str, Any] = {
            "elevation_m": arrays.get(f"{prefix}elevation"),
            "values": arrays.get(f"{prefix}values"),
        }
        settings["landscape"] = Landscape(arrays[f"{prefix}fuel"], **layers, **dict(metadata))
    return Scenario.parse(settings)
