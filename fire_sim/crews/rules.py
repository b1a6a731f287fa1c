"""The simulation rules that differ between the first paper and the thesis."""

from fire_sim.jit import Record

MAX_CREWS = 16
MAX_GROWTH = 164
"""Every fire is simulated until it is out or has grown by this factor, with or without crews."""


class Rules(Record):
    """A set of simulation rules. The defaults are those of the first paper."""

    safe_heat: float = 0.4
    """The maximum heat of a cell in which a crew works, as a fraction of its ignition threshold."""
    abandon_heat: float = 0.45
    """The heat at which a crew abandons a cut or a wait that it has started, in the same unit."""
    max_action_count: int = 2**30
    """The number of subgoals after which a crew stands down."""
    flees_when_trapped: bool = True
    """Whether a crew in danger abandons its action or its current step, and flees."""
    cuts_every_cell: bool = False
    """Whether a crew cuts every cell that it occupies, including its start cell and burnt cells."""
    must_move: bool = False
    """Whether a waiting crew steps back to its previous cell instead of standing still."""
    runs_until_burnout: bool = False
    """Whether the episode continues after enclosure and escape, with a reward for each tick."""
    has_fixed_fire: bool = False
    """Whether all episodes have the same fire and pace, and differ only in the start cell."""


RULES = {
    "standard": Rules(),
    "thesis": Rules(
        safe_heat=0.999,
        max_action_count=120,
        flees_when_trapped=False,
        cuts_every_cell=True,
        must_move=True,
        runs_until_burnout=True,
        has_fixed_fire=True,
    ),
}
"""The rule sets, keyed by the value of `Scenario.rules`."""
