"""Metrics for anyone's score file, in ridgevein's columns or bob's."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ridgevein.csvfile import read_table
from ridgevein.errors import InputError
from ridgevein.metrics.bootstrap import Bootstrap
from ridgevein.metrics.curve import Curve, threshold_for_fpr
from ridgevein.metrics.decisions import require_both_kinds
from ridgevein.metrics.liveness import liveness_summary
from ridgevein.metrics.recognition import recognition_summary, shared_codes
from ridgevein.stages import LOWEST_SCORE, Array

_IDS = ["probe_subject_id", "bio_ref_subject_id"]
_OLDER_BOB_IDS = {
    "probe_reference_id": "probe_template_id",
    "bio_ref_reference_id": "bio_ref_template_id",
}
_DECISIONS = ["live", "spoof", "none"]
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def score_file_metrics(
    path: Path,
    threshold: float | None = None,
    development: Path | None = None,
    fpr: float | None = None,
    distances: bool = False,
) -> dict[str, Any]:
    """The threshold is the one given, or the development file's, or the file's own decisions."""
    if threshold is not None and (development or not np.isfinite(threshold)):
        raise InputError("give either a finite --threshold or --dev")
    if fpr is not None and not (development and 0 < fpr < 1):
        raise InputError("--fpr is a rate between 0 and 1 to meet on the --dev file")
    table, positive = _read(path / "scores.csv" if path.is_dir() else path, distances)
    sign = -1 if distances else 1
    cut = None if threshold is None else sign * threshold
    if development:
        cut = _development_threshold(development, fpr, distances, "is_bonafide" in table)
    accepted = None if cut is None else (table.score >= max(cut, LOWEST_SCORE / 2)).to_numpy()
    if "is_bonafide" in table:
        if accepted is None and "decision" in table:
            accepted = (table.decision.str.lower() == "live").to_numpy()
        task, summary = "liveness", liveness_summary(*_for_liveness(table, positive, accepted))
    else:
        task, summary = "recognition", recognition_summary(table, accepted)
    shown = None if cut is None else sign * cut
    return {"task": task, **summary.metrics, "threshold": shown}


def _read(path: Path, distances: bool) -> tuple[pd.DataFrame, Array]:
    """The table with higher scores better, and which rows are live or genuine."""
    table = read_table(path, ["score"], "score".__eq__)
    if "is_bonafide" not in (names := set(table)) and not names >= set(_IDS):
        raise InputError(f"{path}: expected a column is_bonafide, or both {' and '.join(_IDS)}")
    table = table.rename(columns={k: v for k, v in _OLDER_BOB_IDS.items() if v not in names})
    if "decision" in table and (table.decision == "").all():
        del table["decision"]
    words = {"is_bonafide": list(_TRUTH), "decision": _DECISIONS}
    for name in [name for name in words if name in table] if "is_bonafide" in table else _IDS:
        valid = table[name].str.lower().isin(words[name]) if name in words else table[name] != ""
        if not valid.all():
            line, expected = valid.idxmin(), " or ".join(words.get(name, ["an ID"]))
            raise InputError(
                f"{path}, line {line}: {name} is '{table[name][line]}'; expected {expected}"
            )
    if "is_bonafide" in table:
        positive = table.is_bonafide.str.lower().map(_TRUTH).to_numpy(bool)
        kinds = "live", "spoof"
    else:
        _, (probes, references) = shared_codes(*(table[name] for name in _IDS))
        positive, kinds = probes == references, ("genuine", "impostor")
        _require_no_self_comparisons(path, table[positive])
    try:
        require_both_kinds(positive, kinds)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if distances:
        table["score"] = table.score.where(table.score <= LOWEST_SCORE, -table.score)
    _require_direction(path, table.score.to_numpy(), positive, kinds, distances)
    return table, positive


def _require_no_self_comparisons(path: Path, genuine: pd.DataFrame) -> None:
    """If every genuine pair has equal IDs, they are only named after their subject."""
    if set(columns := _OLDER_BOB_IDS.values()) <= set(genuine):
        same = np.equal(*(genuine[name].to_numpy() for name in columns))
        if same.any() and not same.all():
            raise InputError(
                f"{path}, line {genuine.index[same][0]}: an image is compared with itself"
            )


def _require_direction(
    path: Path, scores: Array, positive: Array, kinds: tuple[str, str], distances: bool
) -> None:
    """Refuse scores that are worse than chance by more than a weak method's luck."""
    judged = scores > LOWEST_SCORE
    positives, negatives = scores[positive & judged], np.sort(scores[~positive & judged])
    if not len(positives) or not len(negatives):
        return
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    if beaten.mean() / (2 * len(negatives)) < 0.3:
        look, advice = ("similarities", "leave out") if distances else ("distances", "add")
        raise InputError(
            f"{path}: {kinds[0]} scores are mostly {'above' if distances else 'below'} {kinds[1]} "
            f"ones, so they look like {look}; {advice} --distances"
        )


def _development_threshold(path: Path, fpr: float | None, distances: bool, liveness: bool) -> float:
    table, positive = _read(path, distances)
    if ("is_bonafide" in table) != liveness:
        raise InputError(f"{path}: one file has liveness scores, and the other recognition scores")
    curve = Curve(table.score.to_numpy(), positive)
    if fpr is None:
        return curve.eer_threshold()
    if curve.misses_at(fpr) is None:
        raise InputError(
            f"{path}: {len(curve.negatives):,} negative scores cannot support --fpr {fpr:g}"
        )
    return threshold_for_fpr(curve.negatives, fpr)


def _for_liveness(
    table: pd.DataFrame, live: Array, accepted: Array | None
) -> tuple[pd.DataFrame, Array | None, Bootstrap]:
    table = table.assign(
        is_bonafide=live, path=table.get("path", ""), attack_type=table.get("attack_type", "")
    )
    column = next(
        (n for n in ("subject", "claimed_id") if n in table and (table[n] != "").all()), None
    )
    # Past this many rows, blocks of them stand in for single ones, to bound the memory.
    units = table[column].astype(str) if column else np.arange(len(table)) % 10_000
    codes, names = pd.factorize(units, sort=True)
    return table, accepted, Bootstrap("subject" if column else "row", names.tolist(), codes)
