"""The `esp-fire benchmark` command."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter
from rich.console import Console
from rich.text import Text

import esp_fire
from esp_fire.cli.console import JsonFlag, print_notes, print_result, print_status
from esp_fire.cli.study import track_study_progress
from fire_sim.core.validation import InputError
from fire_sim.gis.settings import FuelSystem

if TYPE_CHECKING:
    from esp_fire.study.reporting.scoreboard import Scoreboard
    from esp_fire.study.reporting.statistics import Interval


def benchmark(
    *controllers: str,
    scenario: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    maps: Path | None = None,
    fuel_system: FuelSystem | None = None,
    table: Path | None = None,
    fires: int | None = None,
    seed: int = 0,
    stream: Literal["test", "validation"] = "test",
    out: Path | None = None,
    jobs: int | None = None,
    markdown: bool = False,
    json: JsonFlag = False,
) -> None:
    """Evaluate controllers and the references on the ten benchmark scenarios, or on real maps.

    The references are `flank`, `constant`, `random`, the untrained `planner`, `general`, and the
    shipped controller of each scenario.

    Args:
        controllers: Any number of controllers, named as for `evaluate`. `{scenario}` in a name is
            replaced by the name of each scenario.
        scenario: One or more scenario names or files, `basic` or `hard`. By default all ten,
            or none with `--maps`.
        maps: A directory of maps to import with default options and score. A map is a case
            directory or an `.lcp` file, at any depth.
        fuel_system: The fuel system of the maps that have no lookup table.
        table: A table of fuel codes for those maps. By default a map's own `fuel_codes.csv`.
        fires: The number of test fires per scenario. By default 1,000, but 100 for `large` and
            500 for a map.
        seed: The seed that selects the test fires, which are the same for every controller.
        stream: `validation` to score on validation fires, for tuning.
        out: The output directory for the report and the per-fire results. With it, an interrupted
            command continues where it stopped.
        jobs: The process count, by default one per core. Results do not depend on it.
        markdown: Print the tables in Markdown.
    """
    from esp_fire.study.reporting.report import REPORT_FILE

    if markdown and json:
        raise InputError("expected either --markdown or --json, not both")
    start_time, scenarios = time.perf_counter(), ",".join(scenario).split(",") if scenario else None
    with track_study_progress("the same command" if out else None) as update_progress:
        result = esp_fire.benchmark(
            *controllers,
            scenarios=scenarios,
            maps=maps,
            fuel_system=fuel_system,
            table=table,
            stream=stream,
            fires=fires,
            seed=seed,
            out=out,
            jobs=jobs,
            progress=lambda finished, failed, total: update_progress(finished + failed, 0, total),
        )
    report_path = str(out / REPORT_FILE) if out else None
    if json or markdown:
        data = result.to_dict() | {
            "seconds": time.perf_counter() - start_time,
            "report": report_path,
        }
        print_result(data, json, result.markdown().rstrip())
    else:
        Console(soft_wrap=True).print(Text("\n").join(_format_table(result)))
    print_notes(result.notes)
    if report_path:
        print_status(f"The report is {report_path}")
    if result.import_errors or any(
        score.status == "failed"
        for scores in result.scenarios.values()
        for score in scores.values()
    ):
        raise SystemExit(1)


def _format_table(result: Scoreboard) -> Iterator[Text]:
    """Yield the table's lines. User controllers are bold, and significant differences coloured."""
    from esp_fire.study.reporting.columns import COLUMNS
    from esp_fire.study.reporting.scoreboard import BASELINE, LOSS_RATIO_COLUMN

    width = max(12, *map(len, result.controllers))
    difference_column = COLUMNS["contained_difference"]

    def format_row(
        name: str, loss: str, ratio: Text, contained: str, gain: Text, crews: str
    ) -> Text:
        ratio.align("left", max(len(ratio), 22))
        gain.align("left", max(len(gain), 22))
        return Text.assemble(
            f"  {name:<{width}}{loss:>8}  ", ratio, f"{contained:>6} ", gain, crews
        )

    def format_interval(
        interval: Interval, parts: list[str], null_value: float, better_sign: int
    ) -> Text:
        """Colour the estimate if `interval` excludes `null_value`: green on the better side."""
        estimate, low, high = parts
        sign = (interval.low > null_value) - (interval.high < null_value)
        colour = {better_sign: "green", -better_sign: "red"}.get(sign, "")
        return Text.assemble((f"{estimate:>6}", colour), (f" ({low}, {high})" * bool(low), "dim"))

    yield Text(f"{'':<{width}}{'':>10}  {'':<19}{'Contained':<32}Crews", "bold")
    ratio_heading, gain_heading = Text(f"  Ratio to {BASELINE}"), Text(f"  Points over {BASELINE}")
    yield Text.assemble(
        format_row("", "Loss", ratio_heading, "", gain_heading, " lost"), style="bold"
    )
    for heading, scores in result.get_sections().items():
        fire_count = max(score.fires for score in scores.values())
        yield Text.assemble("\n", (heading, "bold cyan"), (f"  {fire_count:,} fires", "dim"))
        for name, score in scores.items():
            if score.error:
                yield Text(f"  {name:<{width}}  {score.status}", "yellow")
                continue
            ratio, gain = score.loss_ratio, score.contained_difference
            ratio_text = format_interval(
                ratio, list(map(LOSS_RATIO_COLUMN.format_number, ratio)), 1, better_sign=-1
            )
            gain_text = format_interval(
                gain, list(map(difference_column.format_number, gain)), 0, better_sign=1
            )
            if name == BASELINE:
                ratio_text, gain_text = Text(f"{LOSS_RATIO_COLUMN.format_number(1):>6}"), Text()
            contained, crews = f"{score.contained:.1%}", f"{score.crews_lost:>5,}"
            text = format_row(name, f"{score.loss:,.0f}", ratio_text, contained, gain_text, crews)
            text.style = "bold" if name in result.user_controllers else ""
            yield text
    yield Text(
        "\nLoss is the geometric mean over all fires, and a ratio below 1 is better.\n"
        f"95% intervals are in parentheses, paired with {BASELINE} on the same fires.",
        "dim",
    )
