"""The cache uses a private part of Numba, so these run real processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import tdenvs

CALLER = """
from tdenvs.compiled import kernel
from tdenvs.middle import answer

@kernel
def ask():
    return answer()
"""
CALLEE = "from tdenvs.compiled import inline\n\n@inline\ndef answer():\n    return {}\n"
REPORT = "from tdenvs.caller import ask; print(ask(), len(ask.stats.cache_misses))"


def test_the_cache_is_used_until_an_indirect_import_changes(tmp_path):
    package = tmp_path / "tdenvs"
    shutil.copytree(Path(tdenvs.__file__).parent / "compiled", package / "compiled")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    (package / "middle.py").write_text("from tdenvs.callee import answer\n")

    def run(answer):
        (package / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-B", "-c", REPORT]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "1"], ["1", "0"], ["2", "1"]]


def test_code_still_runs_where_nothing_can_be_cached(monkeypatch):
    from numba.core import caching

    from tdenvs.compiled import kernel

    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    double = kernel(lambda x: 2 * x)
    assert double(21) == 42
    assert double.stats.cache_path is None
