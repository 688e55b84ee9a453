# What each part of the fast detector is worth: every row after the first leaves one out.
# Only training images are used.
dataset: {layout: livdet, path: "${LIVDET}"}
calibration: {folds: 3}
guard: null
protocol: {name: cross-validation, folds: 4}
seed: 0
matrix:
  descriptor:
    - tile-vote
    - {name: tile-vote, tile: 4000}  # the whole print as one tile
    - {name: tile-vote, hidden: 0}
    - {name: tile-vote, gamma: 1}
    - {name: tile-vote, damage: false}
    - {name: tile-vote, casts: 0}
    - {name: tile-vote, flaws: false}
    - {name: tile-vote, zones: false}
    - {name: tile-vote, levels: 1}
    - {name: tile-vote, statistics: [magnitudes, clipping]}
    - {name: tile-vote, statistics: [signs, clipping]}
    - {name: tile-vote, statistics: [signs, magnitudes]}
    - {name: tile-vote, novelty: null}
    - lbp  # for comparison
