"""Few spoofs or none, several sensors, and seeing and moving a model's threshold."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from commands import ccp, metrics, refused, ridgevein, rows, sets, write_spec

from ridgevein import LivenessDetector, load_model, read_image
from ridgevein.datasets.synthetic.prints import synthetic_print
from ridgevein.io.images import write_image
from ridgevein.learning.folds import evenly_drawn, scarce_folds
from ridgevein.learning.score_maps import likelihood_ratio_map
from ridgevein.prints.imitations import imitated_cast, pressed, with_debris, without_pores
from ridgevein.report.model_text import model_facts, model_text, more_spoofs

SIZE = (144, 160)


def manifest(folder, lines, header="path,label,subject,split", **keys):
    (folder / "m.csv").write_text(
        "\n".join([header, *(",".join(map(str, each)) for each in lines)])
    )
    return write_spec(folder, "manifest", folder / "m.csv", **{"descriptor": "lbp"} | keys)


def listed(prints):
    return [
        (
            p,
            "live" if "Live" in p.parts else "spoof",
            p.name[:3],
            "test" if "Testing" in p.parts else "train",
        )
        for p in sorted(prints.rglob("*.png"))
    ]


def info(model):
    return json.loads(ccp("info", model, "--json").stdout)


@pytest.fixture(scope="module")
def new_live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "live"
    for finger in range(20):
        write_image(folder / f"{finger}.png", synthetic_print(0, 100 + finger, 0, True, SIZE))
    return folder


@pytest.mark.parametrize("descriptor", ["lbp", {"name": "tile-vote", "levels": 1, "hidden": 8}])
def test_live_prints_alone_train_a_model_that_says_what_it_cannot_know(
    prints, tmp_path, descriptor
):
    lines = [line for line in listed(prints) if line[1] == "live"]
    spec = manifest(tmp_path, lines, descriptor=descriptor, calibration={"folds": 2})
    assert "APCER: unmeasured" in ccp("train", spec, "--model", tmp_path / "m").stdout
    (sensor,) = info(tmp_path / "m")["sensors"]
    assert (sensor["spoofs"], sensor["apcer"]) == (0, None)
    assert sensor["bpcer"]["rate"] == pytest.approx(0.1, abs=0.05)

    assert (
        "unmeasured" in ccp("eval", spec, "--model", tmp_path / "m", "--out", tmp_path / "r").stdout
    )
    found = metrics(tmp_path / "r")
    assert found["bpcer"] == np.mean(
        [row["decision"] != "live" for row in rows(tmp_path / "r/scores.csv")]
    )
    assert found["apcer"] is found["accuracy"] is None

    model, rng = load_model(tmp_path / "m").bare(), np.random.default_rng(0)
    live = [read_image(line[0]) for line in lines if line[3] == "test"]
    rough = [with_debris(pixels, 1, rng) for pixels in live]
    assert np.median([model.judge(p).score for p in live]) > np.median(
        [model.judge(p).score for p in rough]
    )


def test_three_spoofs_get_a_threshold_that_stops_most_others(prints, tmp_path):
    lines = listed(prints)
    spoofs = [line for line in lines if line[1::2] == ("spoof", "train")]
    kept = [line for line in lines if line not in spoofs] + spoofs[::8]
    ccp("eval", manifest(tmp_path, kept, guard=None), "--out", tmp_path / "r")
    assert metrics(tmp_path / "r")["ace"] < 0.3


def test_a_known_database_without_its_spoofs_is_an_error(prints, tmp_path):
    shutil.copytree(prints, tmp_path / "db", ignore=shutil.ignore_patterns("Spoof"))
    spec = write_spec(tmp_path, "livdet", tmp_path / "db", descriptor="lbp")
    assert "no spoof training image" in refused(ccp, "train", spec, "--model", tmp_path / "m")


def test_the_estimator_takes_live_prints_alone(new_live):
    paths = sorted(new_live.iterdir())
    detector = LivenessDetector("lbp", guard=None).fit(paths, ["live"] * 20)
    assert (detector.predict(paths) == "live").mean() > 0.7
    assert "held out singly" in model_text(model_facts(detector.model_))


@pytest.mark.parametrize("faked", [[], [0], [0, 5], [7, 8, 9]])
def test_scarce_folds_keep_groups_whole_and_a_spoof_in_every_training_set(faked):
    groups = np.r_[np.arange(14) // 2, faked].astype(int)
    folds = scarce_folds(live := np.arange(len(groups)) < 14, groups, 3)
    assert set(folds[live]) == {0, 1, 2}
    for fold in range(3):
        assert not set(groups[folds == fold]) & set(groups[(folds != fold) & (folds >= 0)])
        assert (folds[~live] != fold).any() == bool(faked)


def test_a_large_class_is_drawn_from_end_to_end_and_a_small_one_whole():
    drawn = evenly_drawn(np.array([1, 1, 1, 0, 1, 1, 0, 1, 1]), 3)
    assert np.flatnonzero(drawn).tolist() == [0, 3, 4, 6, 8]


def test_many_spoofs_put_zero_between_the_classes_and_none_at_the_live_edge():
    scores = np.random.default_rng(0).normal([[3], [-1]], 1, (2, 4000)).ravel()
    live = np.arange(8000) < 4000
    slope, offset = likelihood_ratio_map(scores, live)
    assert (slope, -offset / slope) == pytest.approx((4, 1), rel=0.1)
    slope, offset = likelihood_ratio_map(scores[live], live[live])
    assert (slope * scores[live] + offset < 0).mean() == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize("flaw", [imitated_cast, pressed, with_debris, without_pores])
def test_an_imitation_keeps_the_ridges(flaw):
    live = synthetic_print(0, 0, 0, True)[120:250, 100:220]
    fake = flaw(live, 1, np.random.default_rng(0))
    assert 0.6 < abs(np.corrcoef(live.ravel(), fake.ravel())[0, 1]) < 1
    if flaw in (with_debris, without_pores):
        assert (fake <= live).all()


@pytest.fixture(scope="module")
def two_sensors(prints, tmp_path_factory):
    """The second has the same frame, and is darker and softer."""
    folder, lines = tmp_path_factory.mktemp("sensors"), []
    for n, (path, label, subject, split) in enumerate(listed(prints)):
        write_image(folder / f"{n}.png", cv2.GaussianBlur(read_image(path) // 2, (0, 0), 0.6))
        lines += [
            (path, label, subject, split, "A"),
            (f"{n}.png", label, f"b{subject}", split, "B"),
        ]
    return manifest(folder, lines, "path,label,subject,split,sensor")


def test_a_model_of_two_sensors_judges_each_as_its_own_model_would(two_sensors, tmp_path):
    ccp("train", two_sensors, "--model", tmp_path / "m")
    assert [each["sensor"] for each in info(tmp_path / "m")["sensors"]] == ["A", "B"]
    ccp("eval", two_sensors, "--model", tmp_path / "m", "--out", tmp_path / "both")
    ccp("eval", two_sensors, "--out", tmp_path / "B", *sets("dataset.sensor=B"))
    own = [row for row in rows(tmp_path / "both/scores.csv") if row.pop("sensor") == "B"]
    assert own == rows(tmp_path / "B/scores.csv")
    rates = metrics(tmp_path / "both")["breakdowns"]["sensor"]["B"]
    assert rates["fn"]["rate"] == metrics(tmp_path / "B")["bpcer"]
    (row,) = rows(ccp("predict", tmp_path / "m", two_sensors.parent / own[0]["path"]))
    assert float(row["score"]) == pytest.approx(float(own[0]["score"]))
    load_model(tmp_path / "m").sensors[1].save(tmp_path / "only-B")
    keys = "--out", tmp_path / "x", *sets("protocol={name: cross-sensor, sensor: B}")
    for given in (tmp_path / "m", tmp_path / "only-B"):
        assert "trained on B," in refused(ccp, "eval", two_sensors, "--model", given, *keys)


def test_each_sensor_is_left_out_and_adapting_takes_only_its_live_prints(two_sensors, tmp_path):
    for adapt, trained in ((0, 48), (12, 60)):
        keys = sets("protocol=cross-sensor", f"protocol.adapt={adapt}")
        ccp("eval", two_sensors, "--out", tmp_path, *keys)
        assert [(f["name"], f["training_images"]) for f in metrics(tmp_path)["folds"]] == [
            ("A", trained),
            ("B", trained),
        ]
        assert all(row["sensor"] == row["fold"] for row in rows(tmp_path / "scores.csv"))
    assert "B was trained without any spoof." in metrics(tmp_path)["notes"]


def test_a_named_sensor_is_left_out_too(two_sensors, tmp_path):
    for adapt, trained in ((0, 48), (12, 60)):
        keys = sets(f"protocol={{name: cross-sensor, sensor: b, adapt: {adapt}}}")
        ccp("eval", two_sensors, "--out", tmp_path / "r", *keys)
        found = metrics(tmp_path / "r")
        assert (found["data"]["title"], found["folds"][0]["training_images"]) == ("A to B", trained)


def test_adapting_never_joins_two_sets_whose_sensors_have_no_names(prints, tmp_path):
    spec = manifest(tmp_path, listed(prints))
    other = shutil.copy(tmp_path / "m.csv", tmp_path / "other.csv")
    keys = sets("protocol=cross-sensor", f"protocol.path={other}", "protocol.adapt=12")
    ccp("eval", spec, "--out", tmp_path / "r", *keys)
    assert metrics(tmp_path / "r")["folds"][0]["training_images"] == 12


def test_a_development_split_places_the_threshold_and_teaches_nothing(prints, tmp_path):
    lines = [
        (*line[:3], "dev" if line[2] in ("001", "003") else line[3]) for line in listed(prints)
    ]
    ccp("train", manifest(tmp_path, lines), "--model", tmp_path / "with")
    ccp(
        "train",
        manifest(tmp_path, [x for x in lines if x[3] != "dev"]),
        "--model",
        tmp_path / "without",
    )
    first, second = load_model(tmp_path / "with"), load_model(tmp_path / "without")
    np.testing.assert_array_equal(
        first.classifier_state["weights"], second.classifier_state["weights"]
    )
    scores = [first.judge(x[0], any_size=True).score for x in lines if x[1::2] == ("live", "dev")]
    assert first.held_out["live"] == pytest.approx(scores, abs=1e-4)


def test_spoofs_under_an_innocent_name_do_not_move_the_threshold(model, tmp_path):
    for finger in range(10):
        write_image(
            tmp_path / f"new/{finger}.png", synthetic_print(0, 200 + finger, 0, False, SIZE)
        )
    options = "--bpcer", 0.5, "--model", tmp_path / "m"
    assert "do not look live" in refused(ccp, "calibrate", model, tmp_path / "new", *options)


@pytest.mark.parametrize("kind", ["live", "spoof"])
def test_a_stray_spoof_is_named_and_cannot_sink_the_threshold(model, new_live, tmp_path, kind):
    folder, bare = shutil.copytree(new_live, tmp_path / "new"), load_model(model).bare()
    for finger in (200, 201):
        write_image(folder / f"stray{finger}.png", synthetic_print(0, finger, 0, False, SIZE))
    (_, worst), (needed, _), *_ = sorted((bare.judge(p).score, p.name) for p in folder.iterdir())
    for floor, status in ((needed + 0.01, 2), (needed - 0.01, 0)):
        replace(bare, threshold=needed + 0.02, held_out={kind: np.full(3, floor)}).save(
            tmp_path / "m"
        )
        options = "--bpcer", 0.05, "--model", tmp_path / "n"
        said = ccp("calibrate", tmp_path / "m", folder, *options, status=status).stderr
        assert worst in said
        assert (tmp_path / "n").exists() == (status == 0)


def test_a_rate_from_three_spoofs_has_its_bound_and_an_unmeasured_one_its_warning(model):
    few = replace(load_model(model), held_out={"spoof": np.full(3, -9.0)})
    assert "could well be 63%" in " ".join(model_text(model_facts(few)).split())  # 1 - 0.05^(1/3)
    before = model_facts(blind := replace(few, held_out={}))
    for shift, warnings in ((-1, 1), (1, 0)):
        after = model_facts(replace(blind, about={"recalibrated": {"shift": shift}}))
        assert len(list(more_spoofs(before, after))) == warnings


def test_live_prints_alone_get_a_spec_whatever_else_their_names_hold(prints, tmp_path):
    folder = prints / "Training/SyntheticTrain/Live"
    ridgevein("init", tmp_path, "--from", folder, "--set", "dataset.live=all")
    assert "{subject}" in (tmp_path / "experiment.yaml").read_text()


def test_calibrating_moves_the_threshold_and_no_score(model, new_live, prints, tmp_path):
    ccp("calibrate", model, new_live, "--bpcer", 0.3, "--model", tmp_path / "m")
    before, after = (rows(ccp("predict", each, new_live)) for each in (model, tmp_path / "m"))
    assert sum(row["decision"] != "live" for row in after) == 6
    assert all(
        a["score"] == b["score"]
        for a, b in zip(before, after, strict=True)
        if not a["reason"] + b["reason"]
    )
    assert info(tmp_path / "m")["sensors"][0]["bpcer"]["errors"] == 6

    for folder, rate, cause in (
        (new_live, 0.01, "at least 100 live images"),
        (new_live, 5, "a fraction"),
        (prints, 0.3, "live images only"),
        (prints / "Training/SyntheticTrain/Live", 0.3, "there are 0"),
    ):
        assert cause in refused(
            ccp, "calibrate", model, folder, "--bpcer", rate, "--model", tmp_path / "x"
        )
    assert not (tmp_path / "x").exists()
    options = "--bpcer", 0.3, "--model", model
    assert "would be lost" in refused(ccp, "calibrate", model, new_live, *options)
