import re

import numpy as np
import pandas as pd
import pytest

import tdagents
from tdagents import Hopfield
from tdenvs.errors import InputError

PATTERNS = np.random.default_rng(0).choice([-1, 1], (5, 101))


def test_weights_and_energy_follow_their_equations():
    model = Hopfield().fit(PATTERNS[:2]).partial_fit(PATTERNS[2:])
    weights = (sum(np.outer(p, p) for p in PATTERNS) - 5 * np.eye(101)) / 101
    np.testing.assert_allclose(model.weights, weights)
    assert model.energy(PATTERNS[0]) == pytest.approx(-PATTERNS[0] @ weights @ PATTERNS[0] / 2)


@pytest.mark.kernels
def test_recall_lowers_the_energy_until_no_unit_would_change():
    model = Hopfield(seed=0).fit(PATTERNS)
    cues = np.random.default_rng(1).choice([-1, 1], (30, 101))
    path = [cues, *(model.predict(cues, sweeps) for sweeps in (1, 2, 3, None))]
    falls = -np.diff([model.energy(states) for states in path], axis=0)
    assert (falls >= 0).all()
    assert (falls[0] > 0).all()
    assert (path[-1] * (path[-1] @ model.weights) > -1e-9).all()
    np.testing.assert_array_equal(model.predict(cues[7]), path[-1][7])


def test_recall_is_asynchronous():
    # Both units at once would swap for ever.
    assert Hopfield().fit([1, -1]).predict([1, 1]).tolist() in ([1, -1], [-1, 1])


@pytest.mark.parametrize("off", [-1, 0])
def test_damaged_and_partial_cues_are_repaired_after_loading(off, tmp_path):
    patterns = np.where(PATTERNS > 0, 1, off)
    Hopfield(seed=0).fit(pd.DataFrame(patterns)).save(tmp_path / "memory")
    cues = patterns.astype(float)
    cues[:, :10], cues[:, 70:] = 1 + off - cues[:, :10], np.nan
    np.testing.assert_array_equal(tdagents.load(tmp_path / "memory").predict(cues), patterns)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda m: m.fit([[1, -1], [0, 1]]), "patterns[1, 0] is 0, but units must be -1 and 1"),
        (lambda m: m.fit([1, np.nan]), "patterns[1] is nan"),
        (lambda m: m.fit(np.ones(20_000)), "from 2 to 16,384"),
        (lambda m: m.partial_fit([1, -1]), "(rows, 101)"),
        (lambda m: m.predict(np.zeros(101)), "cues[0] is 0"),
        (lambda m: Hopfield().predict([1, 1]), "call fit"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(use, message):
    model = Hopfield().fit(PATTERNS)
    with pytest.raises(InputError, match=re.escape(message)):
        use(model)
    np.testing.assert_array_equal(model.predict(PATTERNS), PATTERNS)
