"""A bench's description, and the drivers that operate it."""

from wiretick.bench.activity import Progress
from wiretick.bench.description import Bench
from wiretick.bench.loading import load_bench
from wiretick.bench.lock import locked
from wiretick.bench.runner import run_bench
from wiretick.bench.serving import serve_slaves
from wiretick.bench.watching import watch

__all__ = ["Bench", "Progress", "load_bench", "locked", "run_bench", "serve_slaves", "watch"]
