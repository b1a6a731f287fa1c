"""Lookup tables for the fuel types of the Canadian FBP system, computed with cffdrs-fire."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fire_sim.gis.optional_imports import import_optional
from fire_sim.world.fuel_types import (
    BUIS,
    CONIFER_PERCENT,
    CURED_PERCENT,
    DEAD_FIR_PERCENT,
    FBP_SLOPES,
    FFMCS,
    FOLIAR_MOISTURE_PERCENT,
    SPREAD_INDICES,
    FbpType,
    round_for_storage,
)

with import_optional("the rates of Canadian fuel types come from cffdrs-fire"):
    from cffdrs import cffbps


def create_fbp_type(
    kind: str,
    percent: float | None = None,
    *,
    cured_percent: float = CURED_PERCENT,
    grass_kg_per_m2: float = 0.35,
    foliar_moisture_percent: float = FOLIAR_MOISTURE_PERCENT,
) -> FbpType:
    """Compute the lookup tables of an FBP fuel type.

    Args:
        kind: The name of the type, such as `C-2`, `M-1` or `O-1b`.
        percent: The percentage of conifer in M-1 and M-2, or of dead fir in M-3 and M-4.
        cured_percent: The percentage of the grass that is dead, in O-1a and O-1b.
        grass_kg_per_m2: The grass fuel load, which affects only the intensity.
        foliar_moisture_percent: The moisture of live needles, which sets the crowning threshold.
    """
    stand_inputs = {
        "code": cffbps.fbpFTCode_AlphaToNum_LUT[kind.replace("-", "")],
        "pc": CONIFER_PERCENT if percent is None else percent,
        "pdf": DEAD_FIR_PERCENT if percent is None else percent,
        "gcf": cured_percent,
        "gfl": grass_kg_per_m2,
        "fmc": foliar_moisture_percent,
    }
    # The initial spread index (ISI) is not a library input, so vary it by FFMC and then by wind.
    ffmc_sweep, winds = np.linspace(10, 101, 400), np.arange(1, 120, 0.5)
    ffmcs, winds = np.r_[ffmc_sweep, np.full_like(winds, 101)], np.r_[0 * ffmc_sweep, winds]
    isi, surface_rate, crown_rate, csfi, cfc, cfb = _run_fbp(
        "isi rsi cros csfi cfc cfb", ffmc=ffmcs, ws=winds, **stand_inputs
    )
    log_sample_isi, log_isi = np.log(SPREAD_INDICES), np.log(isi)

    back_rate, rsi = _run_fbp("bros rsi", bui=BUIS, **stand_inputs)
    [consumption_by_bui] = _run_fbp("sfc", bui=BUIS, ffmc=0, **stand_inputs)
    [consumption_by_ffmc] = _run_fbp("sfc", ffmc=FFMCS, **stand_inputs)
    [slope_winds] = _run_fbp(
        "wse", ffmc=FFMCS[:, None], slope=np.round(100 * FBP_SLOPES), **stand_inputs
    )
    return FbpType(
        name=kind if percent is None else f"{kind} ({percent:g}%)",
        is_grass=kind.startswith("O"),
        surface_m_per_min=round_for_storage(
            np.exp(np.interp(log_sample_isi, log_isi, np.log(surface_rate)))
        ),
        crown_m_per_min=round_for_storage(np.interp(log_sample_isi, log_isi, crown_rate))
        if crown_rate.any()
        else None,
        buildup_effect=round_for_storage(back_rate / rsi),
        burnt_kg_per_m2=round_for_storage(consumption_by_bui),
        litter_kg_per_m2=round_for_storage(consumption_by_ffmc - consumption_by_ffmc[0]),
        crown_kg_per_m2=round_for_storage(cfc[-1] / cfb[-1] if cfb[-1] else 0),
        crowning_kw_per_m=round_for_storage(csfi[-1]),
        slope_wind_kmh=round_for_storage(slope_winds.clip(0)),
    )


def _run_fbp(outputs: str, code: Any, **overrides: Any) -> list[NDArray[np.float64]]:
    """Return the `outputs`, a space-separated list of the library's names, for fuel type `code`.

    Except for `overrides`, the inputs are flat ground, no wind, and the maximum FFMC and BUI.
    """
    inputs = {"ffmc": 101, "bui": BUIS[-1], "ws": 0, "slope": 0} | overrides
    arrays = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
    shape = arrays["ffmc"].shape
    model: Any = cffbps.FBP()
    model.initialize(
        fuel_type=np.full(shape, code),
        out_request=outputs.split(),
        **{name: array.astype(float) for name, array in arrays.items()},
        # These affect only the fire's direction, and the foliar moisture, which `fmc` overrides.
        **{"wx_date": 20000701, "lat": 55.0, "long": -110.0, "elevation": 0, "aspect": 0, "wd": 0},
    )
    return [np.nan_to_num(values) for values in model.runFBP()]
