"""Presentation-attack metrics, as in the CCP paper and ISO/IEC 30107-3."""

from typing import Any

import numpy as np
import pandas as pd

from ridgevein.metrics.bootstrap import Bootstrap
from ridgevein.metrics.decisions import (
    Summary,
    decision_rates,
    paired_record,
    require_both_kinds,
    summarise,
    worst_rows,
)
from ridgevein.stages import LOWEST_SCORE, Array

APCER_POINTS = (0.01, 0.05, 0.1)


def liveness_summary(table: pd.DataFrame, accepted: Array | None, bootstrap: Bootstrap) -> Summary:
    """From columns path, is_bonafide, attack_type and score. Undecided images count as rejected."""
    scores, live = table.score.to_numpy(), table.is_bonafide.to_numpy()
    require_both_kinds(live, ("live", "spoof"))
    (metrics, curves), misses, resampled = summarise(
        scores, live, accepted, bootstrap, APCER_POINTS
    )
    decided = scores > LOWEST_SCORE
    metrics["counts"] |= {
        "no_decision_live": int((~decided & live).sum()),
        "no_decision_spoof": int((~decided & ~live).sum()),
    }
    metrics["bpcer_at_apcer"] = {str(rate): misses[rate] for rate in APCER_POINTS}
    if accepted is None:
        metrics |= dict.fromkeys(("apcer", "npcer", "bpcer", "ace"))
    else:
        metrics |= attack_rates(accepted, live)
        metrics["decided_only"] = attack_rates(accepted[decided], live[decided])
        materials = _by_material(
            table.attack_type.astype(str).to_numpy(), accepted, live, bootstrap
        )
        worst = max(materials.values(), key=lambda each: each["rate"])
        metrics |= {"apcer_by_material": materials, "apcer_worst": worst["rate"]}
        metrics["intervals"] |= {
            "apcer": metrics["intervals"]["fpr"],
            "apcer_worst": worst["interval"],
            "npcer": bootstrap.interval(1 - resampled["tpr"], live),
            "ace": bootstrap.interval((resampled["fpr"] + 1 - resampled["tpr"]) / 2),
        }
        metrics["intervals"]["ace"] = widened_ace_interval(metrics)
        curves |= paired_record(bootstrap, "accuracy", resampled["accuracy"])
    curves["worst"] = [
        {"images": [row.path], "positive": bool(row.is_bonafide), "score": row.score}
        for row in table.iloc[worst_rows(scores, live, accepted)].itertuples()
    ]
    return Summary(metrics, curves)


def widened_ace_interval(metrics: dict[str, Any]) -> list[float]:
    """Resampling sees no doubt in a class without errors, so both classes' own bounds are added."""
    (low, high), keys = metrics["intervals"]["ace"], ("apcer", "npcer")
    if all(metrics[key] for key in keys):
        return [low, high]
    reach = np.hypot(*(metrics["intervals"][key][1] - metrics[key] for key in keys)) / 2
    return [low, max(high, metrics["ace"] + float(reach))]


def attack_rates(accepted: Array, live: Array) -> dict[str, float | None]:
    rates = decision_rates(accepted, live)
    apcer, npcer = rates["fpr"], float((~accepted[live]).mean()) if live.any() else None
    ace = None if apcer is None or npcer is None else (apcer + npcer) / 2
    return {
        "accuracy": rates["accuracy"],
        "apcer": apcer,
        "npcer": npcer,
        "bpcer": npcer,
        "ace": ace,
    }


def _by_material(
    materials: Array, accepted: Array, live: Array, bootstrap: Bootstrap
) -> dict[str, Any]:
    rates: dict[str, Any] = {}
    for material in np.unique(materials[~live]):
        rows = ~live & (materials == material)
        rates[material] = {
            "rate": float(accepted[rows].mean()),
            "errors": int(accepted[rows].sum()),
            "of": int(rows.sum()),
            "interval": bootstrap.interval(bootstrap.share(accepted, rows), rows),
        }
    return rates
