"""The settings of each optimiser."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from fire_sim.core.validation import Settings

Method = Literal["esp", "cosyne", "cmaes", "ga", "pgpe"]
Credit = Literal["paired", "classic"]

Population = Annotated[int, Field(ge=4, le=10_000)]
Probability = Annotated[float, Field(ge=0, le=1)]
Scale = Annotated[float, Field(gt=0, le=100)]
PairCount = Annotated[int, Field(ge=1, le=100)]

_EXCLUSIVE_ESP_FIELDS: dict[Credit, set[str]] = {
    "paired": {
        "pairs_per_group",
        "noise_scale",
        "learning_rate",
        "weight_decay",
        "advantage_exponent",
    },
    "classic": {
        "mutation_rate",
        "mutation_scale",
        "blend",
        "jitter",
        "patience",
        "burst_scale",
        "bursts_before_resizing",
        "lesion_tolerance",
        "max_added_neurons",
    },
}


class OptimiserSettings(Settings):
    """The settings common to all optimisers."""

    population: Population = 40
    """Members of the population or of each subpopulation, from 4 to 10,000."""
    initial_scale: Scale = 0.3
    """Standard deviation of the initial weights."""


class EspSettings(OptimiserSettings):
    """The settings of Enforced Sub-Populations."""

    credit: Credit = "paired"
    """How members get credit. Any setting that is marked "classic" implies `classic`."""
    population: Population = 32
    """Members of each subpopulation, from 4 to 10,000."""
    initial_scale: Scale = 0.15
    """Standard deviation of the initial weights."""
    trials_per_neuron: int = Field(2, ge=1, le=100)
    """Number of trials of each subpopulation member in a generation."""
    pairs_per_group: PairCount = 4
    """Paired: maximum number of mirrored pairs of teams that are evaluated on the same fires."""
    noise_scale: Scale = 0.05
    """Paired: standard deviation of a subpopulation's weights around its mean."""
    learning_rate: Scale = 0.025
    """Paired: initial step of each weight of a subpopulation's mean. It decays during a run."""
    advantage_exponent: float = Field(0.5, ge=0.1, le=1)
    """Paired: the power of a pair's fitness difference. Below 1, outliers count for less."""
    weight_decay: Probability = 0.1
    """Paired: decay of the mean towards zero or a warm start, relative to `learning_rate`."""
    mutation_rate: Probability = 0.4
    """Classic: probability that one of an offspring's weights gets Cauchy noise."""
    mutation_scale: Scale = 0.05
    """Classic: scale of the Cauchy mutation noise."""
    blend: Probability = 0.5
    """Classic: how far an offspring moves towards the top quarter's mean. The paper has 0."""
    jitter: float = Field(0.05, ge=0, le=100)
    """Classic: standard deviation of the noise on every offspring weight. The paper has 0."""
    patience: int = Field(40, ge=1)
    """Classic: generations without improvement before a burst mutation."""
    burst_scale: Scale = 0.02
    """Classic: scale of the Cauchy noise that a burst mutation adds to the best team's neurons."""
    bursts_before_resizing: int = Field(2, ge=0)
    """Classic: consecutive bursts without improvement after which neurons are removed or added."""
    lesion_tolerance: float = Field(0.05, ge=0)
    """Classic: maximum fitness change, in standard deviations, to remove a lesioned neuron."""
    max_added_neurons: int = Field(4, ge=0, le=100)
    """Classic: maximum number of neurons that a network may have above its initial size."""

    @model_validator(mode="after")
    def _resolve_credit(self) -> Self:
        set_fields = self.model_fields_set
        if "credit" not in set_fields and set_fields & _EXCLUSIVE_ESP_FIELDS["classic"]:
            vars(self)["credit"] = "classic"
        if unused := set_fields & self._get_unused_fields():
            classic_fields = sorted(set_fields & _EXCLUSIVE_ESP_FIELDS["classic"])
            cause = "" if "credit" in set_fields else f", which {classic_fields[0]} implies"
            raise ValueError(f"{min(unused)} has no effect with credit={self.credit!r}{cause}")
        return self

    @model_serializer(mode="wrap")
    def _omit_unused_fields(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values, omitted = serialise(self), self._get_unused_fields()
        # An implied `credit` is omitted, as stored runs are identified by a hash of their settings.
        if self.credit == "classic" and values.keys() & _EXCLUSIVE_ESP_FIELDS["classic"]:
            omitted = omitted | {"credit"}
        return {name: value for name, value in values.items() if name not in omitted}

    @property
    def has_explicit_credit(self) -> bool:
        """Whether `credit` was set, or a setting that only one kind of credit uses."""
        return bool(self.model_fields_set & {"credit"}.union(*_EXCLUSIVE_ESP_FIELDS.values()))

    def _get_unused_fields(self) -> set[str]:
        return _EXCLUSIVE_ESP_FIELDS["classic" if self.credit == "paired" else "paired"]


class CosyneSettings(OptimiserSettings):
    """The settings of Cooperative Synapse Neuroevolution."""

    mutation_rate: Probability = 0.3
    """Probability that each weight of an offspring gets Cauchy noise."""
    mutation_scale: Scale = 0.01
    """Scale of the Cauchy mutation noise."""


class CmaesSettings(OptimiserSettings):
    """The settings of the covariance matrix adaptation evolution strategy."""

    initial_scale: Scale = 0.1
    """Standard deviation of the initial weights."""
    min_step: Scale = 0.01
    """Minimum standard deviation in any direction, which prevents premature convergence."""


class GaSettings(OptimiserSettings):
    """The settings of a genetic algorithm over whole teams."""

    tournament: int = Field(3, ge=1, le=100)
    """Number of teams in each selection tournament."""
    crossover_rate: Probability = 0.7
    """Probability that a pair of parents is crossed at two points."""
    mutation_rate: Probability = 0.2
    """Probability that each weight of an offspring gets Gaussian noise."""
    mutation_scale: Scale = 0.08
    """Standard deviation of the Gaussian mutation noise."""


class PgpeSettings(OptimiserSettings):
    """The settings of Policy Gradients with Parameter-based Exploration."""

    population: Population = 64
    """Teams in a generation, from 4 to 10,000."""
    initial_scale: Scale = 0.15
    """Standard deviation of the initial weights."""
    pairs_per_group: PairCount = 4
    """Maximum number of mirrored pairs of teams that are evaluated on the same fires."""
    noise_scale: Scale = 0.05
    """Initial standard deviation of each weight around the mean."""
    noise_learning_rate: float = Field(0.1, ge=0, le=100)
    """Learning rate of the standard deviations."""
    max_speed: Scale = 0.007
    """ClipUp's limit on the step, as a root mean square over weights. It decays during a run."""
    momentum: Probability = 0.9
    """Fraction of the velocity that the next generation keeps."""


METHOD_SETTINGS: dict[Method, type[OptimiserSettings]] = {
    "esp": EspSettings,
    "cosyne": CosyneSettings,
    "cmaes": CmaesSettings,
    "ga": GaSettings,
    "pgpe": PgpeSettings,
}
