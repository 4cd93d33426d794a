"""Three models, one rule: Δw = α (y − Y) ∇Y. They differ only in how Y is computed."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tdagents.core.scaling import DEVIATION, MEAN
from tdagents.core.settings import adjustable
from tdagents.core.validation import read_only
from tdagents.networks.network import ACTIVATIONS, hidden_sizes
from tdagents.supervised.estimator import Estimator
from tdenvs.arrays import Floats
from tdenvs.errors import InputError, one_of

_LOSSES = ("squared", "log")


class _Linear(Estimator):
    @property
    def coef_(self) -> Floats:
        """The weights in the data's own units, with a row for each output. A read-only copy."""
        return self._view()._in_users_units()[0]

    @property
    def intercept_(self) -> Floats:
        """Each output's constant term, in the data's own units."""
        return self._view()._in_users_units()[1]

    def decision_function(self, X: Any) -> Floats:
        """w·x for each row. The answer is yes where it is at least 0."""
        model = self._view()
        table, (weights, biases) = model._table(X), model._in_users_units()
        sums: Floats = table @ weights.T + biases
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def _in_users_units(self) -> tuple[Floats, Floats]:
        ((weights, biases),) = self.network.layers()
        x, y = self._x_scaler, self._y_scaler
        slopes = (weights * y.moments[DEVIATION]).T / x.moments[DEVIATION]
        return read_only(slopes), read_only(y.unscale(biases) - slopes @ x.moments[MEAN])


class _NoClassesError(InputError, AttributeError):
    """scikit-learn asks `hasattr` whether a model gives probabilities."""


class _ForClasses:
    """A method that a model does not have once it has learnt numbers."""

    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, model: Estimator | None, owner: type) -> Any:
        if model is not None and model._network is not None:
            _need_classes(model)
        return self._method.__get__(model, owner)


def _need_classes(model: Estimator) -> None:
    if model._targets.task == "regression":
        raise _NoClassesError("this model learnt numbers, not classes: call predict")


class _Logistic(Estimator):
    loss: str = adjustable(partial(one_of, choices=_LOSSES))

    def _has_log_loss(self) -> bool:
        return self.loss == "log"

    @_ForClasses
    def predict_proba(self, X: Any) -> Floats:
        """The chance of each class, in the order of `classes_`, or of a 1 in each column of y."""
        model = self._view()
        outputs = model._outputs(X)
        _need_classes(model)
        if model._targets.classes is None:
            return outputs
        if outputs.shape[1] == 1:
            return np.hstack([1 - outputs, outputs])
        return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))


class Perceptron(_Linear):
    """Y = w·x, trained by least squares: Δw = α (y − w·x) x (Widrow and Hoff 1960).

    Classes become the targets −1 and +1, so that the threshold is 0.

    Args:
        learning_rate: α. By default it is worked out from the data, and falls.
        epochs: passes over the data in `fit`. By default small data gets more of them.
        task: "classification" or "regression". By default `y` decides.
        scale: whether inputs, and the targets of a regression, are standardised.
        shuffle: whether each pass takes the examples in a new order.
    """

    def _has_logistic_outputs(self, task: str) -> bool:
        return False


class LogisticRegression(_Linear, _Logistic):
    """Y = f(w·x) for f(s) = 1 / (1 + e⁻ˢ), trained by Δw = α (y − Y) Y (1 − Y) x.

    The answer is yes where Y ≥ 0.5. `loss="log"` drops the factor Y (1 − Y), which gives the
    maximum-likelihood weights. The other settings are `Perceptron`'s.
    """

    def __init__(
        self,
        *,
        loss: str = "squared",
        learning_rate: float | None = None,
        epochs: int | None = None,
        task: str | None = None,
        scale: bool = True,
        shuffle: bool = True,
        seed: int | None = None,
    ) -> None:
        self.loss = loss
        super().__init__(
            learning_rate=learning_rate,
            epochs=epochs,
            task=task,
            scale=scale,
            shuffle=shuffle,
            seed=seed,
        )

    def _has_logistic_outputs(self, task: str) -> bool:
        return True


class MLP(_Logistic):
    """Hidden layers, trained by backpropagation (Rumelhart, Hinton and Williams 1986).

    The outputs are logistic for classes and linear for numbers. `hidden` is the size of one
    layer or of several; the other settings are `LogisticRegression`'s.
    """

    _usual_updates = 100_000

    def __init__(
        self,
        hidden: int | Iterable[int] = 64,
        *,
        activation: str | None = None,
        loss: str = "squared",
        learning_rate: float | None = None,
        epochs: int | None = None,
        task: str | None = None,
        scale: bool = True,
        shuffle: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate,
            epochs=epochs,
            task=task,
            scale=scale,
            shuffle=shuffle,
            seed=seed,
        )
        self.hidden, self.loss = hidden_sizes(hidden), loss
        # A ReLU unit can die, and a narrow layer has none to spare.
        usual = "tanh" if min(self.hidden, default=0) < 16 else "relu"
        self.activation = one_of(
            "activation", usual if activation is None else activation, ACTIVATIONS
        )
        self._hidden, self._activation = self.hidden, self.activation
        self._note_given(
            hidden=self.hidden if isinstance(hidden, Iterator) else hidden, activation=activation
        )
