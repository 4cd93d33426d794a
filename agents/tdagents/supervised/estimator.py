"""An estimator: scikit-learn's interface over one network."""

import math
import sys
from dataclasses import asdict
from functools import cache, partial
from typing import Any, Self

import numpy as np

from tdagents.core.file_format import Record
from tdagents.core.parameters import Cloneable
from tdagents.core.scaling import Scaler
from tdagents.core.settings import adjustable, optional
from tdagents.core.validation import as_table, check_column_names, column_names, read_only
from tdagents.networks.network import Network, new_network, new_workspace
from tdagents.runtime.locks import exclusive
from tdagents.runtime.pieces import in_pieces
from tdagents.supervised.descent import as_rows, compute_outputs, descend, descend_units
from tdagents.supervised.targets import TASKS, Targets, as_answers
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.errors import InputError, flag, one_of, positive_number, whole_number

_FEWEST_EPOCHS, _FEWEST_TO_HOLD_OUT = 5, 50
_WORST_ERROR = 1e6  # times that of answering 0


class Estimator(Cloneable):
    """A network that is fitted to examples. Its shape comes from the first data that it sees.

    A fit is made on a copy and then takes effect all at once, so a failure loses nothing. A reader
    works on a copy too, and so sees one whole model.
    """

    _hidden: tuple[int, ...] = ()
    _activation = "sigmoid"
    _usual_updates = 30_000
    _adjustable = ("learning_rate", "epochs", "shuffle", "loss")
    learning_rate: float | None = adjustable(optional(positive_number))
    epochs: int | None = adjustable(optional(partial(whole_number, low=1)))
    shuffle: bool = adjustable(flag)

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        epochs: int | None = None,
        task: str | None = None,
        scale: bool = True,
        shuffle: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self._note_given(seed=seed)
        self.learning_rate, self.epochs = learning_rate, epochs
        self.task = None if task is None else one_of("task", task, TASKS)
        self.scale, self.shuffle = flag("scale", scale), shuffle
        self._network: Network | None = None
        self._updates = 0

    @property
    def rng(self) -> np.random.Generator:
        """Its random generator."""
        # A property, since scikit-learn allows no public attribute but the settings.
        return self._rng

    @rng.setter
    def rng(self, generator: np.random.Generator) -> None:
        self._rng = generator

    @property
    def network(self) -> Network:
        """The weights: `network.layers()` gives each layer's W and b."""
        if self._network is None:
            raise _not_fitted()(
                f"this {type(self).__name__} has learnt nothing: call fit(X, y) first"
            )
        return self._network

    @property
    def classes_(self) -> Array:
        """The labels in order, or for a table of yes-or-no answers its columns' numbers."""
        if self._network is None or (targets := self._targets).task == "regression":
            raise AttributeError("classes_ comes from fitting to labels")
        return read_only(np.array(targets.classes or range(targets.n_outputs)))

    @property
    def n_features_in_(self) -> int:
        if self._network is None:
            raise AttributeError("n_features_in_ comes from fitting")
        return int(self._network.sizes[0])

    @property
    def feature_names_in_(self) -> Array:
        if self._network is None or self._names is None:
            raise AttributeError("feature_names_in_ comes from fitting to a DataFrame")
        return read_only(np.array(self._names, object))

    @exclusive
    def fit(self, X: Any, y: Any) -> Self:
        """Learn afresh. X has a row for each example; y has its class, or its numbers."""
        fresh = self._view()
        fresh._network, fresh._updates, fresh.rng = None, 0, np.random.default_rng(self.seed)
        x, targets = fresh._take_in(X, y)
        # A linear model's outputs learn apart, so each costs as much as a whole model.
        updates = self._usual_updates // (1 if self._hidden else targets.shape[1])
        epochs = self.epochs or max(_FEWEST_EPOCHS, updates // len(x))
        if self._hidden and not self.epochs and fresh._targets.task == "regression":
            epochs = fresh._best_epochs(x, targets, epochs)
        fresh._present(x, targets, epochs, anneal=True)
        return self._adopt(fresh)

    @exclusive
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Carry on with one pass over these examples. The first call must know every class."""
        fresh = self._view()
        if self._network is not None:
            fresh._network = self._network.copy()
            fresh._x_scaler, fresh._y_scaler = self._x_scaler.copy(), self._y_scaler.copy()
        fresh._present(*fresh._take_in(X, y, classes), epochs=1, anneal=False)
        return self._adopt(fresh)

    def _view(self) -> Self:
        """This model as it is at one instant."""
        view = object.__new__(type(self))
        vars(view).update(vars(self))
        return view

    def _adopt(self, fresh: Self) -> Self:
        for name in self._adjustable:  # another thread may have assigned one meanwhile
            vars(fresh).pop(name, None)
        vars(self).update(vars(fresh))
        return self

    def predict(self, X: Any) -> Array:
        """The class or the numbers for each row."""
        model = self._view()
        outputs = model._outputs(X)
        if model._targets.task == "classification":
            return model._targets.decide(outputs - (0.5 if model._is_logistic else 0))
        numbers = model._y_scaler.unscale(outputs)
        return numbers if model._targets.columns else numbers[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """The share of rows that are right, or for numbers R²."""
        model = self._view()
        predicted, truth = model.predict(X), as_answers(y)
        if truth.size != predicted.size or len(truth) != len(predicted):
            raise InputError(f"y has shape {truth.shape}, but X gives {predicted.shape}")
        predicted, truth = predicted.reshape(len(truth), -1), truth.reshape(len(truth), -1)
        if model._targets.task == "classification":
            if (truth.dtype.kind == "U") != (predicted.dtype.kind == "U"):
                raise InputError(f"y holds {truth.dtype}, but the classes are {predicted.dtype}")
            return float((predicted == truth).all(axis=1).mean())
        truth = as_table("y", truth)
        errors, variance = ((predicted - truth) ** 2).mean(axis=0), truth.var(axis=0)
        # As in scikit-learn, a constant y scores 1 if it is met exactly, and otherwise 0.
        unexplained = np.divide(errors, variance, out=np.sign(errors), where=variance > 0)
        return float(1 - unexplained.mean())

    def _has_logistic_outputs(self, task: str) -> bool:
        return task == "classification"

    def _has_log_loss(self) -> bool:
        return False

    def _build(self, n_inputs: int, targets: Targets, names: list[str] | None) -> None:
        self._targets, self._names = targets, names
        self._is_logistic = self._has_logistic_outputs(targets.task)
        self._x_scaler, self._y_scaler = Scaler(n_inputs), Scaler(targets.n_outputs)
        last = "sigmoid" if self._is_logistic else "linear"
        self._network = new_network(
            n_inputs, self._hidden, targets.n_outputs, self.rng, self._activation, last
        )
        # With biases of 0, every unit would bend at the mean of the data.
        for weights, biases in self._network.layers()[:-1]:
            biases[:] = self.rng.uniform(-1, 1, len(biases)) * abs(weights).max()

    def _take_in(self, X: Any, y: Any, classes: Any = None) -> tuple[Floats, Floats]:
        """Check examples, and return them in the network's units."""
        is_new = self._network is None
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        table, given = as_table("X", X) if is_new else self._table(X), as_answers(y)
        if len(given) != len(table):
            raise InputError(f"X has {len(table)} rows, but y has {len(given)}")
        targets = Targets.of(table, given, self.task, classes) if is_new else self._targets
        is_logistic = self._has_logistic_outputs(targets.task)
        if targets.task == "classification":
            wanted = np.where(targets.answers(given), 1.0, 0.0 if is_logistic else -1.0)
        else:
            wanted = as_table("y", given, targets.n_outputs)
            if is_logistic and not 0 <= wanted.min() <= wanted.max() <= 1:
                raise InputError("a logistic output lies from 0 to 1, and y does not: use MLP")
        if is_new:
            self._build(table.shape[1], targets, column_names(X))
        if self.scale:
            self._x_scaler.update(table)
            if targets.task == "regression" and not is_logistic:
                self._y_scaler.update(wanted)
        return as_rows(table, self._x_scaler), self._y_scaler.scale(wanted)

    def _best_epochs(self, x: Floats, y: Floats, most: int) -> int:
        """A long fit learns the noise in y, so ever shorter ones are tried on held-out rows."""
        lengths = [most // 3**k for k in range(6) if most // 3**k >= _FEWEST_EPOCHS]
        if len(x) < _FEWEST_TO_HOLD_OUT or len(lengths) < 2:
            return most
        held, kept = np.split(self.rng.permutation(len(x)), [len(x) // 5])
        first = self.network.weights.copy()

        def error(epochs: int) -> float:
            self._present(x[kept], y[kept], epochs, anneal=True)
            outputs = self._forward(x[held])
            self.network.weights[:], self._updates = first, 0
            return float(((outputs - y[held]) ** 2).sum())

        return int(min(lengths, key=error))

    def _present(self, x: Floats, y: Floats, epochs: int, anneal: bool) -> None:
        network, total = self.network, epochs * len(x)
        work = new_workspace(network, 1, x.shape[1])
        done = 0
        safe, limit = self._safe_steps(x), _WORST_ERROR * (1 + (y * y).sum(axis=1).max())
        log_loss = self._has_log_loss() and self._is_logistic
        for times, parts in in_pieces(len(x), epochs, len(network.weights)):
            rows = self._order(len(x), times)
            for order in (rows[part] for part in parts):
                counts = done + np.arange(len(order))
                if self.learning_rate is not None:
                    alphas = np.full(len(order), self.learning_rate)
                elif anneal:
                    alphas = safe[order] * (1 - counts / total)
                else:
                    progress = (self._updates + counts) / self._usual_updates
                    alphas = safe[order] / np.sqrt(1 + 100 * progress)
                if self._hidden:
                    squares = descend(network, work, x, y, order, alphas, log_loss)
                else:
                    squares = descend_units(network, x, y, order, alphas, log_loss)
                if not (squares < limit * len(order) and np.isfinite(network.weights).all()):
                    raise self._diverged("learning_rate")
                done += len(order)
        self._updates += total

    def _order(self, n: int, epochs: int) -> Ints:
        rows = np.tile(np.arange(n), (epochs, 1))
        return (self.rng.permuted(rows, axis=1) if self.shuffle else rows).ravel()

    def _safe_steps(self, x: Floats) -> Floats:
        """For each example, an α that cannot overshoot: a step moves Y by α ‖∇Y‖² of the error."""
        units, layers = sum(self._hidden), 1
        if self._hidden and self._activation == "relu":
            # These have no bound, and a step that switches one off everywhere is never undone.
            units, layers = max(units, 64), len(self._hidden)
        sizes = layers * (1 + np.einsum("ij,ij->i", x, x, dtype=float) + units / 2)
        slopes = 1 if not self._is_logistic else 1 / 4 if self._has_log_loss() else 1 / 16
        steps: Floats = 1 / (slopes * np.maximum(sizes, 2 * sizes.mean()))
        return steps

    def _table(self, X: Any) -> Array:
        n_inputs = int(self.network.sizes[0])
        check_column_names("X", X, self._names)
        table = as_table("X", X)
        if table.shape[1] != n_inputs:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{n_inputs} features as input. Reshape your data to {n_inputs} to a row"
            )
        return table

    def _outputs(self, X: Any) -> Floats:
        outputs = self._forward(as_rows(self._table(X), self._x_scaler))
        if not math.isfinite(outputs.sum()):
            raise InputError("X has numbers far beyond those that the model learnt from")
        return outputs

    def _forward(self, x: Floats) -> Floats:
        outputs = np.empty((len(x), self.network.sizes[-1]))
        compute_outputs(self.network, new_workspace(self.network, 1, x.shape[1]), x, outputs)
        return outputs

    def _arrays(self) -> dict[str, Array]:
        moments = {"x_moments": self._x_scaler.moments, "y_moments": self._y_scaler.moments}
        return self.network.arrays() | moments

    def _state(self) -> dict[str, Any]:
        shape = {"inputs": self.network.sizes[0], "targets": asdict(self._targets)}
        return super()._state() | shape | {"names": self._names, "updates": self._updates}

    def _restore(self, record: Record) -> None:
        state = record.state
        inputs = whole_number("inputs", state["inputs"], 1, len(record.arrays["x_moments"][0]))
        self._build(inputs, Targets(**state["targets"]), state["names"])
        self._updates = whole_number("updates", state["updates"])
        super()._restore(record)

    # What scikit-learn's pipelines, cross-validation and searches ask of an estimator.

    def __sklearn_is_fitted__(self) -> bool:
        return self._network is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        task = self.task if self._network is None else self._targets.task
        return Tags(
            _EitherKind("classifier") if task is None else _KINDS[task],
            TargetTags(required=True, multi_output=True),
            classifier_tags=None if task == "regression" else ClassifierTags(multi_label=True),
            regressor_tags=None if task == "classification" else RegressorTags(),
            input_tags=InputTags(sparse=True),
        )


_KINDS = {"classification": "classifier", "regression": "regressor"}


class _EitherKind(str):
    """Until `y` decides, ensembles of either kind accept the model, and folds are stratified."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in _KINDS.values()

    def __ne__(self, other: object) -> bool:
        return not self == other


def _not_fitted() -> type[InputError]:
    """A program that has imported scikit-learn can catch its `NotFittedError` too."""
    theirs = sys.modules.get("sklearn.exceptions")
    return InputError if theirs is None else _joint_error(theirs.NotFittedError)


@cache
def _joint_error(theirs: type) -> type[InputError]:
    return type("NotFittedError", (InputError, theirs), {})
