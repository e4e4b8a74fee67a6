import os

from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
# Idle threads of OpenMP and OpenBLAS sleep. By default they spin, and starve the tests that run beside them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
