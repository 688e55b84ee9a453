"""SVMs and logistic regression. scikit-learn fits them; scoring needs only their arrays."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from ridgevein.core.stages import Array, Classifier, State

# Up to here the Gram matrix takes 300 MB, and LIBSVM reaches the same solution far sooner.
_GRAM_LIMIT = 6000


class ScaledClassifier(Classifier):
    """One class against the rest, on features scaled to [-1, 1] by their training range."""

    C: float = Field(1.0, gt=0, le=1e6)
    """The cost of a training error; smaller values regularise more."""

    @abstractmethod
    def _fit(self, scaled: Array, targets: list[Array]) -> State:
        """Fit one decision function to each boolean target."""

    def _decide(self, scaled: Array, state: State) -> Array:
        return _row_products(scaled, state["weights"]) + state["bias"]

    def fit(self, features: Array, labels: Array, groups: Array, seed: int) -> State:
        flat = features.reshape(len(features), -1)
        low, high = flat.min(axis=0).astype(float), flat.max(axis=0).astype(float)
        gain = np.divide(2, high - low, out=np.zeros(len(low)), where=high > low)
        scaling = {"centre": (low + high) / 2, "gain": gain}
        classes = labels.max() + 1
        targets = [labels == label for label in ([1] if classes == 2 else range(classes))]
        return scaling | self._fit(_scale(features, scaling), targets)

    def score(self, features: Array, state: State) -> Array:
        scores = self._decide(_scale(features, state), state)
        return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


class LinearSVM(ScaledClassifier):
    """LIBSVM's C-SVC with a linear kernel, as in the CCP paper."""

    name: Literal["svm"] = "svm"

    def _fit(self, scaled: Array, targets: list[Array]) -> State:
        from sklearn.svm import SVC

        small = len(scaled) <= _GRAM_LIMIT
        kernel, inputs = ("precomputed", scaled @ scaled.T) if small else ("linear", scaled)
        machines = [SVC(C=self.C, kernel=kernel).fit(inputs, target) for target in targets]
        return {
            "weights": np.vstack([svm.dual_coef_ @ scaled[svm.support_] for svm in machines]),
            "bias": np.hstack([svm.intercept_ for svm in machines]),
        }


class RadialSVM(ScaledClassifier):
    """LIBSVM's C-SVC with a Gaussian kernel."""

    name: Literal["rbf-svm"] = "rbf-svm"
    gamma: float | None = Field(None, gt=0)
    """Left out, one over the summed variance of the scaled features."""

    def _fit(self, scaled: Array, targets: list[Array]) -> State:
        from sklearn.svm import SVC

        gamma = self.gamma or 1 / max(scaled.var(axis=0).sum(), 1e-12)
        machines = [SVC(C=self.C, gamma=gamma).fit(scaled, target) for target in targets]
        weights = np.zeros((len(machines), len(scaled)))
        for row, svm in zip(weights, machines, strict=True):
            row[svm.support_] = svm.dual_coef_[0]
        used = weights.any(axis=0)
        return {
            "vectors": scaled[used],
            "gamma": np.array([gamma]),
            "weights": weights[:, used],
            "bias": np.hstack([svm.intercept_ for svm in machines]),
        }

    def _decide(self, scaled: Array, state: State) -> Array:
        vectors = state["vectors"]
        lengths = np.einsum("ij,ij->i", scaled, scaled)[:, None]
        squared = (
            lengths - 2 * _row_products(scaled, vectors) + np.einsum("ij,ij->i", vectors, vectors)
        )
        return super()._decide(np.exp(-state["gamma"] * squared), state)


class Logistic(ScaledClassifier):
    """Logistic regression with an L2 penalty."""

    name: Literal["logistic"] = "logistic"

    def _fit(self, scaled: Array, targets: list[Array]) -> State:
        from sklearn.linear_model import LogisticRegression

        fits = [LogisticRegression(alpha=1 / self.C, max_iter=2000).fit(scaled, t) for t in targets]
        return {
            "weights": np.vstack([fit.coef_ for fit in fits]),
            "bias": np.hstack([fit.intercept_ for fit in fits]),
        }


class Direct(Classifier):
    """Takes the descriptor's own scores for the classes, and learns nothing."""

    name: Literal["direct"] = "direct"
    needs_descriptor, learns = ("tile-vote", "patch-net"), False

    def fit(self, features: Array, labels: Array, groups: Array, seed: int) -> State:
        return {}

    def score(self, features: Array, state: State) -> Array:
        return features


def _scale(features: Array, state: State) -> Array:
    return (features.reshape(len(features), -1) - state["centre"]) * state["gain"]


def _row_products(rows: Array, others: Array) -> Array:
    """rows @ others.T, with rounding that does not depend on how many rows there are."""
    return np.einsum("ik,jk->ij", np.ascontiguousarray(rows), np.ascontiguousarray(others))
