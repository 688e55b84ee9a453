"""The fast detector with few spoofs, on two sensors, and on a kind of spoof that is new."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from results.liveness_data import are_live, folds, trained
from results.running import DATA, ROOT, config, run
from ridgevein import Model
from ridgevein.core.workers import Workers
from ridgevein.method.sensors import for_several_sensors
from ridgevein.report.formats import Table, as_markdown
from ridgevein.report.plots import house_style

_SENSORS = {"Biometrika": "livdet2011", "Hi_Scan": "livdet2015"}
_SPOOFS = (0, 1, 3, 10, 30)
_DRAWS = {"Biometrika": 2, "Hi_Scan": 1}
_SMOOTH = "002"  # the one person whose gelatine fakes are smooth and dark; the others' are rough


def _rates(trials: list[tuple[Model, list[Path]]]) -> np.ndarray:
    """APCER, BPCER and ACE in percent, pooled."""
    with Workers() as workers:
        found = [v for m, paths in trials for v in workers.map(m.judge, paths, len(paths), "")]
    accepted = np.array(list(map(bool, found)))
    live = np.concatenate([are_live(paths) for _, paths in trials])
    rates = 100 * accepted[~live].mean(), 100 * (~accepted[live]).mean()
    return np.array([*rates, np.mean(rates)])


def _cells(rates: list[np.ndarray]) -> list[str]:
    return [f"{ace:.1f} ({apcer:.0f}, {bpcer:.0f})" for apcer, bpcer, ace in rates]


def _with_spoofs(sensor: str, count: int) -> np.ndarray:
    rng, trials = np.random.default_rng(count), []
    for train, test in [*folds(sensor)] * (_DRAWS[sensor] if count else 1):
        live = are_live(train)
        kept = [*np.flatnonzero(live), *rng.choice(np.flatnonzero(~live), count, replace=False)]
        trials.append((trained([train[n] for n in sorted(kept)]), test))
    print(sensor, count, rates := _rates(trials), flush=True)
    return rates


def _across(out: Path, source: str, target: str) -> np.ndarray:
    keys = f"dataset.path={DATA / source}", f"protocol.path={DATA / target}"
    (found,) = run(config("liveness-fast"), out, "protocol=cross-sensor", *keys)
    return 100 * np.array([found.metrics[key] for key in ("apcer", "bpcer", "ace")])


def _rough_after_smooth(**descriptor) -> np.ndarray:
    trials = []
    for train, test in folds("Hi_Scan"):
        if not test[0].name.startswith(_SMOOTH):
            kept = [path for path in train if "Live" in path.parts or path.name.startswith(_SMOOTH)]
            trials.append((trained(kept, **descriptor), test))
    return _rates(trials)


def page(out: Path) -> str:
    curve = {count: [_with_spoofs(sensor, count) for sensor in _SENSORS] for count in _SPOOFS}
    whole = {s: [(trained(train), test) for train, test in folds(s)] for s in _SENSORS}
    curve["all"] = [_rates(whole[sensor]) for sensor in _SENSORS]
    _draw(curve, ROOT / "results/liveness-own-sensor.png")

    ((first, its_test),) = whole["Biometrika"]
    both = [(for_several_sensors([first, model]), test) for model, test in whole["Hi_Scan"]]
    folders = list(_SENSORS.values())
    sensors = {
        "that sensor": curve["all"],
        "both, in one model": [_rates([(both[0][0], its_test)]), _rates(both)],
        "the other sensor": [_across(out, *folders[::way]) for way in (-1, 1)],
        "the other, and this one's live prints": curve[0],
    }
    kinds = [
        ["rough", "smooth", "true", *_cells([_rates(whole["Hi_Scan"][:1])])],
        ["smooth", "rough", "true", *_cells([_rough_after_smooth()])],
        ["smooth", "rough", "false", *_cells([_rough_after_smooth(flaws=False)])],
    ]

    def table(title: str, first: str, rows: dict) -> str:
        lines = [[str(name), *_cells(rates)] for name, rates in rows.items()]
        return as_markdown([Table("", title, [first, *_SENSORS], lines)])

    header = ["Trained on", "Tested on", "flaws", "Hi_Scan"]
    return f"""\
# The fast detector on a user's own sensor

`configs/liveness-fast.yaml` with its guard, at its own threshold, on subsets. Each cell is the ACE
in percent, with the APCER and the BPCER in brackets. A refused image counts as rejected.
Biometrika's 200 test images settled one choice in the design, to leave ridge widths alone at 500
dpi, which its training images also favour. Hi_Scan is pooled leave-one-subject-out on four people,
so each model knows only three; its figures are **development figures**. These models are trained
from Python, on the images in another order than the commands take, so a figure can differ by an
image from [the detectors' page](liveness-detectors.md).

{table("How many spoofs to make", "Spoof images in training", curve)}
![ACE against the number of spoof images](liveness-own-sensor.png)

The spoofs are drawn at random from the training images: twice for Biometrika, and once for each
Hi_Scan fold. All live training prints are used: 200 of Biometrika, and 60 of Hi_Scan.

{table("Several sensors", "Trained on", sensors)}
A model holds a detector for each sensor, so adapting to a new one from its live prints is the same
as training on those alone. On the other sensor, the guard is off.

{as_markdown([Table("", "A kind of spoof that training lacked", header, kinds)])}
Neither subset names more than one material, so `cross-material` cannot run on them. In its place,
Hi_Scan's fakes are model-labelled as smooth (one person's) or rough (the other three's).
"""


def _draw(curve: dict, out: Path) -> None:
    with house_style():
        figure = Figure((4.5, 2.8), dpi=110)
        axes = figure.subplots()
        for n, (sensor, style) in enumerate(zip(_SENSORS, ("ko-", "C0s--"), strict=True)):
            axes.plot(
                list(map(str, curve)), [each[n][2] for each in curve.values()], style, label=sensor
            )
        axes.set(xlabel="spoof images in training", ylabel="ACE, %", ylim=0)
        axes.grid()
        axes.legend()
        figure.savefig(out)
