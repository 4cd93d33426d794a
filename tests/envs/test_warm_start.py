import subprocess
import sys

PROGRAM = """
import sys
from tdenvs.backgammon import Position
print(len(Position.start().plays((2, 1))), "numba.np.linalg" in sys.modules)
"""


def test_cached_kernels_load_without_the_compiler():
    for _ in range(2):
        said = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    assert said.stdout.split() == [b"15", b"False"]
