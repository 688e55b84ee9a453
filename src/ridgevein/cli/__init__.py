"""The three commands. Each parses its arguments, calls one function and prints.

Anything heavy is imported inside the command that needs it, so that `--help` is quick.
"""

import atexit
import gc
import os

# The runner's workers take the cores; a library's own threads would only contend with them.
for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

# Imports make objects that last, and searching them for cycles is a fifth of a short command.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
