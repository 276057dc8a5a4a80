import subprocess
import sys

SCRIPT = """
import signal, time
import numpy as np
from scipy import sparse
import hedgerow as hr

rng = np.random.default_rng(0)
graph = sparse.random_array((3000, 3000), density=0.001, rng=rng, format="csr") + sparse.eye_array(3000, k=1)
log = {name: rng.integers(0, 500, 50_000) for name in ("card", "terminal", "amount")}
log |= {"time": np.arange(50_000) * 60, "label": log["amount"] > 490}
calls = [
    lambda: hr.fraud.features(log),
    lambda: hr.max_flow(graph, 0, 2999),
    lambda: hr.concurrent_flow(graph, {(node, 2999): 1 for node in range(20)}, gap=0.1),
    lambda: hr.max_cut(graph + graph.T, sweeps=10),
]
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in calls:
    call()
    started = time.perf_counter()
    call()
    for delay in np.linspace(0.02, 0.9, 30) * (time.perf_counter() - started):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            call()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            print("interrupted")
"""


def test_an_interrupt_at_any_moment_is_just_that():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0 and "interrupted" in ended.stdout, ended.stderr
