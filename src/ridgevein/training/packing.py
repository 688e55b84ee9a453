"""A worker's part in one pass: an image, from its file or from what an earlier pass kept."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgevein.core.degrade import Degrade
from ridgevein.core.errors import NoFinger
from ridgevein.core.stages import Example, Mask, Prepared, Preprocess
from ridgevein.io.images import Source, grey_pixels


class Recipe(NamedTuple):
    preprocess: Preprocess
    bit_depth: int
    degrade: Degrade | None = None
    seed: int = 0


class PackedMask(NamedTuple):
    """A mask in about a kilobyte."""

    shape: tuple[int, ...]
    bits: bytes

    @classmethod
    def of(cls, mask: Mask) -> PackedMask:
        return cls(mask.shape, zlib.compress(np.packbits(mask).data, 1))

    def unpack(self) -> Mask:
        bits = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(bits, count=np.prod(self.shape)).view(bool).reshape(self.shape)


class PackedImage(NamedTuple):
    """A prepared image, with its mask apart."""

    image: Prepared
    mask: PackedMask

    @classmethod
    def of(cls, image: Prepared) -> PackedImage:
        return cls(replace(image, mask=np.empty(0, bool)), PackedMask.of(image.mask))

    def unpack(self) -> Prepared:
        # A copy, so that a descriptor which draws on its input cannot change another's.
        return replace(self.image, pixels=self.image.pixels.copy(), mask=self.mask.unpack())

    def size(self) -> int:
        planes = (getattr(part, "nbytes", 0) for part in vars(self.image).values())
        return len(self.mask.bits) + sum(planes)


class Job(NamedTuple):
    source: Source | PackedImage
    outline: PackedMask | None
    digest: bytes
    label: int


def work_on[Result](
    recipe: Recipe, work: Callable[[Example], Result], seed: int, job: Job
) -> tuple[Result | None, PackedImage | None, PackedMask | None, str]:
    """The result, the image if it had to be prepared, its outline, and why it was refused."""
    source, outline, digest, label = job
    identity, fresh = int.from_bytes(digest), None
    if not isinstance(source, PackedImage):
        pixels = grey_pixels(source, recipe.bit_depth)
        if recipe.degrade:
            pixels = recipe.degrade.apply(pixels, np.random.default_rng([recipe.seed, identity]))
        try:
            mask = outline.unpack() if outline else recipe.preprocess.outline(pixels)
            source = fresh = PackedImage.of(recipe.preprocess.prepare(pixels, mask))
        except NoFinger as refusal:
            return None, None, None, str(refusal)
        outline = outline or (None if mask is None else PackedMask.of(mask))
    example = Example(source.unpack(), label, np.random.default_rng([seed, identity]))
    return work(example), fresh, outline, ""
