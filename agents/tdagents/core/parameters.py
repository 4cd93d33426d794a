"""scikit-learn's parameter protocol, by which its searches copy and vary a model."""

from typing import Any, Self

from tdagents.core.model import Model
from tdagents.runtime.locks import exclusive
from tdenvs.errors import one_of


class Cloneable(Model):
    """Its parameters are its settings as given: a default stays open, and a seed undrawn."""

    _given: dict[str, tuple[Any, Any]]
    _adjustable: tuple[str, ...] = ()
    """The settings that can change without a new model."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings as they were given, for scikit-learn."""
        settings = self.settings
        given = self._given.items()
        return settings | {
            k: raw for k, (raw, kept) in given if k in settings and settings[k] == kept
        }

    @exclusive
    def set_params(self, **changes: Any) -> Self:
        """Change settings. If one of them shapes the model, what was learnt is forgotten."""
        parameters = self.get_params()
        for name in changes:
            one_of("setting", name, parameters)
        fresh = self._remade(parameters | changes)
        if changes.keys() <= set(self._adjustable):
            for name in changes:
                setattr(self, name, getattr(fresh, name))
            self._note_given(**changes)
        else:
            vars(self).update(vars(fresh) | {"_lock": self._lock})
        return self

    def __sklearn_clone__(self) -> Self:
        return self._remade(self.get_params())

    def _remade(self, parameters: dict[str, Any]) -> Self:
        return type(self)(**parameters)

    def _note_given(self, **given: Any) -> None:
        """Remember the arguments from which these settings were worked out."""
        pairs = {name: (raw, getattr(self, name)) for name, raw in given.items()}
        self._given = getattr(self, "_given", {}) | pairs
