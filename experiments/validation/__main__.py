"""Measure the fire, and write the tables and figures of docs/validation.md.

python -m experiments.validation LANDSCAPES VALIDATION --peer-python PYTHON
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
from cyclopts import Parameter
from matplotlib.figure import Figure

from experiments.validation import contain, rates, real_fires, shapes
from experiments.validation.peer import run_pyretechnics
from experiments.validation.pictures import BurnComparison, plot_comparisons
from fire_sim import FUELS, Landscape
from fire_sim.core.files import write_text
from fire_sim.gis.fuels.real_types import get_known_types, real_fuel
from fire_sim.render.output import save_figure

VALIDATION_PAGE = Path(__file__).parents[2] / "docs" / "validation.md"
LENGTH_TO_BREADTH_RATIOS = 1.5, 2.5, 4, 6
CONTAIN_CELL_SIZES_M, CONTAIN_FIRE_COUNT = (4, 2, 1), 10


def report_ellipses() -> None:
    """Write the table and figure that compare simulated burns with exact ellipses."""
    rows = []
    for bearing_count in 16, 64:
        overlaps = [
            shapes.measure_ellipse_overlaps(ratio, bearing_count)
            for ratio in LENGTH_TO_BREADTH_RATIOS
        ]
        rows.append(
            [
                f"{bearing_count} bearings",
                *(f"{iou.mean():.2f}, {iou.min():.2f}" for iou in overlaps),
            ]
        )
    _write_table(
        "ellipses",
        ["Length over breadth", *(f"{ratio:g}" for ratio in LENGTH_TO_BREADTH_RATIOS)],
        rows,
    )
    comparisons = {
        f"{ratio:g} to 1, wind from {bearing}°": BurnComparison(
            *shapes.compute_burn_and_ellipse(ratio, bearing)
        )
        for ratio, bearing in ((1.5, 270), (2.5, 225), (4, 247), (6, 259))
    }
    _write_figure("ellipses", plot_comparisons(comparisons, "true ellipse"))


def report_spread_rates() -> None:
    """Write the table of errors in simulated spread rates, relative to the nominal rates."""
    backs, flanks = np.transpose(
        [
            shapes.measure_back_and_breadth_ratios(FUELS.get(name) or real_fuel(name), *weather)
            for name, *weather in shapes.FLANK_CASES
        ]
    )
    ratios = {
        "Head of every real type, at 0, 15 and 40 km/h": [
            shapes.measure_head_ratios_by_wind(real_fuel(name)) for name in get_known_types()
        ],
        "Head of the class grass at 16 bearings, at 0 to 70 km/h": [
            shapes.measure_grass_head_ratios(wind) for wind in (0, 10, 19.3, 40, 70)
        ],
        "Back of five fuels, at 19 to 30 km/h": backs,
        "Breadth of the same": flanks,
    }
    rows = [
        [name, f"{np.min(values) - 1:+.0%} to {np.max(values) - 1:+.0%}"]
        for name, values in ratios.items()
    ]
    rows.append(
        ["Calm: the fastest bearing over the slowest", f"{shapes.measure_anisotropy():+.1%}"]
    )
    _write_table("speeds", ["Simulated over stated", "Error"], rows)


def report_us_rates() -> None:
    """Write the table that compares US fuel models with pyretechnics."""
    rows = [
        [
            name,
            *(
                f"{a:.3g}, {b:.3g}"
                for a, b in zip(rates.compute_us_head_and_shape(name), expected, strict=True)
            ),
        ]
        for name, expected in rates.PYRETECHNICS.items()
    ]
    _write_table("us", ["Ours, and pyretechnics'", "Head, m/min", "Length over breadth"], rows)


def report_fbp_rates(validation: Path) -> None:
    """Write the table of maximum relative errors in the FBP test cases under `validation`."""
    actual, expected = rates.evaluate_fbp_cases(validation)
    errors = (abs(actual - expected) / np.maximum(expected, 0.1)).max(axis=0)
    header = [f"{len(actual)} cases", "Head", "Back", "Length over breadth", "Intensity"]
    _write_table("fbp", header, [["Largest difference", *(f"{error:.2%}" for error in errors)]])


def report_dogrib(landscapes: Path, validation: Path) -> None:
    """Write the table and figure that compare the Dogrib fire with its reference burns."""
    scenario = real_fires.load_dogrib_scenario(landscapes)
    observed, prometheus, cell2fire = (
        real_fires.load_dogrib_burn(validation, name)
        for name in ("observed", "prometheus", "cell2fire")
    )
    actual = real_fires.simulate_burns(scenario, real_fires.DOGRIB_DURATION_MIN)
    station_wind_burns = real_fires.simulate_burns(
        real_fires.with_station_wind(scenario), real_fires.DOGRIB_DURATION_MIN
    )
    burns_by_source = {
        "Observed": [observed],
        "Prometheus": [prometheus],
        "Cell2Fire": [cell2fire],
        "**esp-fire**": actual,
        "esp-fire, with the station's wind": station_wind_burns,
    }
    rows = [
        [
            name,
            f"{np.median(np.sum(burns, axis=(1, 2))):,.0f}",
            *(
                f"{real_fires.compute_median_f1(burns, burn):.2f}"
                for burn in (observed, prometheus)
            ),
        ]
        for name, burns in burns_by_source.items()
    ]
    _write_table("dogrib", ["", "Burnt, ha", "F1 against observed", "Against Prometheus"], rows)
    assert isinstance(scenario.landscape, Landscape)
    comparisons = {
        "Beside the observed burn": BurnComparison(actual[0], observed, scenario.landscape),
        "Beside Prometheus": BurnComparison(actual[0], prometheus, scenario.landscape),
    }
    credit = "Map: cell2fire/Cell2Fire (GPL-3.0). Outlines: humnetlab/Cell2Fire (MIT)."
    _write_figure("dogrib", plot_comparisons(comparisons, "reference", credit))


def report_landfire(landscapes: Path, peer_python: Path) -> None:
    """Write the table and figure that compare the LANDFIRE fires with pyretechnics."""
    rows, comparisons = [], {}
    for name, fire in real_fires.LANDFIRE_FIRES.items():
        scenario = real_fires.load_landfire_scenario(landscapes, fire)
        assert isinstance(scenario.landscape, Landscape)
        actual = real_fires.simulate_burns(scenario, fire.minutes)
        expected, _ = run_pyretechnics(peer_python, scenario, fire.minutes)
        comparisons[name.capitalize()] = BurnComparison(actual[0], expected, scenario.landscape)
        rows.append(
            [
                name.capitalize(),
                "{}, {}".format(*fire.ignition),
                f"{fire.wind_kmh:g} km/h from {fire.wind_from_deg:g}°",
                f"{fire.minutes:,}",
                f"{np.median(np.sum(actual, axis=(1, 2))):,.0f}",
                f"{expected.sum():,}",
                f"{real_fires.compute_median_f1(actual, expected):.2f}",
            ]
        )
    header = ["Fire", "Row, col", "Wind", "Minutes", "Our cells", "Theirs", "F1"]
    _write_table("landfire", header, rows)
    credit = "Map: LANDFIRE 2022 (US government), as kept by pyregence/pyretechnics."
    _write_figure("landfire", plot_comparisons(comparisons, "pyretechnics", credit))


def report_containment() -> None:
    """Write the table that compares scripted crews with BehavePlus's Contain module."""
    expected = contain.FINAL_ACRES, contain.LINE_CHAINS
    rows = [["Contain", "", *(f"{value:g}" for value in expected)]]
    for cell_size_m in CONTAIN_CELL_SIZES_M:
        contained_recordings = [
            recording
            for recording in contain.record_attacks(cell_size_m, CONTAIN_FIRE_COUNT)
            if recording.outcome.contained
        ]
        actual = np.median(
            [contain.measure_area_and_line(recording) for recording in contained_recordings], axis=0
        )
        cells = (f"{a:.3g} ({a / b - 1:+.0%})" for a, b in zip(actual, expected, strict=True))
        rows.append(
            [
                f"Cells of {cell_size_m} m",
                f"{len(contained_recordings)} of {CONTAIN_FIRE_COUNT}",
                *cells,
            ]
        )
    _write_table("contain", ["", "Contained", "Acres", "Chains of line"], rows)


