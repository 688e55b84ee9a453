import numpy as np
import pytest

from ridgevein.core.degrade import Degrade

GREY = np.full((200, 200), 100, np.uint8)
STEP = np.hstack([GREY, GREY + 40])


def degraded(pixels, **keys):
    return Degrade(**keys).apply(pixels, np.random.default_rng(0))


def test_tones():
    assert np.unique(degraded(STEP, contrast=2)).tolist() == [80, 160]
    assert np.unique(degraded(STEP, invert=True)).tolist() == [115, 155]
    sharp = degraded(STEP, sharpen=1)
    assert (sharp[0, 0], sharp[0, -1]) == (100, 140)
    assert sharp[0, 199] < 95 < 145 < sharp[0, 200]


def test_grain_has_the_deviation_that_was_asked_for():
    white, coarse = (degraded(GREY, noise=8, grain=grain).astype(float) for grain in (0, 2))
    assert (white.std(), coarse.std()) == pytest.approx((8, 8), rel=0.03)
    assert np.diff(coarse).std() < np.diff(white).std() / 3


def test_dust_only_darkens_and_dead_pixels_are_counted():
    dusty = degraded(GREY, dust=10)
    assert dusty.max() == 100 and 0.002 < (dusty < 80).mean() < 0.03
    assert np.isin(degraded(GREY, dead_pixels=0.01), (0, 255)).sum() == 400


def test_scratches_only_lighten_and_cover_about_their_share():
    pixels = np.full((300, 400), 100, np.uint8)
    pixels[0, 0] = 200
    added = degraded(pixels, scratches=0.1) - pixels.astype(float)
    assert added.min() == 0
    assert 0.06 < added.mean() / 100 < 0.14
