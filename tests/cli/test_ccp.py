import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from commands import ccp, metrics, refused, ridgevein, rows, scores, sets, write_spec
from PIL import Image
from safetensors.numpy import save_file

from ridgevein import LOWEST_SCORE, load_model, read_image
from ridgevein.datasets.synthetic.databases import write_prints
from ridgevein.io.formats.run_folder import find_runs
from ridgevein.io.images import write_image
from ridgevein.report.tables import build_tables

TEST, TRAIN = "Testing/SyntheticTest", "Training/SyntheticTrain"
BLANK = np.full((160, 144), 220, np.uint8)


@pytest.fixture
def copy(prints, tmp_path):
    return shutil.copytree(prints, tmp_path / "copy")


def test_train_eval_and_predict_agree_for_any_jobs(print_spec, prints, model, tmp_path):
    ccp("eval", print_spec, "--model", model, "--out", tmp_path / "given")
    text = ccp("eval", print_spec, "--out", tmp_path / "alone", "--jobs", 1).stdout
    ccp("eval", tmp_path / "alone/spec.yaml", "--out", tmp_path / "again", "--jobs", 3)
    assert scores(tmp_path / "given") == scores(tmp_path / "alone") == scores(tmp_path / "again")
    table, found = rows(tmp_path / "alone/scores.csv"), metrics(tmp_path / "alone")
    assert ",".join(table[0]) == "path,is_bonafide,attack_type,score,decision,reason,subject,fold"
    assert (
        found["accuracy"]
        == np.mean([(r["decision"] == "live") == (r["is_bonafide"] == "True") for r in table])
        > 0.7
    )
    assert "synthetic data" in text
    predicted = {
        r["path"]: (r["score"], r["decision"]) for r in rows(ccp("predict", model, prints / TEST))
    }
    assert predicted == {str(prints / r["path"]): (r["score"], r["decision"]) for r in table}
    recomputed = json.loads(ridgevein("metrics", tmp_path / "alone/scores.csv", "--json").stdout)
    assert all(
        recomputed[key] == found[key] for key in ("accuracy", "apcer", "npcer", "ace", "eer")
    )


def test_training_sees_no_test_image_and_no_path(print_spec, model, copy, tmp_path):
    shutil.rmtree(copy / "Testing")
    result = ccp(
        "train", print_spec, "--model", tmp_path / "m", "--set", f"dataset.path={copy}", "--json"
    )
    first, second = load_model(model).arrays(), load_model(tmp_path / "m").arrays()
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert [[c["i"] - 1, c["j"] - 1] for c in json.loads(result.stdout)["comparisons"]] == first[
        "descriptor0.pairs"
    ].tolist()
    assert str(tmp_path).encode() not in (tmp_path / "m").read_bytes()


def test_predict_carries_on_and_never_calls_a_bad_image_live(model, prints, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good = read_image(prints / TEST / "Live/002_0_0.png")
    noise = np.random.default_rng(0).integers(0, 256, good.shape, np.uint8)
    for name, pixels in {
        "blank": BLANK,
        "noise": noise,
        "wide": np.pad(255 - good // 3, 9, "edge"),
        "=z": good,
    }.items():
        write_image(tmp_path / f"{name}.png", pixels)
    (tmp_path / "broken.png").write_text("no")
    result = ccp(
        "predict",
        model,
        "blank.png",
        "broken.png",
        "gone.png",
        "noise.png",
        "wide.png",
        "=z.png",
        status=2,
    )
    *bad, last = rows(result)
    assert [(row["decision"], float(row["score"])) for row in bad] == [("none", LOWEST_SCORE)] * 5
    assert [row["reason"].split(":")[0] for row in bad] == [
        "no finger",
        "unreadable",
        "unreadable",
        "no finger",
        "another sensor",
    ]
    assert (last["path"], last["reason"]) == ("'=z.png", "")
    assert "2 file(s) could not be read" in result.stderr
    assert rows(ccp("predict", model, "wide.png", "--any-size"))[0]["decision"] != "none"
    assert rows(ccp("predict", model, "blank.png"))[0]["decision"] == "none"


def test_bad_models_are_refused(model, print_spec, prints, tmp_path):
    whole = model.read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-20])
    (tmp_path / "flipped").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    (tmp_path / "newer").write_bytes(whole.replace(b'format\\": 2', b'format\\": 9'))
    save_file({"weights": np.zeros(3)}, tmp_path / "foreign")
    causes = {
        "cut": "truncated",
        "flipped": "damaged",
        "newer": "newer",
        "foreign": "not a ridgevein",
        "gone": "found nothing",
    }
    for name, cause in causes.items():
        assert cause in refused(ccp, "predict", tmp_path / name, prints / TEST)
    assert "is not a model" in refused(ccp, "train", print_spec, "--model", tmp_path / "foreign")


