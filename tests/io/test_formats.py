"""Files stored by earlier releases must open whole. Never regenerate tests/formats."""

import shutil
from pathlib import Path

import cv2
import pytest
from commands import ccp, ridgevein, rows, vein

from ridgevein import Gallery, load_model, read_image
from ridgevein.experiment.spec.file import load_spec
from ridgevein.io.formats.run_folder import finished_run

FORMAT_1 = Path(__file__).parents[1] / "formats/1"
FORMAT_2 = FORMAT_1.with_name("2")


# Older instruction sets move the network's score by 0.0002, and the others' by 0.000002.
@pytest.mark.parametrize(
    ("name", "score"),
    [("ccp", 0.24274), ("baselines", 0.85001), ("fast", 0.15036), ("deep", 0.10074)],
)
def test_models_give_their_scores(name, score):
    if name == "deep":
        pytest.importorskip("onnxruntime")
    (row,) = rows(ccp("predict", FORMAT_1 / f"{name}.model", FORMAT_1 / "print.png", "--any-size"))
    assert float(row["score"]) == pytest.approx(score, abs=2e-3 if name == "deep" else 2e-4)


def test_a_model_without_a_guard_says_so_once_and_still_refuses_other_sizes():
    result = ccp("predict", FORMAT_1 / "ccp.model", *[FORMAT_1 / "print.png"] * 2)
    assert result.stderr.count("has no guard") == 1
    assert [row["reason"].partition(":")[0] for row in rows(result)] == ["another sensor"] * 2


def test_the_gallery_knows_its_people_and_takes_more(tmp_path):
    gallery, finger = (
        Gallery(shutil.copy(FORMAT_1 / "people.gallery", tmp_path)),
        FORMAT_1 / "finger.png",
    )
    for _ in ("as it was stored", "once an enrolment has migrated it"):
        other = gallery.verify("ben", finger)
        assert (other.score, other.threshold) == pytest.approx((0.1927, 0.33), abs=2e-3)
        assert gallery.identify(finger).score > 0.6
        assert gallery.identify(finger).identity == "ada"
        vein("enroll", gallery.path, "ada", finger)
    assert gallery.identities() == {"ada": 3, "ben": 2}


def test_run_folders_make_a_report_and_their_specs_load(tmp_path):
    for name in ("liveness-run", "vein-run"):
        assert finished_run(shutil.copytree(FORMAT_1 / name, tmp_path / name))
        assert load_spec(tmp_path / name / "spec.yaml").dataset.layout == "synthetic"
    ridgevein("report", tmp_path)
    assert "without a guard" in (tmp_path / "table.md").read_text()
    assert rows(tmp_path / "table.csv")[0]["Synthetic"] == "0.875"
    assert rows(tmp_path / "table-all-pairs.csv")[0]["Synthetic"] == "0.0"


def test_format_2_keeps_its_fusion_guard_profile_detector_and_rates(tmp_path):
    model, pixels = load_model(FORMAT_2 / "fused.model"), read_image(FORMAT_1 / "print.png")
    assert model.judge(pixels).score == pytest.approx(0.861, abs=5e-3)
    assert model.judge(pixels // 4).decision == "none"

    gallery = Gallery(shutil.copy(FORMAT_2 / "people.gallery", tmp_path))
    finger = read_image(FORMAT_1 / "finger.png")
    assert gallery.identify(finger)[:2] == ("001/left_index", pytest.approx(0.650, abs=5e-3))
    assert gallery.identify(cv2.blur(finger, (5, 5))).reason.startswith("not live")

    shutil.copytree(FORMAT_2 / "liveness-run", tmp_path / "run")
    ridgevein("report", tmp_path / "run")
    assert rows(tmp_path / "run/table.csv")[0]["Synthetic"] == "0.90625"
