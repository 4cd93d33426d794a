import signal

import matplotlib.figure  # noqa: F401  Old versions warn on import, which is no test's fault.
import pytest
from hypothesis import settings

from tdenvs.compiled.notice import NOTICE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A shell starts its background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

NOTICE.is_said = True  # or it would land in the output of whichever test compiles first

pytest.register_assert_rewrite("contracts")


@pytest.fixture(scope="session", autouse=True)
def _stable_baselines3_logs(tmp_path_factory):
    """Otherwise each model that learns leaves an SB3-* folder in the system's temp directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SB3_LOGDIR", str(tmp_path_factory.mktemp("sb3")))
        yield
