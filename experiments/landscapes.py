"""Import the public landscapes on which `general` trains, with default options.

python -m experiments.landscapes DIRECTORY
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cyclopts

from fire_sim import Scenario
from fire_sim.gis import import_landscape

SOURCES = {
    "dogrib": ("dogrib", "fbp", None),
    "portezuelo": ("portezuelo/tif", "kitral", None),
    "maasmechelen": ("maasmechelen", "scott-burgan", None),
    "landfire": ("landfire_2022", "scott-burgan", None),
    "windninja": ("windninja_lcp/test.lcp", "anderson", None),
    "sao-tome": ("worldcover_saotome", "worldcover", None),
    "uab-4": ("uab_4/CASE_4.lcp", "anderson", "uab_4/fuel_codes.csv"),
}
"""The relative path, the fuel system and the lookup table of each landscape, by name."""


def import_scenario(directory: Path, name: str, file: Path | None = None) -> Scenario:
    """Import the landscape `name` from `directory`. Keep its scenario file at `file`, if given."""
    source, fuel_system, table = SOURCES[name]
    options: dict[str, Any] = {"table": str(directory / table)} if table else {}
    with TemporaryDirectory() as temporary_directory:
        file = file or Path(temporary_directory, f"{name}.toml")
        return import_landscape(
            directory / source, file, fuel_system=fuel_system, **options
        ).scenario


def main(directory: Path, *, out: Path = Path("runs/landscapes")) -> None:
    """Write a scenario file under `out` for each landscape in `directory` that has none yet."""
    out.mkdir(parents=True, exist_ok=True)
    for name in SOURCES:
        if not (file := out / f"{name}.toml").exists():
            import_scenario(directory.resolve(), name, file)
        print(file)


if __name__ == "__main__":
    cyclopts.run(main)
