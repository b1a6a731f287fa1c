"""Parsing of the `[[team]]` tables of a scenario file."""

from typing import Any

from pydantic import Field

from fire_sim.core.validation import InputError, Settings, normalise_keys, require_known
from fire_sim.crews.kinds import Crew
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.gis.ignition_points import LocationSpec
from fire_sim.world.landscape import Georeference, Landscape, RandomLandscape


class _TeamTableOptions(Settings):
    """The keys of a `[[team]]` table that are not fields of `Crew`."""

    count: int = Field(1, ge=1, le=MAX_CREWS)


def read_team(
    tables: Any, landscape: Landscape | RandomLandscape, stored_grid: Georeference | None
) -> list[Crew]:
    """Return one `Crew` per team member. `stored_grid` is the grid of the fuel raster file."""
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise InputError(
            f"expected team to be a list of tables, got {tables!r}; "
            'write [[team]], and below it kind = "hand"'
        )
    team = []
    for table_number, table in enumerate(map(normalise_keys, tables), 1):
        label = f"team {table_number}"
        for key, value in table.items():
            require_known(
                f"setting of {label}", key, [*Crew.model_fields, *_TeamTableOptions.model_fields]
            )
            table[key] = value.lower() if isinstance(value, str) else value
        if isinstance(table.get("place"), dict):
            location = LocationSpec.parse(table["place"], f"{label}: place")
            table["place"] = location.resolve_cell(landscape, stored_grid, f"the place of {label}")
        count = _TeamTableOptions.parse({"count": table.pop("count", 1)}, label).count
        team += [Crew.parse(table, label)] * count
    if len(team) > MAX_CREWS:
        raise InputError(f"expected at most {MAX_CREWS} crews in team, got {len(team)} crews")
    return team
