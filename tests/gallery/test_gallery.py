import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import ROOT, refused, rows, vein
from PIL import Image

from ridgevein import Gallery, InputError, read_image
from ridgevein.core.degrade import Degrade
from ridgevein.experiment.spec.file import load_method
from ridgevein.gallery.templates import matching_model
from ridgevein.gallery.thresholds import DEFAULT_POINT, fitted_point
from ridgevein.io.images import write_image
from ridgevein.veins.preprocess.stage import VeinPreprocess


@pytest.fixture(scope="module")
def shots(fingers):
    return lambda subject, *numbers: [fingers / f"{subject:03}/left/index_{n}.png" for n in numbers]


@pytest.fixture(scope="module")
def enrolled(shots, tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "people ?#1.gallery"
    for subject in range(1, 11):
        vein("enroll", path, f"p{subject}", *shots(subject, 1, 2, 3))
    return path


@pytest.fixture
def gallery(enrolled, tmp_path):
    return shutil.copy(enrolled, tmp_path / "copy.gallery")


def test_verify_identify_and_list(enrolled, shots, tmp_path):
    assert enrolled.stat().st_mode & 0o777 == 0o600
    assert (
        "accepted"
        in vein("verify", enrolled, "p1", *shots(1, 4), "--explain", tmp_path / "why.png").stdout
    )
    assert np.asarray(Image.open(tmp_path / "why.png").convert("L")).std() > 30
    assert (tmp_path / "why.png").stat().st_mode == enrolled.stat().st_mode
    assert "rejected" in vein("verify", enrolled, "p1", *shots(2, 4), status=1).stdout
    found = rows(vein("identify", enrolled, *shots(3, 5), *shots(12, 1)))
    assert [(row["identity"], row["reason"]) for row in found] == [("p3", ""), ("", "")]
    assert {row["identity"]: row["templates"] for row in rows(vein("list", enrolled))} == {
        f"p{n}": "3" for n in range(1, 11)
    }
    assert "'p99' is not enrolled" in refused(vein, "verify", enrolled, "p99", *shots(1, 4))


def test_the_default_method_is_the_shipped_best(enrolled):
    assert Gallery(enrolled).model == matching_model(
        load_method(ROOT / "configs/vein-best.yaml", ()), ""
    )


def test_images_without_a_finger_never_enrol_or_match(enrolled, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    for pixels in (noise, noise * 0, noise | 255, np.sort(noise, axis=1)):
        write_image(image := tmp_path / "bad.png", pixels)
        assert "nothing was enrolled" in refused(
            vein, "enroll", tmp_path / "new", "x", image, "--force"
        )
        assert json.loads(vein("verify", enrolled, "p1", image, "--json", status=1).stdout)[
            "reason"
        ]
        (row,) = rows(vein("identify", enrolled, image))
        assert row["reason"]
        assert not row["identity"]
    assert not (tmp_path / "new").exists()


def test_enrolment_refuses_mixed_and_duplicate_fingers(gallery, shots):
    before = gallery.read_bytes()
    assert "already enrolled as 'p2'" in refused(vein, "enroll", gallery, "new", *shots(2, 4))
    assert "not the same finger" in refused(vein, "enroll", gallery, "p2", *shots(11, 1, 2))
    assert "012/left/index_1.png: not the same" in refused(
        vein, "enroll", gallery, "new", *shots(11, 1, 2), *shots(12, 1)
    )
    assert "spelt like 'p2'" in refused(vein, "enroll", gallery, "P02", *shots(11, 1), "--quiet")
    assert gallery.read_bytes() == before
    assert "4 template" in vein("enroll", gallery, "p2", *shots(2, 3, 4, 4)).stdout
    assert "1 template" in vein("enroll", gallery, "new", *shots(2, 5), "--force").stdout


def test_only_enroll_creates_a_gallery_and_never_over_another_file(shots, tmp_path):
    image = shots(1, 1)[0]
    for arguments in (
        ["list"],
        ["verify", "x", image],
        ["identify", image],
        ["remove", "x"],
        ["calibrate"],
    ):
        assert "no such file" in refused(vein, arguments[0], tmp_path / "typo", *arguments[1:])
    assert not list(tmp_path.iterdir())
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE mine (x)").connection.close()
    for path in (tmp_path / "other", shutil.copy(image, tmp_path / "image")):
        before = path.read_bytes()
        assert "not a ridgevein gallery" in refused(vein, "enroll", path, "x", image)
        assert path.read_bytes() == before


def test_removed_templates_are_gone_from_the_file(gallery, shots):
    held = Gallery(gallery)
    held.enroll(name := "Zoe\u0301'; DROP TABLE templates; --", shots(11, 1, 2))
    assert held.identify(shots(11, 3)[0]).identity == "Zoé'; DROP TABLE templates; --"
    pieces = [
        each.tobytes()[at : at + 32] for each in held.templates(name) for at in (500, 1000)
    ] + [b"DROP"]
    assert any(piece in gallery.read_bytes() for piece in pieces[:-1])
    vein("remove", gallery, name)
    assert not any(piece in gallery.read_bytes() for piece in pieces)
    assert list(gallery.parent.iterdir()) == [gallery]
    assert held.identify(shots(11, 3)[0]).identity == ""
    assert len(held.identities()) == 10


def test_one_finger_enrolled_at_once_under_two_ids_gets_one(shots, tmp_path):
    def enroll(number):
        try:
            return Gallery(tmp_path / "g").enroll(f"id{number}", shots(1, number))
        except InputError:
            return 0

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(enroll, range(1, 5))) == 1


def test_calibration_meets_its_rate_or_refuses(gallery, shots):
    assert "needs at least 142 enrolled fingers" in refused(vein, "calibrate", gallery)
    found = json.loads(vein("calibrate", gallery, "--fmr", 0.05, "--json").stdout)
    assert (found["impostor_attempts"], found["impostors_accepted"], found["genuine_attempts"]) == (
        135,
        6,
        30,
    )
    assert Gallery(gallery).verify("p1", read_image(shots(1, 4)[0])).threshold == pytest.approx(
        found["threshold"]
    )
    assert (found["threshold_before"], found["impostors_accepted_before"]) == (
        DEFAULT_POINT.threshold,
        0,
    )
    assert "lower than" in vein("calibrate", gallery, "--fmr", 0.2).stdout
    vein("calibrate", gallery, "--reset")
    assert Gallery(gallery).load()[1] == DEFAULT_POINT
    gallery.chmod(0o400)
    assert "write-protected" in refused(vein, "calibrate", gallery, "--fmr", 0.05)


def test_thresholds_allow_for_the_number_of_chances():
    rng = np.random.default_rng(0)
    point = fitted_point(rng.exponential(0.02, 200_000), 1e-3, templates=1)
    strangers = rng.exponential(0.02, (4000, 500)).max(axis=1)
    assert np.mean(strangers >= point.threshold) > 0.3
    assert 0.001 < np.mean(strangers >= point.to_search(500)) <= 0.01
    assert DEFAULT_POINT.to_verify(1) == DEFAULT_POINT.to_verify(3) < DEFAULT_POINT.to_verify(9)


def test_another_method_needs_calibration(shots, tmp_path):
    other = ["--set", "descriptor=max-curvature"]
    assert "no default threshold" in refused(
        vein, "enroll", tmp_path / "g", "p1", *shots(1, 1), *other
    )
    for subject in range(1, 11):
        vein("enroll", tmp_path / "g", f"p{subject}", *shots(subject, 1, 2), *other, "--force")
    assert "no default threshold" in refused(vein, "verify", tmp_path / "g", "p1", *shots(1, 1))
    vein("calibrate", tmp_path / "g", "--fmr", 0.05)
    vein("verify", tmp_path / "g", "p1", *shots(1, 1))
    assert "another method" in refused(
        vein, "enroll", tmp_path / "g", "p1", *shots(1, 3), "--set", "descriptor=wide-line"
    )


def test_a_result_is_true_only_for_a_match(enrolled, shots):
    held, (own, other) = Gallery(enrolled), shots(1, 4) + shots(12, 1)
    results = (
        held.verify("p1", own),
        held.identify(own),
        held.verify("p1", other),
        held.identify(other),
    )
    assert list(map(bool, results)) == [True, True, False, False]


def test_a_forgotten_id_is_noticed(shots, tmp_path):
    assert "an ID should come" in refused(vein, "enroll", tmp_path / "g", *shots(1, 1, 2))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("descripter=lebp", "did you mean 'descriptor'"),
        ("dataset.bitdepth=12", "did you mean 'bit_depth'"),
        ("task=liveness", "is for `vein recognize`"),
        ("threshold.value=0.9", "vein calibrate"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(shots, tmp_path, key, message):
    assert message in refused(vein, "enroll", tmp_path / "g", "x", *shots(1, 1), "--set", key)


def test_a_finger_turned_end_for_end_is_already_enrolled(gallery, shots):
    with pytest.raises(InputError, match="already enrolled as 'p2'"):
        Gallery(gallery).enroll("new", [read_image(shots(2, 4)[0])[::-1, ::-1]])


def test_a_doubtful_finger_is_matched_but_not_enrolled(gallery, shots, tmp_path):
    pixels, rng = read_image(shots(2, 4)[0]), np.random.default_rng(0)
    noisy = (Degrade(noise=level / 2).apply(pixels, rng) for level in range(100))
    doubtful = next(each for each in noisy if VeinPreprocess().doubt(each) > 0.5)
    assert not Gallery(gallery).verify("p2", doubtful).reason
    with pytest.raises(InputError, match="not plainly a finger"):
        Gallery(tmp_path / "g").enroll("x", [doubtful])
    assert Gallery(tmp_path / "g").enroll("x", [doubtful], force=True) == 1
