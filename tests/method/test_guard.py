"""The guard: what it lets through, what it refuses, and the reasons it gives."""

from dataclasses import replace

import numpy as np
import pytest
from commands import ccp, metrics, rows, sets
from support import ListTraining

from ridgevein import InputError, read_image
from ridgevein.core.degrade import Degrade
from ridgevein.core.stages import Prepared
from ridgevein.datasets.synthetic.prints import synthetic_print
from ridgevein.io.images import write_image
from ridgevein.method.guard import Guard, reason_to_refuse
from ridgevein.method.traits import BANDS, band_periods, image_traits
from ridgevein.prints.imitations import imitated_cast
from ridgevein.prints.preprocess.stage import PrintPreprocess

SIZE = (160, 176)
Y, X = np.indices(SIZE[::-1]) - 80


def drawn(finger, live=True, **damage):
    pixels = Degrade(**damage).apply(
        synthetic_print(0, finger, 0, live, SIZE), np.random.default_rng(finger)
    )
    return PrintPreprocess().prepare(pixels)


def whole(pixels):
    return Prepared(np.rint(pixels).astype(np.uint8), np.ones(pixels.shape, bool))


@pytest.fixture(scope="module")
def guards():
    labels = np.arange(48) % 3 > 0
    training = ListTraining(
        [drawn(n, bool(live)) for n, live in enumerate(labels)], labels.astype(int)
    )
    return {tolerant: Guard().fit(training, tolerant) for tolerant in (False, True)}


def reasons(state, **damage):
    return [reason_to_refuse(image_traits(drawn(n, **damage)), state, True) for n in range(90, 102)]


@pytest.mark.parametrize("band", [3, 5, 7])
def test_a_wave_shows_in_its_own_band(band):
    traits = image_traits(whole(128 + 50 * np.sin(2 * np.pi * X / band_periods(1)[band])))
    assert traits[:BANDS].argmax() == band


def test_white_noise_has_its_deviation_in_every_fine_band():
    traits = image_traits(whole(np.random.default_rng(0).normal(128, 8, X.shape)))
    assert np.ptp(traits[4:BANDS]) < 0.15
    doubled = image_traits(whole(np.random.default_rng(0).normal(128, 16, X.shape)))
    np.testing.assert_allclose((doubled - traits)[:BANDS], np.log(2), atol=0.02)


def test_traits_owe_nothing_to_the_background_and_any_mask_has_them():
    image = replace(drawn(0), mask=np.pad(np.ones((96, 96), bool), 32))
    image = replace(image, pixels=synthetic_print(0, 0, 0, True, (160, 160)))
    blanked = replace(image, pixels=image.pixels * image.mask)
    np.testing.assert_array_equal(image_traits(blanked), image_traits(image))
    speck = Prepared(np.zeros((16, 16), np.uint8), np.eye(16, dtype=bool), scale=2)
    assert np.isfinite(image_traits(speck)).all()


@pytest.mark.parametrize("tolerant", [False, True])
def test_new_fingers_pass(guards, tolerant):
    assert reasons(guards[tolerant]).count("") >= 10


def test_mild_damage_passes_only_for_a_detector_that_learned_it(guards):
    assert reasons(guards[True], jpeg=88).count("") >= 8
    assert reasons(guards[False], jpeg=88).count("") <= 3


@pytest.mark.parametrize("tolerant", [False, True])
@pytest.mark.parametrize(
    ("damage", "word"),
    [
        ({"noise": 20}, "noisier"),
        ({"blur": 1.1}, "blurrier"),
        ({"jpeg": 30}, "compressed"),
        ({"dead_pixels": 0.02}, "dead pixels"),
        ({"scratches": 0.2}, "scratched"),
    ],
)
def test_damage_is_refused_by_name(guards, tolerant, damage, word):
    found = reasons(guards[tolerant], **damage)
    assert all(found)
    assert sum(word in reason for reason in found) > len(found) / 2


@pytest.mark.parametrize("phase", [X, X + Y / 2, np.hypot(X, Y)])
def test_drawings_in_the_sensors_own_greys_and_noise_are_refused(guards, phase):
    pixels = np.random.default_rng(0).normal(140 + 70 * np.sin(2 * np.pi * phase / 9), 3)
    assert all(reason_to_refuse(image_traits(whole(pixels)), g, True) for g in guards.values())


def test_one_live_image_cannot_make_a_guard():
    with pytest.raises(InputError, match="two live"):
        Guard().fit(ListTraining([drawn(0), drawn(1, False)], [1, 0]), False)


def test_an_imitated_cast_keeps_the_ridges_and_loses_their_texture():
    rng, ridges = np.random.default_rng(0), 128 + 60 * np.sin(2 * np.pi * Y / 9)
    live = whole(rng.normal(ridges, 10)).pixels
    cast = imitated_cast(live, 1, rng)
    assert np.corrcoef(cast.ravel(), ridges.ravel())[0, 1] > 0.8
    assert np.diff(cast.astype(int), axis=1).std() < np.diff(live.astype(int), axis=1).std() / 2


def test_eval_decides_as_predict_does_and_counts_refusals_apart(
    print_spec, model, prints, tmp_path
):
    for n, path in enumerate(sorted(prints.rglob("Testing/**/*.png"))):
        pixels = Degrade(noise=25 * (n % 4 == 0)).apply(read_image(path), np.random.default_rng(n))
        write_image(tmp_path / path.relative_to(prints), pixels * (n != 1))
    given = [*sets(f"dataset.path={tmp_path / 'Testing'}"), "--model", model]
    assert "refused by the guard" in ccp("eval", print_spec, *given, "--out", tmp_path / "o").stdout
    measured, predicted = rows(tmp_path / "o/scores.csv"), rows(ccp("predict", model, tmp_path))
    assert sorted((row["score"], row["reason"]) for row in measured) == sorted(
        (row["score"], row["reason"]) for row in predicted
    )
    assert all(row["decision"] == "none" for row in predicted[::4])
    counts = metrics(tmp_path / "o")["counts"]
    refusals = (counts[f"refused_by_guard_{name}"] for name in ("live", "spoof"))
    assert sum(refusals) == counts["no_decision_live"] + counts["no_decision_spoof"] - 1

    ccp("explain", model, predicted[0]["path"], "--out", tmp_path / "why.svg")
    assert "times the guard" in (tmp_path / "why.svg").read_text()


def test_a_print_in_a_frame_of_another_size_is_still_judged(model, prints, tmp_path):
    path = next(prints.rglob("Training/**/Live/*.png"))
    write_image(tmp_path / "wide.png", np.pad(read_image(path), 4, "reflect"))
    assert rows(ccp("predict", model, tmp_path / "wide.png"))[0]["decision"] != "none"
