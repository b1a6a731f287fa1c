"""The `esp-fire import` command."""

import textwrap
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from esp_fire.cli.console import JsonFlag, OpenFlag, open_image, print_notes, print_result
from fire_sim import gis
from fire_sim.gis.settings import ImportSettings


def import_(
    path: Path,
    /,
    *,
    out: Path | None = None,
    settings: Annotated[ImportSettings | None, Parameter(name="*")] = None,
    force: bool = False,
    open_: OpenFlag = False,
    json: JsonFlag = False,
) -> None:
    """Create a scenario file from a real landscape.

    Args:
        path: A Cell2Fire case directory, or a fuel raster: `.asc`, GeoTIFF or `.lcp`.
        out: The `.toml` file to write, by default named after the source. A preview map is written
            to the same directory.
        force: Overwrite the scenario file even if it was edited manually.
    """
    from fire_sim.scenarios.warnings import estimate_physical_pace

    options = settings.model_dump(exclude_unset=True) if settings else {}
    imported = gis.import_landscape(path, out, force=force, **options)
    scenario, landscape = imported.scenario, imported.landscape
    (rows, cols), class_counts = landscape.shape, landscape.count_cells_by_class()
    no_data_count = rows * cols - sum(class_counts.values())
    class_labels = (
        f"{name} {count:,}"
        for name, count in (class_counts | {"no data": no_data_count}).items()
        if count
    )
    type_counts = landscape.count_cells_by_type()
    type_summary = ", ".join(f"{name} {count:,}" for name, count in type_counts.items())
    print_result(
        {
            "rows": rows,
            "cols": cols,
            "cell_size_m": landscape.cell_size_m,
            "ignition": scenario.ignition,
            "classes": class_counts,
            "fuel_types": type_counts,
            "no_data_cells": no_data_count,
            "north_deg": landscape.north_deg,
            "physical_pace": estimate_physical_pace(scenario),
            "pace": scenario.pace,
            "crews": scenario.crews,
            "dispatch_min": scenario.dispatch_min,
            "assumed": imported.assumed,
            "warnings": imported.warnings,
            "out": str(imported.file),
            "preview": str(imported.preview),
        },
        json,
        f"{rows:,} x {cols:,} cells of {landscape.cell_size_m:.5g} m: {', '.join(class_labels)}",
        *(
            [textwrap.shorten(f"Fuel types: {type_summary}", 200, placeholder=" ...")]
            if type_counts
            else []
        ),
        "Assumed:",
        *(f"- {note}" for note in imported.assumed),
        f"Wrote {imported.file} and {imported.preview}",
    )
    print_notes(imported.warnings)
    if open_:
        open_image(imported.preview)