def test_unreadable_images_are_all_listed_first_and_can_be_excluded(print_spec, copy, tmp_path):
    broken = [f"{TRAIN}/Live/001_0_0.png", f"{TEST}/Live/002_0_0.png"]
    for name in broken:
        (copy / name).write_text("no")
    arguments = [print_spec, "--set", f"dataset.path={copy}"]
    message = refused(ccp, "eval", *arguments, "--out", tmp_path / "out")
    assert all(
        name in message and name in ridgevein("check", *arguments, status=2).stdout
        for name in broken
    )
    assert not (tmp_path / "out").exists()
    (copy / "SYNTHETIC.txt").unlink()
    assert (
        "a subset"
        in ccp(
            "eval", *arguments, "--out", tmp_path / "out", "--set", f"dataset.exclude={broken}"
        ).stdout
    )


def test_refused_and_duplicate_images_are_accounted_for(print_spec, copy, tmp_path):
    write_image(copy / TEST / "Live/002_5_0.png", BLANK)
    write_image(copy / TRAIN / "Live/001_5_0.png", BLANK - 1)
    shutil.copy(copy / TRAIN / "Live/001_0_0.png", copy / TEST / "Live/001_0_0.png")
    ccp("eval", print_spec, "--set", f"dataset.path={copy}", "--out", tmp_path / "out")
    found = metrics(tmp_path / "out")
    assert (found["counts"]["positives"], found["counts"]["no_decision_live"]) == (26, 1)
    assert found["npcer"] == pytest.approx((25 * found["decided_only"]["npcer"] + 1) / 26)
    assert (
        found["folds"][0]["training_images_refused"]
        == found["without_training_duplicates"]["duplicates"]
        == 1
    )
    assert "1 subject(s) are in both training and test (001)" in found["notes"][1]
    assert (len(found["data"]["duplicates"]), found["data"]["subjects_in_both_splits"]) == (
        1,
        ["001"],
    )


def test_a_model_brings_its_own_method(print_spec, prints, model, tmp_path):
    given = ["--model", model, "--out", tmp_path / "out"]
    ccp("eval", write_spec(tmp_path, "livdet", prints), *given)
    ccp("eval", write_spec(tmp_path, "livdet", prints, descriptor="ccp"), *given)
    assert "classifier.name is logistic" in refused(
        ccp, "eval", print_spec, *given, *sets("classifier=logistic")
    )
    assert "descriptor.bits is 5, but the model was trained with 4" in refused(
        ccp, "eval", print_spec, *given, *sets("descriptor.bits=5")
    )
    assert "descriptor is lbp" in refused(ccp, "eval", print_spec, *given, *sets("descriptor=lbp"))
    assert "trained or calibrated on every one" in refused(
        ccp, "eval", print_spec, *given, *sets("protocol=cross-validation")
    )


@pytest.mark.parametrize(
    ("protocol", "folds", "images"), [("cross-validation", 5, 48), ("cross-material", 2, 72)]
)
def test_protocols_with_folds(print_spec, tmp_path, protocol, folds, images):
    ccp("eval", print_spec, "--out", tmp_path, *sets(f"protocol={protocol}", "descriptor=lbp"))
    table = rows(tmp_path / "scores.csv")
    assert (len({row["fold"] for row in table}), len(table)) == (folds, images)
    found = metrics(tmp_path)
    assert found["accuracy"] == pytest.approx(1 - found["ace"])
    assert (found["counts"]["positives"], found["accuracy"] > 0.7) == (24, True)


