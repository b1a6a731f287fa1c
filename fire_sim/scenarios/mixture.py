"""The `Mixture` model: a weighted list of scenarios that one controller can serve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Self

from fire_sim.core.validation import InputError
from fire_sim.scenarios.model import Scenario

_MAX_WEIGHT_DENOMINATOR = 10**6


@dataclass(frozen=True, init=False, repr=False)
class Mixture:
    """A weighted list of scenarios. The index of a fire determines its component."""

    components: tuple[Scenario, ...]
    """The scenarios. A repeated name gets a numeric suffix, so the names are unique."""
    weights: tuple[float, ...]
    """The relative frequency of each component."""
    name: str

    def __init__(
        self,
        components: Sequence[Scenario | Mixture],
        weights: Sequence[float] | None = None,
        name: str | None = None,
    ) -> None:
        """Create a mixture, by default an even one. A nested mixture is flattened."""
        if not components:
            raise InputError("the mixture is empty; expected at least one component")
        weights = [1.0] * len(components) if weights is None else weights
        if len(weights) != len(components):
            raise InputError(
                f"expected one weight for each of {len(components)} components, got {len(weights)}"
            )
        scenarios: list[Scenario] = []
        flat_weights: list[float] = []
        for component, weight in zip(components, weights, strict=True):
            _validate_component(component, weight)
            if isinstance(component, Mixture):
                scenarios += component.components
                flat_weights += [weight * fraction for fraction in component.fractions]
            else:
                scenarios.append(component)
                flat_weights.append(float(weight))
        _require_compatible(scenarios)
        unique = _make_names_unique(scenarios)
        default_name = unique[0].name if len(unique) == 1 else "mixture"
        vars(self).update(components=unique, weights=tuple(flat_weights), name=name or default_name)

    def __repr__(self) -> str:
        return f"<Mixture {self.name!r}: {dict(zip(self.names, self.weights, strict=True))}>"

    @classmethod
    def from_scenario(cls, scenario: Scenario | Self) -> Self:
        """Return a mixture whose only component is `scenario`. A mixture is returned unchanged."""
        return cls([scenario]) if isinstance(scenario, Scenario) else scenario

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the components."""
        return tuple(component.name for component in self.components)

    @property
    def fractions(self) -> tuple[float, ...]:
        """The weights, normalised to sum to 1."""
        total = sum(map(Fraction, self.weights))
        return tuple(float(Fraction(weight) / total) for weight in self.weights)

    @property
    def crews(self) -> int:
        """The largest crew count of any component."""
        return max(component.crews for component in self.components)

    @property
    def has_equal_crew_counts(self) -> bool:
        """Whether all components have the same number of crews."""
        return all(component.crews == self.crews for component in self.components)

    @property
    def rules(self) -> str:
        """The rules, which all components share."""
        return self.components[0].rules

    @property
    def needs_extra_inputs(self) -> bool:
        """Whether any component needs the extra inputs. Every component then provides them."""
        return any(component.needs_extra_inputs for component in self.components)

    @property
    def has_multiple_fires(self) -> bool:
        """Whether any component can have more than one uncontained fire."""
        return any(component.has_multiple_fires for component in self.components)

    def require_crews(self) -> None:
        """Raise `InputError` if a component has no crews."""
        for component in self.components:
            component.require_crews()

    def get_component_index(self, fire_index: int) -> int:
        """Return the index of the component that provides fire number `fire_index` of any stream.

        Each component takes evenly spaced fires from those that earlier components leave, as in
        Bresenham's algorithm. Any range of indices is therefore stratified, and an even mixture is
        round-robin.
        """
        remaining_index = int(fire_index)
        for component_index, fraction in enumerate(self._conditional_fractions):
            taken_count = math.ceil(remaining_index * fraction)
            if math.ceil((remaining_index + 1) * fraction) > taken_count:
                return component_index
            remaining_index -= taken_count
        return len(self.components) - 1

    def get_component(self, fire_index: int) -> Scenario:
        """Return the component that provides fire number `fire_index` of any stream."""
        return self.components[self.get_component_index(fire_index)]

    def map_components(self, function: Callable[[Scenario], Scenario]) -> Self:
        """Return a mixture of `function(component)` for each component, with the same weights."""
        return type(self)(list(map(function, self.components)), self.weights, self.name)

    def replace(self, **changes: Any) -> Self:
        """Return a mixture with `changes` applied to every component, as by `Scenario.replace`."""
        return self.map_components(lambda component: component.replace(**changes))

    @cached_property
    def _conditional_fractions(self) -> tuple[Fraction, ...]:
        """Each weight but the last, as a fraction of the sum of itself and all later weights."""
        weights = list(map(Fraction, self.weights))
        return tuple(
            (weight / sum(weights[index:])).limit_denominator(_MAX_WEIGHT_DENOMINATOR)
            for index, weight in enumerate(weights[:-1])
        )


def _validate_component(component: object, weight: object) -> None:
    """Raise `InputError` unless `component` is a scenario or mixture and `weight` is positive."""
    if not isinstance(component, Scenario | Mixture):
        raise InputError(
            f"a component must be a Scenario, got {component!r}; "
            "pass a list of names or files to load_scenario"
        )
    if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
        raise InputError(
            f"the weight of {component.name} must be a finite number above 0, got {weight!r}"
        )


def _require_compatible(scenarios: Sequence[Scenario]) -> None:
    """Raise `InputError` unless one controller can serve all of `scenarios`."""
    first, *others = scenarios
    for other in others:
        prefix = f"one controller cannot serve both {first.name} and {other.name}"
        if first.rules != other.rules:
            raise InputError(f"{prefix}: they have rules={first.rules!r} and {other.rules!r}")
        if first.rules == "thesis" and first.landscape.shape != other.landscape.shape:
            raise InputError(
                f"{prefix}: the thesis task observes the whole map, "
                f"and their shapes are {first.landscape.shape} and {other.landscape.shape}"
            )
        if (first.crews == 0) != (other.crews == 0):
            raise InputError(f"{prefix}: they have crews={first.crews} and crews={other.crews}")


def _make_names_unique(scenarios: Sequence[Scenario]) -> tuple[Scenario, ...]:
    """Return `scenarios` with `-2`, `-3`, ... appended to each repeated name."""
    original_names = {scenario.name for scenario in scenarios}
    unique: dict[str, Scenario] = {}
    for scenario in scenarios:
        if scenario.name in unique:
            candidates = (f"{scenario.name}-{number}" for number in count(2))
            name = next(name for name in candidates if name not in original_names | unique.keys())
            scenario = scenario.replace(name=name)
        unique[scenario.name] = scenario
    return tuple(unique.values())
