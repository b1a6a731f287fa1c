"""Classification of an imported raster's fuel codes by its lookup, built-in and custom tables."""

from collections.abc import Mapping

from fire_sim.core.validation import InputError
from fire_sim.gis.fuels.farsite_files import CUSTOM_NUMBERS, read_conversions
from fire_sim.gis.fuels.real_types import find_real_type
from fire_sim.gis.fuels.tables import (
    FUEL_SYSTEMS,
    US_SYSTEMS,
    FuelEntry,
    load_code_table,
    load_system_table,
    read_fuel_table,
    read_lookup_table,
)
from fire_sim.gis.importer.cell2fire import CaseFiles
from fire_sim.gis.maps import FuelRaster
from fire_sim.gis.settings import ImportSettings

MAX_UNKNOWN_FRACTION = 0.01
"""Unknown codes on a larger fraction of the map are taken to mean that the table is wrong."""


def resolve_code_files(
    raster: FuelRaster, case: CaseFiles, settings: ImportSettings
) -> ImportSettings:
    """Return `settings` with the case's conversion and custom fuel files that `raster` needs."""
    if raster.needs_conversion and not settings.table and len(case.conversions) == 1:
        settings = settings.replace(table=case.conversions[0])
    raster.check_conversion(bool(settings.table))
    if settings.custom_fuel_file or settings.fuel_system not in US_SYSTEMS:
        return settings
    numbers = set(raster.cell_counts)
    if settings.table and settings.table.suffix.lower() == ".cnv":
        conversions = read_conversions(settings.table)
        numbers = {conversions.get(code, code) for code in numbers}
    elif settings.table:
        numbers -= read_fuel_table(settings.table, settings.fuel_system).keys()
    numbers = numbers.intersection(CUSTOM_NUMBERS) - load_code_table(settings.fuel_system).keys()
    files = [
        file
        for file in case.custom_fuel_files
        if numbers and numbers & load_code_table(None, file).keys()
    ]
    if len(files) > 1:
        raise InputError(
            f"{raster.file}: its custom fuel models are defined in "
            f"{' and '.join(file.name for file in files)}; choose one with --custom-fuel-file"
        )
    return settings.replace(custom_fuel_file=files[0]) if files else settings


def classify_codes(
    raster: FuelRaster,
    case: CaseFiles,
    settings: ImportSettings,
    notes: list[str],
    warnings: list[str],
) -> dict[int, FuelEntry]:
    """Return the table entry of each code in `raster`, appending to `notes` and `warnings`."""
    system, table_names = settings.fuel_system, []
    table: Mapping[int, FuelEntry] = {}
    custom_entries = load_code_table(None, settings.custom_fuel_file)
    if settings.table:
        custom_entries |= read_fuel_table(settings.table, system, settings.custom_fuel_file)
    if case.lookup and not raster.cell_counts.keys() <= custom_entries.keys():
        system, table = read_lookup_table(case.lookup, system)
        table_names = [f"{case.lookup.name} ({system})"]
    elif system:
        table, table_names = load_code_table(system), [f"the {system} table"]
    elif not custom_entries:
        raise InputError(
            f"{raster.file}: the fuel system is never guessed (102 is water in FBP, and grass "
            f"in Scott and Burgan); give --fuel-system {'|'.join(FUEL_SYSTEMS)}, or a --table"
        )
    if case.lookup and system:
        # A lookup table often lists only some of its system's codes.
        system_entries = load_system_table(system)
        is_compatible = all(
            _is_compatible(entry, system_entries.get(code, entry)) for code, entry in table.items()
        )
        missing_codes = [
            code
            for code in raster.cell_counts
            if code in system_entries and code not in {*table, *custom_entries}
        ]
        if is_compatible and missing_codes:
            notes.append(
                f"The lookup table lacks {raster.format_code_counts(missing_codes)}, which "
                f"{system} defines."
            )
            table = {**system_entries, **table}
    table = {
        code: entry
        for code, entry in {**table, **custom_entries}.items()
        if code in raster.cell_counts
    }
    table_names += [file.name for file in (settings.custom_fuel_file, settings.table) if file]
    sources = " and ".join(table_names)
    for code, entry in table.items():
        if not entry.fuel_class:
            raise InputError(
                f"{raster.file}: code {raster.format_code_counts([code])} is {entry.fuel_type!r} "
                f"in {sources}, "
                "which is no known fuel type; correct it, or give the code a class in a --table"
            )
    if settings.custom_fuel_file or any(
        find_real_type(entry.get_fuel_name(not settings.no_real_types)) for entry in table.values()
    ):
        notes.append(
            f"Codes map to real fuel types according to {sources} (--no-real-types, or [codes] in "
            "the scenario file)."
        )
    else:
        notes.append(
            f"Codes map to grass, shrub or trees according to {sources} ([codes] in the scenario "
            "file). The spread rates of those classes are not calibrated."
        )

    if unknown_codes := [code for code in raster.cell_counts if code not in table]:
        cause = f"no class in {sources} for code {raster.format_code_counts(unknown_codes)}"
        if (
            sum(map(raster.cell_counts.__getitem__, unknown_codes))
            > MAX_UNKNOWN_FRACTION * raster.codes.size
        ):
            raise InputError(
                f"{raster.file}: {cause}; check --fuel-system, or give a --table, a CSV file with "
                "the columns code and class"
                + (", or a --custom-fuel-file (.fmd)" if system in US_SYSTEMS else "")
            )
        warnings.append(
            f"{raster.file.name}: {cause}, so those cells are bare ground; if that is wrong, "
            "change it under [codes] in the scenario file, or give a --table"
        )
    return {code: table.get(code, FuelEntry("bare", "UNKNOWN CODE")) for code in raster.cell_counts}


def _is_compatible(entry: FuelEntry, system_entry: FuelEntry) -> bool:
    """Return whether a lookup table's `entry` is compatible with the built-in `system_entry`."""
    fuels = {candidate.get_fuel_name(real_types=True) for candidate in (entry, system_entry)}
    return not entry.fuel_class or len(fuels) == 1 or fuels == {"bare", "road"}