def _write_table(name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Replace the table that follows the marker `<!-- name -->` in `VALIDATION_PAGE`."""
    separator = ["---", *["--:"] * (len(header) - 1)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, separator, *rows))
    print(table)
    marker = f"<!-- {name} -->\n"
    write_text(
        VALIDATION_PAGE,
        re.sub(rf"{marker}(\|.*\n)*", marker + table, VALIDATION_PAGE.read_text(encoding="utf-8")),
    )


def _write_figure(name: str, figure: Figure) -> None:
    save_figure(figure, VALIDATION_PAGE.parent / "images" / f"validation-{name}.png", dpi=100)


def main(
    landscapes: Annotated[Path | None, Parameter(env_var="ESP_FIRE_LANDSCAPES")] = None,
    validation: Annotated[Path | None, Parameter(env_var="ESP_FIRE_VALIDATION")] = None,
    *,
    peer_python: Annotated[Path | None, Parameter(env_var="ESP_FIRE_PEER_PYTHON")] = None,
) -> None:
    """Validate the fire model. Sections whose inputs are not given are left unchanged.

    Args:
        landscapes: The directory that contains `dogrib` and `landfire_2022`.
        validation: The directory that contains the references, `dogrib` and `fbp`.
        peer_python: An interpreter that has pyretechnics.
    """
    for write_report in report_ellipses, report_spread_rates, report_us_rates, report_containment:
        write_report()
    if validation:
        report_fbp_rates(validation)
    else:
        print("Not measured: the FBP cases, which need VALIDATION.")
    if landscapes and validation:
        report_dogrib(landscapes, validation)
    else:
        print("Not measured: Dogrib, which needs LANDSCAPES and VALIDATION.")
    if landscapes and peer_python:
        report_landfire(landscapes, peer_python)
    else:
        print("Not measured: LANDFIRE, which needs LANDSCAPES and --peer-python.")


if __name__ == "__main__":
    cyclopts.run(main)
