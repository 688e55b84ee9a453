"""Bursts, replacing, whole data sets, backups, and the detector of fake veins."""

import sys
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from commands import ROOT, ccp, refused, rows, sets, vein
from results.fake_veins import printout, screen

from ridgevein import Gallery, InputError, read_image
from ridgevein.io.formats.gallery_file import file_uri
from ridgevein.io.images import write_image

BLANK = np.zeros((240, 320), np.uint8)


@pytest.fixture(scope="module")
def shots(fingers):
    return lambda subject, *numbers: [fingers / f"{subject:03}/left/index_{n}.png" for n in numbers]


@pytest.fixture
def gallery(shots, tmp_path):
    made = Gallery(tmp_path / "g")
    for subject in (1, 2, 3):
        made.enroll(f"p{subject}", shots(subject, 1, 2, 3))
    return made


def test_the_best_frames_are_the_clearest_of_the_one_finger(gallery, shots, tmp_path):
    clean, rng = list(map(read_image, shots(4, 1, 2, 3, 4))), np.random.default_rng(0)
    noisy = [rng.normal(each, 4).clip(0, 255).astype(np.uint8) for each in clean[2:]]
    burst = [BLANK, *noisy, *shots(5, 1), tmp_path / "gone.png", *clean[:2]]
    assert gallery.enroll("p4", burst, best=2) == 2
    expected = {gallery.model.template(each).tobytes() for each in clean[:2]}
    assert {each.tobytes() for each in gallery.templates("p4")} == expected
    with pytest.raises(InputError, match="no finger"):
        gallery.enroll("p5", [BLANK] * 3, best=2)
    with pytest.raises(InputError, match="show different fingers"):
        gallery.enroll("p5", shots(5, 1, 2) + shots(6, 1, 2), best=1)


def test_replacing_swaps_all_or_nothing(gallery, shots, caplog):
    assert "already enrolled as 'p2'" in refused(
        vein, "enroll", gallery.path, "p1", *shots(2, 4), "--replace"
    )
    assert gallery.verify("p1", shots(1, 4))
    assert gallery.identify(shots(1, 4)[0]).identity == "p1"
    assert gallery.enroll("p1", shots(1, 4, 5), replace=True) == 2
    assert "another finger" not in caplog.text
    assert gallery.enroll("p1", shots(6, 1, 2), replace=True) == 2
    assert "'p1' is now another finger" in caplog.text
    assert [gallery.identify(shots(n, 4)[0]).identity for n in (1, 6)] == ["", "p1"]


def test_a_data_set_enrols_past_a_finger_that_is_refused(fingers, gallery):
    result = vein("enroll", gallery.path, "--from", fingers, "--best", 2, status=2)
    assert [bool(row["reason"]) for row in rows(result)] == [True] * 3 + [False] * 9
    assert gallery.identities()["012/left_index"] == 2


def test_more_frames_raise_the_threshold_and_a_bad_one_does_no_harm(gallery, shots):
    one, three = (
        gallery.verify("p1", shots(1, 4)[0]),
        gallery.verify("p1", [BLANK, *shots(1, 4, 5, 6)]),
    )
    assert three and three.score >= one.score
    assert three.threshold - one.threshold == pytest.approx(0.013 * np.log(3))
    vein("verify", gallery.path, "p1", *shots(2, 4, 5, 6), status=1)


def test_the_top_candidates_are_ranked_with_their_own_scores(gallery, shots):
    found = rows(vein("identify", gallery.path, *shots(2, 4), "--top", 5))
    assert [(row["rank"], row["accepted"]) for row in found] == [
        ("1", "True"),
        ("2", "False"),
        ("3", "False"),
    ]
    for row in found:
        assert float(row["score"]) == gallery.verify(row["identity"], shots(2, 4)).score


def test_a_backup_is_whole_and_replaces_nothing(gallery, shots, tmp_path):
    vein("backup", gallery.path, copy := tmp_path / "copy")
    assert Gallery(copy).identities() == gallery.identities()
    assert sys.platform == "win32" or copy.stat().st_mode & 0o777 == 0o600
    assert "replaces nothing" in refused(vein, "backup", gallery.path, copy)

    content = gallery.path.read_bytes()
    gallery.path.write_bytes(content.replace(gallery.templates("p1")[0].tobytes()[:64], bytes(64)))
    assert "damaged" in refused(vein, "backup", gallery.path, tmp_path / "second")
    assert not (tmp_path / "second").exists()


def test_a_stored_detector_stops_imitated_fakes_that_would_match(
    gallery, fingers, shots, model, tmp_path
):
    keys = sets("dataset.layout=sdumla", f"dataset.path={fingers}", "threshold.bpcer=0.02")
    ccp("train", ROOT / "configs/vein-liveness.yaml", *keys, "--model", tmp_path / "m")
    rng = np.random.default_rng(0)
    fakes = [attack(read_image(*shots(1, 4)), rng) for attack in (printout, screen, printout)]
    assert all(gallery.verify("p1", fake) for fake in fakes)

    assert "modality veins" in refused(
        vein, "enroll", gallery.path, "p4", *shots(4, 1), "--liveness", model
    )
    vein(
        "enroll", gallery.path, "p4", *shots(4, 1, 2, 3), "--best", 2, "--liveness", tmp_path / "m"
    )
    (tmp_path / "m").unlink()
    assert gallery.verify("p1", shots(1, 4, 5, 6))
    for fake in fakes:
        assert gallery.verify("p1", fake).reason.startswith("not live")
        assert not gallery.identify(fake)
    assert not gallery.verify("p1", [*fakes, *shots(1, 5)])
    write_image(tmp_path / "fake.png", fakes[0])
    assert "not live" in refused(
        vein, "enroll", gallery.path, "p1", tmp_path / "fake.png", "--force"
    )


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/#?.g"), "file:///a%20b/%23%3F.g"),
        (PureWindowsPath(r"C:\a\b.g"), "file:///C:/a/b.g"),
        (PureWindowsPath(r"\\server\share\b.g"), "file:////server/share/b.g"),
    ],
)
def test_a_gallerys_address_has_no_authority(path, uri):
    assert file_uri(path) == uri
