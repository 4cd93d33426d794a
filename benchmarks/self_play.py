"""`tdlab train backgammon` beside Open Sage's C++ trainer, both with 80 hidden units.

The times are by the clock on the wall, so run it on an idle machine.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

SAGE = """
import time, bgsage, bgbot_cpp
start = time.perf_counter()
bgbot_cpp.td_train(n_games=5000, alpha=0.1, n_hidden=80, seed=1, benchmark_interval=10**9,
                   models_dir=".", model_name="peer")
print(5000 / (time.perf_counter() - start))
"""
ROUNDS = 3


def sage(folder: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", SAGE], cwd=folder).split()[-1])


def ours(folder: str, games: int, *options: str, processes: int = 1) -> float:
    """Games a second as the command reports them: with its matches and checkpoints."""
    command = [sys.executable, "-m", "tdlab", "train", "backgammon", "--json", "--overwrite"]
    command += ["--games", str(games), *options]
    runs = [
        subprocess.Popen(
            [*command, "--seed", str(n), "--out", f"{folder}/{n}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for n in range(processes)
    ]
    return float(sum(json.loads(run.communicate()[0])["games_per_second"] for run in runs))


def report(title: str, pairs: list[tuple[float, float]], target: float) -> None:
    ratios = [mine / theirs for mine, theirs in pairs]
    mine, theirs = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    print(
        f"{title}: {mine:,.0f} against {theirs:,.0f} games/s, {statistics.median(ratios):.2f}x "
        f"({min(ratios):.2f} to {max(ratios):.2f}); target {target}x",
        flush=True,
    )


def seconds(*words: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tdlab", *words], check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    summed, traces, threads = [], [], []
    for _ in range(ROUNDS):
        one = ours(folder, 300_000, "--threads", "1")
        peer = sage(folder)
        summed.append((one, peer))
        traces.append((ours(folder, 30_000, "--threads", "1", "--update", "move"), peer))
        apart = ours(folder, 100_000, "--threads", "1", processes=2)
        threads.append((ours(folder, 200_000, "--threads", "2"), apart))
    report("changes summed over a game, against bgsage", summed, 12)
    report("traces, against bgsage", traces, 3)
    report("two threads, against two processes", threads, 0.9)
print(f"most memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
for words in ["--help"], ["hint", "4HPwATDgc/ABMA", "41"]:
    print(f"tdlab {words[0]}: {statistics.median(seconds(*words) for _ in range(5)):.2f} s")
