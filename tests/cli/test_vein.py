import itertools
import json
import shutil

import numpy as np
import pytest
from commands import ROOT, ccp, metrics, refused, ridgevein, rows, scores, sets, vein, write_spec

from ridgevein import LOWEST_SCORE, Gallery, read_image
from ridgevein.core.degrade import Degrade
from ridgevein.datasets.synthetic.fingers import synthetic_finger
from ridgevein.io.images import write_image

BLANK = np.zeros((240, 320), np.uint8)


@pytest.fixture
def copy(fingers, tmp_path):
    return shutil.copytree(fingers, tmp_path / "copy")


def test_no_finger_is_a_rejection_and_test_images_set_no_threshold(finger_spec, copy, tmp_path):
    vein("recognize", finger_spec, "--out", tmp_path / "a")
    write_image(copy / "003/left/index_6.png", BLANK)
    vein("recognize", finger_spec, "--out", tmp_path / "b", "--set", f"dataset.path={copy}")
    found = metrics(tmp_path / "b")
    assert found["threshold"] == metrics(tmp_path / "a")["threshold"]
    assert list(found["failures_to_acquire"]) == ["003/left/index_6.png"]
    assert (found["counts"]["positives"], scores(tmp_path / "b").count(LOWEST_SCORE)) == (24, 12)


def test_a_finger_that_cannot_enrol_accepts_nobody(finger_spec, copy, tmp_path):
    for shot in range(1, 5):
        write_image(copy / f"002/left/index_{shot}.png", BLANK + shot)
    vein("recognize", finger_spec, "--out", tmp_path / "out", "--set", f"dataset.path={copy}")
    claims = [
        row for row in rows(tmp_path / "out/scores.csv") if float(row["score"]) == LOWEST_SCORE
    ]
    assert [row["bio_ref_subject_id"] for row in claims] == ["002/left_index"] * 24


