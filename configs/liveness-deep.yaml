# A tuned network, fused with the fast detector. Needs the extra `deep`; see docs/liveness-deep.md.
dataset: {layout: livdet, path: "${LIVDET}"}
descriptor: [patch-net, tile-vote]
classifier: logistic
calibration: {folds: 3}
protocol: official
seed: 0
