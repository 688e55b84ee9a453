"""The fast detector, and the tile statistics and perceptrons that it is made of."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from oracles import aligned_patches
from scipy import fft
from support import ListTraining

from ridgevein.core.stages import Prepared
from ridgevein.learning.perceptron import class_logits, fit_perceptrons
from ridgevein.learning.vote import (
    fit_strangeness,
    live_against_the_rest,
    vary_like_live_prints,
    wary_mean,
    with_strangers_spoof,
)
from ridgevein.learning.whitening import held_out_distance
from ridgevein.prints.preprocess.orientation import ANGLES, ridge_orientation
from ridgevein.prints.tiles.statistics import ridge_zones, tile_statistics
from ridgevein.prints.tiles.tile_vote import TileVote

SMALL = TileVote(tile=24, levels=1, hidden=8, damage=False, casts=0)


def prepared(pixels, scale=1):
    pixels = np.ascontiguousarray(np.clip(np.rint(pixels), 0, 255), np.uint8)
    return Prepared(pixels, np.ones(pixels.shape, bool), ridge_orientation(pixels), scale)


def ridges(seed, grain, size=120):
    """Stripes at a random angle, with noise of a given grain."""
    rng = np.random.default_rng(seed)
    angle, (y, x) = rng.uniform(0, np.pi), np.indices((size, size))
    noise = cv2.GaussianBlur(rng.normal(size=(size, size)), (0, 0), grain)
    waves = np.cos(2 * np.pi * (y * np.cos(angle) - x * np.sin(angle)) / rng.uniform(8, 10))
    return 128 + 50 * waves + 8 * noise / noise.std()


def joined(image, side):
    return np.hstack(list(tile_statistics(image, side, 3, True, 16).statistics.values()))


@pytest.fixture(scope="module")
def training():
    labels = np.arange(16) % 2
    images = [prepared(ridges(seed, (1.0, 0.5)[label])) for seed, label in enumerate(labels)]
    return ListTraining(images, labels)


@pytest.fixture(scope="module")
def state(training):
    return SMALL.fit(training)


@pytest.mark.parametrize(("filters", "step"), [(16, 8), (32, 1)])
def test_one_tile_matches_the_dct_of_its_aligned_patches(filters, step):
    image = prepared(ridges(0, 0.7, size=80))
    inner = np.pad(np.ones((48, 48), bool), 16)
    angles = (image.orientation // step * step + (step - 1) / 2) * (np.pi / ANGLES)
    patches = aligned_patches(image.pixels, inner, angles, 5)
    found = tile_statistics(image, 48, 1, zoned=False, filters=filters).statistics

    small = patches[:, 1:4, 1:4]
    coarse, fine = (
        np.log(abs(fft.dctn(each, axes=(1, 2), norm="ortho")) + 0.5).mean(axis=0).ravel()
        for each in (small, patches)
    )
    logs = fine[1:] if filters == 32 else np.r_[coarse[1:], fine[[3, 4, 5, 10, 15, 18, 20, 24]]]
    np.testing.assert_allclose(np.sort(found["magnitudes"][0]), np.sort(logs), atol=1e-3)

    mirrors = np.stack([small, small[:, ::-1], small[:, :, ::-1], small[:, ::-1, ::-1]])
    signs = fft.dctn(mirrors, axes=(2, 3)).reshape(4, -1, 9)[..., 1:] > 0
    counts = np.unique((signs @ 2 ** np.arange(8)).min(axis=0), return_counts=True)[1]
    ours = (found["signs"][0, :64] / 15) ** 2 * inner.sum()
    assert abs(np.sort(ours)[-len(counts) :] - np.sort(counts)).sum() < 8


@pytest.mark.parametrize("step", [1, 2])
def test_zones_are_ridge_slope_and_valley(step):
    column = np.rint(128 - 60 * np.cos(np.arange(64) * np.pi / 4)).astype(np.uint8)
    zones = ridge_zones(np.tile(column, (64, 1)), np.ones((64, 64), bool), step)
    assert zones[32, 24:33:2].tolist() == [0, 1, 2, 1, 0]


def test_clipping_is_the_share_of_black_and_of_white():
    pixels = np.full((80, 80), 128)
    pixels[:28] = 0
    clipping = tile_statistics(prepared(pixels), 48, 1, True, 16).statistics["clipping"]
    np.testing.assert_allclose((clipping / 3) ** 2, [[0.25, 0]])


def test_rows_are_varied_only_in_the_ways_that_live_prints_differ():
    prints = np.repeat([0, 1, -1], 2000)
    before = np.float32([[1, 5], [-1, 5], [0, -9]])[prints]
    vary_like_live_prints(rows := before.copy(), prints, 0)
    assert (rows - before).std(axis=0) == pytest.approx([1.5, 0], abs=0.05)


@pytest.mark.parametrize("scale", [1, 2])
def test_neither_background_nor_place_in_the_frame_counts(scale):
    image = prepared(ridges(1, 0.7, size=224), scale)
    image = replace(image, mask=np.pad(np.ones((192, 192), bool), 16))
    expected = joined(image, 30)

    blanked = replace(image, pixels=np.where(image.mask, image.pixels, np.uint8(255)))
    np.testing.assert_allclose(joined(blanked, 30), expected, atol=0.02)
    planes = (np.pad(p, ((28, 0), (12, 0))) for p in (image.pixels, image.mask, image.orientation))
    moved = Prepared(*planes, scale)
    np.testing.assert_allclose(joined(moved, 30), expected, atol=0.02)


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_any_mask_gives_finite_statistics_of_one_length(scale):
    image = prepared(ridges(2, 0.7)[:49, :67], scale)
    corner = np.zeros(image.mask.shape, bool)
    corner[-1, -1] = True
    for case in (image, replace(image, mask=corner), prepared(np.zeros((16, 16)), scale)):
        rows = joined(case, 40)
        assert rows.shape[1] == 2 * 3 * 64 + 3 * 3 * 16 + 2
        assert len(rows) and np.isfinite(rows).all()


def test_a_hidden_layer_learns_what_no_line_can():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 2)).astype(np.float32)
    labels = (rows[:, 0] * rows[:, 1] > 0).astype(int)
    linear, layered = (
        class_logits(rows, fit_perceptrons(rows, labels, np.ones(2000), hidden, 0.003, 0)).argmax(
            axis=1
        )
        for hidden in (0, 16)
    )
    assert (linear == labels).mean() < 0.7
    assert (layered == labels).mean() > 0.93


def test_rows_that_vote_together_are_surer_than_each_alone():
    # Alone, a row at 0.5 has log odds of 1. Two of them have 2, which their mean logit must show.
    rng, labels = np.random.default_rng(0), np.arange(8000) % 2
    rows = rng.normal(2 * labels - 1.0).astype(np.float32)[:, None]
    alone, paired = (
        np.diff(class_logits(rows, fit_perceptrons(rows, labels, np.ones(8000), 8, 0, 0, 1, bags)))
        for bags in (None, np.arange(8000) % 40)
    )
    assert abs(paired).mean() > 1.2 * abs(alone).mean()


def test_kinds_of_spoof_add_up_against_live():
    merged = live_against_the_rest(np.log([[0.1, 0.6, 0.2, 0.1]]))
    assert merged[0] == pytest.approx(np.log(0.6 / 0.4) * np.array([-0.5, 0.5]))


def test_held_out_distance_grows_when_groups_differ():
    rows = np.random.default_rng(0).normal(size=(2000, 4)).astype(np.float32)
    groups = np.arange(2000) // 1000
    assert held_out_distance(rows, groups, 0) == pytest.approx(
        3.36, rel=0.1
    )  # chi-squared's median
    assert held_out_distance(rows + 3 * groups[:, None], groups, 0) > 30
    assert held_out_distance(rows, 0 * groups, 0) == 0


@pytest.mark.parametrize("gain", [0.7, 1.0, 1.3])
def test_new_images_get_their_class_at_any_gain(state, gain):
    for seed in range(100, 108):
        image = prepared(gain * ridges(seed, (1.0, 0.5)[seed % 2]))
        assert SMALL.describe(image, state).argmax() == seed % 2


def test_each_part_of_a_mask_gives_its_own_evidence(state):
    image = prepared(np.hstack([ridges(200, 1.0), ridges(200, 0.5)]))

    def life(left, side):
        mask = np.zeros(image.mask.shape, bool)
        mask[30 : 30 + side, left : left + side] = True
        return SMALL.describe(replace(image, mask=mask), state)[1]

    assert life(40, 60) < 0 < life(160, 60)
    assert life(40, 16) < life(160, 16)


def test_a_part_far_beyond_the_live_ones_votes_spoof():
    # A linear judge's answer far along the line between the classes is certain: live.
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    rows = (rng.normal(size=(2000, 3)) + np.outer(labels, [4, 0, 0])).astype(np.float32)
    probes = np.float32([[0, 0, 0], [4, 0, 0], [40, 0, 0]])
    logits = class_logits(probes, fit_perceptrons(rows, labels, np.ones(2000), 0, 0.01, 0))
    assert logits.argmax(axis=1).tolist() == [0, 1, 1]
    state = fit_strangeness(rows[1::2], np.arange(1000) // 100, 2, 0.01)
    assert with_strangers_spoof(logits, probes, state).argmax(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("direction", [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1)])
def test_a_spoof_side_outweighs_the_rest_and_scattered_doubt_does_not(direction):
    places = np.argwhere(np.ones((6, 6)))
    side = (places - 2.5) @ direction > 0
    spliced, scattered = (np.where(bad, -3, 4) for bad in (side, places.sum(axis=1) % 4 == 0))
    assert spliced.mean() > 0
    assert wary_mean(np.outer(spliced, [-1, 1]), places, 1.5).tolist() == [1.5, -1.5]
    assert wary_mean(np.outer(scattered, [-1, 1]), places, 1.5)[1] == scattered.mean()


def test_learning_from_damage_takes_most_of_the_reward_from_noise():
    def drawn(seed):
        rough = ridges(seed, 1.0)
        return rough if seed % 2 else cv2.GaussianBlur(rough, (0, 0), 0.8)

    def rise(damage):
        detector = SMALL.model_copy(
            update={"damage": damage, "flaws": False, "hidden": 0, "novelty": None}
        )
        state, rng = detector.fit(training), np.random.default_rng(0)
        spoofs = [prepared(rng.normal(drawn(n), s)) for n in range(50, 62, 2) for s in (0, 6)]
        return np.diff([detector.describe(each, state)[1] for each in spoofs])[::2].mean()

    training = ListTraining([prepared(drawn(n)) for n in range(20)], np.arange(20) % 2)
    assert rise(damage=True) < rise(damage=False) / 2


def test_training_repeats_exactly(training, state):
    for key, value in SMALL.fit(training).items():
        np.testing.assert_array_equal(value, state[key])


def test_more_classes_get_a_logit_each():
    grains = (0.3, 0.8, 3)
    images = [prepared(ridges(seed, grains[seed % 3])) for seed in range(24)]
    state = SMALL.fit(ListTraining(images[:18], np.arange(18) % 3))
    assert [SMALL.describe(image, state).argmax() for image in images[18:]] == [0, 1, 2] * 2