def test_all_pairs_gives_each_pair_its_own_score(copy, tmp_path):
    write_image(copy / "005/left/index_2.png", BLANK)
    spec = write_spec(tmp_path, "sdumla", copy, descriptor="ridge-field", protocol="all-pairs")
    vein("recognize", spec, "--out", tmp_path / "out")
    table = rows(tmp_path / "out/scores.csv")
    names = sorted(path.relative_to(copy).as_posix() for path in copy.rglob("*.png"))
    pairs = [(row["probe_template_id"], row["bio_ref_template_id"]) for row in table]
    assert sorted(pairs) == list(itertools.permutations(names, 2))
    assert scores(tmp_path / "out").count(LOWEST_SCORE) == 2 * (len(names) - 1)
    for number, row in enumerate(
        row for row in table[: len(table) // 2 : 500] if float(row["score"]) > LOWEST_SCORE
    ):
        gallery = Gallery(tmp_path / f"{number}.gallery")
        gallery.enroll("x", [copy / row["bio_ref_template_id"]])
        assert gallery.verify("x", copy / row["probe_template_id"]).score == float(row["score"])
    found = metrics(tmp_path / "out")
    assert found["eer"] < 0.05
    best = {row["probe_template_id"]: row for row in sorted(table, key=lambda r: float(r["score"]))}
    del best["005/left/index_2.png"]
    hits = sum(row["probe_subject_id"] == row["bio_ref_subject_id"] for row in best.values())
    again = json.loads(ridgevein("metrics", tmp_path / "out", "--json").stdout)
    assert found["rank1"] == again["rank1"] == hits / len(names)
    assert (found["eer"], found["counts"]["positives"]) == (
        again["eer"],
        again["counts"]["positives"],
    )


def test_all_pairs_learns_from_folds_or_from_a_separate_set(finger_spec, fingers, copy, tmp_path):
    learning = sets("protocol=all-pairs", "descriptor={name: sift, words: 20}")
    vein("recognize", finger_spec, "--out", tmp_path / "a", *learning)
    assert [fold["training_images"] for fold in metrics(tmp_path / "a")["folds"]] == [24] * 3
    separate = sets("protocol.training.layout=sdumla", f"protocol.training.path={copy}")
    assert "shares images" in refused(
        vein, "recognize", finger_spec, "--out", tmp_path / "b", *learning, *separate
    )
    halves = sets("dataset.exclude=['00[1-6]']", "protocol.training.exclude=['00[7-9]', '01?']")
    vein("recognize", finger_spec, "--out", tmp_path / "b", *learning, *separate, *halves)
    assert (
        len(scores(tmp_path / "b")),
        metrics(tmp_path / "b")["folds"][0]["training_images"],
    ) == (36 * 35, 36)


def test_mistakes(finger_spec, print_spec, copy, tmp_path):
    out = ["--out", tmp_path / "out"]
    (copy / "004/left/index_1.png").unlink()
    assert "004/left_index (5)" in refused(
        vein, "recognize", finger_spec, *out, "--set", f"dataset.path={copy}"
    )
    excluded = sets(f"dataset.path={copy}", "dataset.exclude=004/left_index")
    ridgevein("check", finger_spec, *excluded)
    assert "needs at least" in refused(
        vein, "recognize", finger_spec, *out, "--set", "threshold.fpr=1e-5"
    )
    assert "two capture sessions" in refused(
        vein, "recognize", finger_spec, *out, "--set", "protocol=cross-session"
    )
    assert "orientation" in refused(vein, "recognize", finger_spec, *out, "--set", "descriptor=ccp")
    assert "ccp eval" in refused(vein, "recognize", print_spec, *out)
    assert "vein recognize" in refused(ccp, "eval", finger_spec, *out)


def test_vera_as_a_liveness_experiment(fingers, tmp_path):
    for subject, shot in itertools.product(range(1, 7), (1, 2)):
        pixels = read_image(fingers / f"{subject:03}/left/index_{shot}.png")
        printed = Degrade(blur=1.5, jpeg=30).apply(pixels, np.random.default_rng(0))
        for folder, image in (("bf", pixels), ("pa", printed)):
            write_image(
                tmp_path / f"vera/full/{folder}/{subject:03}-F/{subject:03}_L_{shot}.png", image
            )
    ccp(
        "eval",
        ROOT / "configs/vera-liveness.yaml",
        "--set",
        f"dataset.path={tmp_path}/vera",
        "--out",
        tmp_path / "a",
    )
    assert (len(scores(tmp_path / "a")), metrics(tmp_path / "a")["accuracy"]) == (24, 1)
    vein(
        "recognize",
        write_spec(
            tmp_path, "vera", tmp_path / "vera", descriptor="ridge-field", protocol="all-pairs"
        ),
        "--out",
        tmp_path / "b",
    )
    assert len(scores(tmp_path / "b")) == 12 * 11


def test_inspect_judges_each_image_and_draws_even_a_refused_one(fingers, tmp_path):
    finger = read_image(good := fingers / "001/left/index_1.png")
    write_image(tmp_path / "noisy.png", Degrade(noise=10).apply(finger, np.random.default_rng(0)))
    write_image(tmp_path / "smooth.png", Degrade(blur=15).apply(finger, np.random.default_rng(0)))
    write_image(tmp_path / "black.png", finger * 0)
    places = [good, *(tmp_path / f"{name}.png" for name in ("noisy", "smooth", "black", "gone"))]
    found = rows(vein("inspect", *places, "--out", tmp_path / "why.svg", status=2))
    assert [row["reason"].split(":")[0] for row in found] == [
        "",
        "",
        "no finger",
        "no finger",
        "unreadable",
    ]
    assert (
        1
        > float(found[0]["quality"])
        > float(found[1]["quality"])
        > float(found[2]["quality"])
        == 0
    )
    assert (tmp_path / "why.svg").read_text().count("the limit is 1") == 3
    (cropped,) = rows(vein("inspect", good, "--set", "preprocess.crop=[0, 0, 20, 20]"))
    assert "too small" in cropped["reason"]


def test_a_misfiled_image_is_listed_and_still_counted(fingers, tmp_path):
    root = shutil.copytree(fingers, tmp_path / "db")
    for protocol in ("all-pairs", "paper"):
        spec = write_spec(tmp_path, "sdumla", fingers, descriptor="ridge-field", protocol=protocol)
        vein("recognize", spec, "--out", tmp_path / "clean")
        assert metrics(tmp_path / "clean")["suspect_labels"] == []
        write_image(root / "002/left/index_6.png", synthetic_finger(0, 6, 9))
        text = vein(
            "recognize", spec, "--out", out := tmp_path / protocol, "--set", f"dataset.path={root}"
        ).stdout
        (suspect,) = metrics(out)["suspect_labels"]
        assert (suspect["image"], suspect["matches"]) == ("002/left/index_6.png", "007/left_index")
        assert (
            metrics(out)["counts"]["positives"]
            == metrics(tmp_path / "clean")["counts"]["positives"]
        )
        ridgevein("report", out)
        assert suspect["image"] in text
        assert suspect["image"] in (out / "report.html").read_text()
