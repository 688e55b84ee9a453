# Written by ridgevein, with every default filled in. Running it repeats the run.
dataset:
  layout: synthetic
  path: null
  sensor: null
  part: null
  live: null
  pattern: null
  columns: null
  root: null
  subject_pattern: null
  subfolders: null
  subjects: 8
  exclude: []
  bit_depth: 16
protocol:
  name: official
  group: auto
task: null
degrade:
  scale: 0.0
  rotation: 0.0
  translation: 0.0
  lighting: 0.0
  blur: 0.0
  sharpen: 0.0
  contrast: null
  invert: false
  dust: 0.0
  scratches: 0.0
  noise: 0.0
  grain: 0.0
  dead_pixels: 0.0
  jpeg: null
label: null
keep_model: false
modality: prints
preprocess:
  segmentation: fdb
  dpi: null
  orientation_sigma: 3.1622776601683795
calibration:
  folds: 2
threshold:
  value: 0.0
guard:
  refusals: 0.005
any_size: false
seed: 0
fuse:
  rule: mean
  methods:
  - preprocess:
      segmentation: fdb
      dpi: null
      orientation_sigma: 3.1622776601683795
    descriptor:
      name: tile-vote
      gamma: 2.0
      damage: true
      casts: 0.3
      flaws: true
      tile: 40
      levels: 1
      filters: 16
      zones: true
      statistics:
      - magnitudes
      hidden: 8
      novelty: 3.0
    classifier:
      name: direct
  - preprocess:
      segmentation: fdb
      dpi: null
      orientation_sigma: 3.1622776601683795
    descriptor:
      name: lbp
    classifier:
      name: svm
      C: 1.0
