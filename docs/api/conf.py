"""Sphinx's settings for the API reference. `make docs` builds it from the docstrings."""

import tomllib
from pathlib import Path

import gymnasium as gym
import pettingzoo

from tdagents.core.settings import Setting
from tdenvs.games.game import Game

_PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"

project = "tdlab"
release = tomllib.loads(_PYPROJECT.read_text(encoding="utf-8"))["project"]["version"]
extensions = [f"sphinx.ext.{name}" for name in ("autodoc", "autosummary", "napoleon", "viewcode")]
templates_path = ["templates"]
exclude_patterns = ["templates"]
default_role = "literal"
html_theme = "furo"
html_title = f"tdlab {release}"
html_show_copyright = False
add_module_names = False
autoclass_content = "class"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [
    (f"With {kind} rules only", "params_style") for kind in ("compiled", "Python")
]


_INTERFACES = {
    "observation_space",
    "action_space",
    *dir(gym.Env),
    *dir(gym.vector.VectorEnv),
    *dir(pettingzoo.AECEnv),
}


def _skip(app, what, name, member, skip, options):
    """Settings are described with their class, and `step` and the like by their own libraries."""
    is_borrowed = name in _INTERFACES and not (callable(member) and member.__doc__)
    return True if isinstance(member, Setting) or is_borrowed else None


def _without_arguments(app, what, name, member, options, signature, returns):
    """A field of `Game` that is a function is no method. Its docstring gives its arguments."""
    owner, _, field = name.rpartition(".")
    is_field = owner.endswith(".Game") and field in Game.__dataclass_fields__
    return ("", None) if is_field and what == "method" else None


def _without_field_numbers(app, what, name, member, options, lines):
    lines[:] = [line for line in lines if not line.startswith("Alias for field number")]


def _replacing(old, new):
    def replace(app, what, name, member, options, lines):
        if what in ("attribute", "property"):
            lines[:] = [line.replace(old, new) for line in lines]

    return replace


def setup(app):
    app.connect("autodoc-skip-member", _skip)
    app.connect("autodoc-process-signature", _without_arguments)
    app.connect("autodoc-process-docstring", _without_field_numbers)
    # Napoleon, at priority 500, would take all before an attribute's first colon for its type.
    app.connect("autodoc-process-docstring", _replacing(":", "\0"), priority=400)
    app.connect("autodoc-process-docstring", _replacing("\0", ":"), priority=600)