def test_another_sensor_is_judged_only_when_asked(print_spec, model, tmp_path):
    write_prints(other := tmp_path / "other", subjects=2, seed=1, size=(160, 176))
    for path in other.rglob("*.png"):
        write_image(path, read_image(path) // 2)
    ccp(
        "eval",
        print_spec,
        "--out",
        tmp_path / "a",
        *sets("protocol=cross-sensor", f"protocol.path={other}"),
    )
    assert [row["reason"] for row in rows(tmp_path / "a/scores.csv")] == [""] * 8
    given = [
        print_spec,
        "--model",
        model,
        "--out",
        tmp_path / "b",
        "--set",
        f"dataset.path={other}",
    ]
    assert "guard=null" in refused(ccp, "eval", *given)
    for bare in ("guard=null", "guard=off", "any_size=true"):
        assert "without a guard" in ccp("eval", *given, "--set", bare).stdout
        assert scores(tmp_path / "a") == scores(tmp_path / "b")
    ccp("train", print_spec, "--set", "any_size=true", "--model", tmp_path / "any.model")
    ccp("eval", *given, "--model", tmp_path / "any.model")
    assert scores(tmp_path / "a") == scores(tmp_path / "b")


def test_operating_points_are_fixed_in_training_and_stored(print_spec, tmp_path):
    def train(*overrides):
        ccp(
            "train",
            print_spec,
            "--model",
            tmp_path / "m",
            *sets("descriptor=lbp", "calibration.folds=3", *overrides),
        )
        return load_model(tmp_path / "m")

    balanced, lenient, strict = (
        train(),
        train("threshold.bpcer=0.05"),
        train("threshold.apcer=0.05"),
    )
    assert lenient.threshold < balanced.threshold == 0 < strict.threshold
    assert balanced.calibration[0] not in (0, 1)
    message = refused(
        ccp, "train", print_spec, "--model", tmp_path / "m", "--set", "threshold.apcer=0.01"
    )
    assert "needs at least 100 training scores of its class, and there are 24" in message


def test_degrading_touches_test_images_alone(print_spec, model, tmp_path):
    ccp("eval", print_spec, "--out", tmp_path / "a", "--set", "degrade.blur=1")
    ccp("eval", print_spec, "--out", tmp_path / "b", "--set", "degrade.blur=1", "--model", model)
    ccp("eval", print_spec, "--out", tmp_path / "c", "--model", model)
    assert scores(tmp_path / "a") == scores(tmp_path / "b") != scores(tmp_path / "c")


def test_earlier_results_and_other_files_are_kept(print_spec, model, tmp_path):
    arguments = ["eval", print_spec, "--model", model, "--out"]
    ccp(*arguments, tmp_path / "out")
    before = scores(tmp_path / "out")
    ccp(*arguments, tmp_path / "out")
    assert not (tmp_path / "out/earlier").exists()
    assert (
        "earlier/1"
        in ccp(*arguments, tmp_path / "out", "--set", "degrade.noise=5", "--quiet").stderr
    )
    assert scores(tmp_path / "out/earlier/1") == before != scores(tmp_path / "out")
    (tmp_path / "spec.yaml").write_text("mine")
    assert "would be replaced" in refused(ccp, *arguments, tmp_path)


def test_explain_draws_a_picture_and_keeps_its_input(model, prints, tmp_path):
    image = shutil.copy(prints / TEST / "Live/002_0_0.png", tmp_path / "in.png")
    assert rows(ccp("explain", model, image, "--out", tmp_path / "why.png")) == rows(
        ccp("predict", model, image)
    )
    red, _, blue = np.asarray(Image.open(tmp_path / "why.png").convert("RGB"), int).T
    assert (abs(red - blue) > 40).mean() > 0.02
    assert "would be replaced" in refused(ccp, "explain", model, image, "--out", image)


@pytest.mark.parametrize("classifier", ["rbf-svm", "logistic", "lvq", "nearest"])
def test_every_classifier_decides_between_live_and_spoof(print_spec, tmp_path, classifier):
    ccp("eval", print_spec, "--out", tmp_path, *sets("descriptor=lbp", f"classifier={classifier}"))
    assert max(metrics(tmp_path)["apcer"], metrics(tmp_path)["npcer"]) < 0.4


@pytest.mark.parametrize("segmentation", ["fdb", "none"])
def test_eval_never_falls_back_to_textures(prints, tmp_path, segmentation):
    lines = [f"{path},{int('Live' in path.parts)}" for path in prints.rglob("00[12]*.png")]
    (tmp_path / "m.csv").write_text("\n".join(["path,label", *lines]))
    spec = write_spec(tmp_path, "manifest", "m.csv", preprocess={"segmentation": segmentation})
    assert "set dataset.live to one of" in refused(ccp, "eval", spec, "--out", tmp_path / "out")


def test_prints_of_two_resolutions_are_not_taken_for_one(print_spec, copy, tmp_path):
    for path in sorted((copy / TRAIN).rglob("001_*.png"))[:4]:
        Image.open(path).resize((288, 320), Image.Resampling.BICUBIC).save(path)
    given = [print_spec, "--set", f"dataset.path={copy}"]
    assert "differ in dpi" in refused(ccp, "train", *given, "--model", tmp_path / "m")
    assert "seems to have 1000" in refused(ridgevein, "check", *given)


def test_two_models_are_two_rows(print_spec, model, tmp_path):
    first = load_model(model)
    replace(first, training_digests=frozenset()).save(tmp_path / "other")
    for name, path in {"a": model, "b": tmp_path / "other"}.items():
        ccp("eval", print_spec, "--model", path, "--out", tmp_path / name)
    table = build_tables(find_runs(tmp_path))[0]
    assert [row[0] for row in table.rows] == ["CCP 2x4 (a)", "CCP 2x4 (b)"]


@pytest.mark.parametrize(
    "arguments", [["predict", "gone.model", "a.png"], ["predict"], ["predict", "--jobs", "0"]]
)
def test_errors_are_json_too(arguments):
    result = ccp(*arguments, "--json", "--quiet", status=2)
    found = json.loads(result.stdout)
    assert (found["ok"], found["code"], found["error"] in result.stderr) == (
        False,
        "bad_input",
        True,
    )
