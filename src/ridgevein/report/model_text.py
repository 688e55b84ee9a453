"""What a trained detector is, as a record and for the terminal."""

from collections.abc import Iterator
from typing import Any

from ridgevein.core.errors import listing
from ridgevein.core.names import LIVE, SPOOF
from ridgevein.core.settings import portable
from ridgevein.method.model import Model
from ridgevein.report.formats import Cell, Rate, Table, as_text, wrapped

_FEW_IMAGES = 60


def model_facts(model: Model) -> dict[str, Any]:
    return {
        "method": model.method.table_name,
        "modality": model.method.modality,
        "threshold": model.threshold,
        "guard": bool(model.method.guard) and not model.method.any_size,
        "sensors": list(map(_sensor_facts, model.sensors)),
        "spec": portable(model.method.filled_in()),
    }


def _sensor_facts(model: Model) -> dict[str, Any]:
    facts = {key: value for key, value in model.about.items() if key != "asked"}
    facts |= {"image_size": model.image_size, "dpi": getattr(model.preprocess, "dpi", None)}
    for rate, kind in (("bpcer", LIVE), ("apcer", SPOOF)):
        scores, facts[rate] = model.held_out.get(kind, ()), None
        if len(scores):
            errors = int(((model.held_out[kind] >= model.threshold) != (kind == LIVE)).sum())
            facts[rate] = {"rate": errors / len(scores), "errors": errors, "of": len(scores)}
    return facts


def model_text(facts: dict[str, Any]) -> str:
    guard = "refuses images unlike the training images" if facts["guard"] else "none"
    head = {
        "Method": f"{facts['method']}, for {facts['modality']}",
        "Threshold": f"{facts['threshold']:.6g}",
        "Guard": guard,
    }
    blocks = [head, *map(_sensor_lines, facts["sensors"])]
    text = "\n\n".join("\n".join(wrapped(f"{k}: {v}") for k, v in each.items()) for each in blocks)
    if any(each["bpcer"] for each in facts["sensors"]):
        text += "\n\n" + wrapped(
            "These rates are from the images that placed the threshold, or from training, so "
            "expect somewhat more. `ccp eval --model` measures them on a test set."
        )
    return text


def _sensor_lines(facts: dict[str, Any]) -> dict[str, str]:
    size = "x".join(map(str, facts["image_size"] or ())) or "several sizes"
    named = [facts.get("sensor"), size, facts["dpi"] and f"{facts['dpi']} dpi"]
    lines = {"Sensor": ", ".join(filter(None, named)), "Trained on": "not recorded"}
    if "live" in facts:
        materials = f" ({listing(facts['materials'])})" if facts["materials"] else ""
        source = f", from {facts['data']} ({facts['scope']})" if "data" in facts else ""
        lines["Trained on"] = (
            f"{facts['live']:,} live and {facts['spoofs']:,} spoof images{materials}{source}"
        )
    if facts.get("tuned"):
        lines["Tuned"] = tuned_text(facts["tuned"])
    if moved := facts.get("recalibrated"):
        lines["Calibrated"] = (
            "on {images:,} live images; the threshold moved by {shift:+.3g}".format(**moved)
        )
    for key in ("bpcer", "apcer"):
        if found := facts[key]:
            text = (
                f"{Rate(found['rate'])}%, or {found['errors']:,} of {found['of']:,} held-out images"
            )
            if found["errors"] < found["of"] < _FEW_IMAGES:
                text += f"; with so few, it could well be {_upper_bound(found):.0%}"
        elif key == "apcer" and facts.get("spoofs") == 0:
            text = "unmeasured: it has seen no spoof, so nothing tells how many it lets in"
        elif key == "apcer" and facts["bpcer"] and not moved:
            text = "unmeasured: all its spoofs are of one subject or finger"
        else:
            text = "unmeasured: no such image was held out in training"
        lines[f"Expected {key.upper()}"] = text
    by_image = "live" in facts and facts.get("live_groups") == facts["live"]
    if by_image and facts["bpcer"] and not moved and not facts["development"]:
        lines["Caution"] = "images were held out singly; if a finger gave several, expect far worse"
    return lines


def _upper_bound(found: dict[str, int]) -> float:
    """Clopper and Pearson's, at 95%."""
    from scipy.special import betaincinv

    return betaincinv(found["errors"] + 1, found["of"] - found["errors"], 0.95)


def more_spoofs(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    """For each sensor on which a new threshold lets more spoofs in."""
    for old, new in zip(before["sensors"], after["sensors"], strict=True):
        moved = new.get("recalibrated")
        if old["apcer"] and new["apcer"]["errors"] > old["apcer"]["errors"]:
            rise = f"from {Rate(old['apcer']['rate'])}% to {Rate(new['apcer']['rate'])}%"
        elif moved != old.get("recalibrated") and moved["shift"] < 0 and not old["apcer"]:
            rise = "with the lower threshold, by an unmeasured amount"
        else:
            continue
        where = f" on {old['sensor']}" if old.get("sensor") else ""
        yield f"The APCER rises {rise}{where}."


def tuned_text(chosen: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in chosen.items())


def learned_comparisons(model: Model) -> list[dict[str, Any]]:
    """Of each plain CCP descriptor, with coefficients numbered from 1 as in the paper."""
    found = []
    for descriptor, state in model.descriptors:
        if descriptor.name == "ccp":
            bits = descriptor.model_dump()["bits"]
            columns = (state[key].tolist() for key in ("pairs", "deltas", "differences"))
            found += [
                {
                    "histogram": n // bits + 1,
                    "bit": n % bits,
                    "i": i + 1,
                    "j": j + 1,
                    "delta": delta,
                    "difference": gap,
                }
                for n, ((i, j), delta, gap) in enumerate(zip(*columns, strict=True))
            ]
    return found


def training_text(record: dict[str, Any]) -> str:
    summary = model_text(record)
    if refused := record["training_images_refused"]:
        summary += f"\n\n{refused:,} training image(s) held no finger and were left out."
    rows: list[list[Cell]] = [
        [
            row["histogram"],
            row["bit"],
            row["i"],
            row["j"],
            f"{row['delta']:+.2f}",
            Rate(row["difference"]),
        ]
        for row in record["comparisons"]
    ]
    header = ["Histogram", "Bit", "i", "j", "delta", "Frequency difference, %"]
    table = Table("", "Learned comparisons: c_i + delta > c_j", header, rows)
    return f"{as_text([table])}\n\n{summary}" if rows else summary
