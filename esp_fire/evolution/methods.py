"""Construction of an optimiser from its method name."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

from esp_fire.evolution.cmaes import Cmaes
from esp_fire.evolution.cosyne import Cosyne
from esp_fire.evolution.esp import Esp
from esp_fire.evolution.ga import Ga
from esp_fire.evolution.optimiser import Optimiser
from esp_fire.evolution.paired_esp import PairedEsp
from esp_fire.evolution.pgpe import Pgpe
from esp_fire.evolution.settings import METHOD_SETTINGS, EspSettings, Method, OptimiserSettings
from esp_fire.network import Shape
from fire_sim.core.validation import InputError, require_known


def _create_esp(shapes: Sequence[Shape], settings: EspSettings, seed: int) -> Optimiser:
    return (PairedEsp if settings.credit == "paired" else Esp)(shapes, settings, seed)


_OPTIMISER_FACTORIES: dict[Method, Callable[..., Optimiser]] = {
    "esp": _create_esp,
    "cosyne": Cosyne,
    "cmaes": Cmaes,
    "ga": Ga,
    "pgpe": Pgpe,
}


def make_optimiser(
    method: Method,
    shapes: Sequence[Shape],
    settings: OptimiserSettings | Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Optimiser:
    """Create an optimiser of teams of networks, to be driven by `ask` and `tell`.

    Args:
        method: `esp`, `cosyne`, `cmaes`, `ga` or `pgpe`.
        shapes: The shape of each network of a team.
        settings: The method's model, such as `EspSettings`, or a dict of its fields.
        seed: The seed of the initial weights and of all later random numbers.
    """
    require_known("method", str(method), METHOD_SETTINGS)
    settings_class = METHOD_SETTINGS[method]
    if settings is None or isinstance(settings, Mapping):
        settings = settings_class.parse(settings or {})
    if not isinstance(settings, settings_class):
        raise InputError(
            f"{method} takes {settings_class.__name__} as settings, got {type(settings).__name__}"
        )
    if not shapes or not all(isinstance(shape, Shape) for shape in shapes):
        raise InputError(f"shapes must be a list with one Shape for each network, got {shapes!r}")
    for shape in shapes:
        shape.validate_sizes()
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed must be an integer from 0 to 2**63 - 1, got {seed!r}")
    return _OPTIMISER_FACTORIES[method](shapes, settings, int(seed))
