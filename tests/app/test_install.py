"""The main job runs outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "-q", *map(str, arguments), "--no-deps"], check=True
    )


def test_installed_copies_train_and_the_second_start_compiles_nothing(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("envs", "agents", "app"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for command in (
        "init -q",
        "add .",
        "-c user.name=test -c user.email=test@localhost commit -qm test",
    ):
        subprocess.run(["git", *command.split()], cwd=source, check=True)
    pip("wheel", source, "--wheel-dir", tmp_path)
    env = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    compiled = []
    for package in (*tmp_path.glob("*.whl"), f"git+{source.as_uri()}"):
        shutil.rmtree(site, ignore_errors=True)
        pip("install", package, "--target", site)
        assert (site / "tdagents/shipped/best.safetensors").exists()
        assert all((site / name / "py.typed").exists() for name in ("tdenvs", "tdagents", "tdlab"))
        command = [site / "bin/tdlab", "train", "backgammon", "--games", "2000", "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert json.loads(done.stdout or "{}").get("games") == 2000, done.stderr
        compiled.append("Compiling" in done.stderr)
    assert compiled == [True, False]
