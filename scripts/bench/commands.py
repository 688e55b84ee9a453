"""Each command from a cold process, once its loops are compiled."""

from pathlib import Path

from bench import data
from bench.measuring import CONFIGS, Cost, on, program, table


def one_at_a_time(scratch: Path) -> str:
    prints, fingers = data.prints(scratch / "prints", 400), data.fingers(scratch / "fingers", 12)
    model, gallery, run = scratch / "model", scratch / "gallery", scratch / "run"
    spec, image = [CONFIGS / "ccp.yaml", *on(prints)], min(prints.rglob("*.png"))
    finger = fingers / "001/left/index_1.png"
    for subject in range(2, 13):
        program("vein", "enroll", gallery, subject, fingers / f"{subject:03}", "--force")
    commands = {
        "bound: Python importing NumPy, numba and OpenCV": [
            "python",
            "-c",
            "import numpy, numba, cv2",
        ],
        "`ccp --help`": ["ccp", "--help"],
        "`ccp train`, 200 images": ["ccp", "train", *spec, "--model", model],
        "`ccp eval --model`, 200 images": ["ccp", "eval", *spec, "--model", model, "--out", run],
        "`ccp predict`, one image": ["ccp", "predict", model, image],
        "`ccp explain`": ["ccp", "explain", model, image, "--out", scratch / "why.png"],
        "`ccp info`": ["ccp", "info", model],
        "`vein inspect`, 72 images": ["vein", "inspect", fingers],
        "`vein enroll`, six images": ["vein", "enroll", gallery, "1", finger.parent],
        "`vein verify`": ["vein", "verify", gallery, "1", finger],
        "`vein verify`, three frames, with `--explain`": [
            *("vein", "verify", gallery, "1", *sorted(finger.parent.iterdir())[:3]),
            *("--explain", scratch / "match.png"),
        ],
        "`vein enroll --best 3 --replace`": [
            *("vein", "enroll", gallery, "1", finger.parent, "--best", 3, "--replace")
        ],
        "`vein identify`, one image": ["vein", "identify", gallery, finger],
        "`vein list`": ["vein", "list", gallery],
        "`vein calibrate`, 12 fingers": ["vein", "calibrate", gallery, "--fmr", 0.05],
        "`ridgevein check`, 400 images": ["ridgevein", "check", *spec],
        "`ridgevein features`, 400 images": [
            "ridgevein",
            "features",
            *spec,
            "--out",
            scratch / "f.npz",
        ],
        "`ridgevein metrics`, 200 scores": ["ridgevein", "metrics", run / "scores.csv"],
        "`ridgevein report`, one run": ["ridgevein", "report", run],
        "`ridgevein list`": ["ridgevein", "list"],
    }
    costs: dict[str, Cost] = {
        name: min(program(*each) for _ in range(3)) for name, each in commands.items()
    }
    costs["`vein backup`"] = program("vein", "backup", gallery, scratch / "copy")
    costs["`vein enroll --from --force`, 72 images"] = program(
        "vein", "enroll", scratch / "all", "--from", fingers, "--force"
    )
    costs["`vein remove`"] = program("vein", "remove", gallery, "1")
    costs["`ridgevein demo`"] = program("ridgevein", "demo", "--out", scratch / "demo")
    return table(
        ["Command", "Seconds", "Peak MB"], [[name, *cost.cells()] for name, cost in costs.items()]
    )
