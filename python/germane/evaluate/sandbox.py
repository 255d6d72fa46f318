"""Runs generated code in a process of its own, with limits. It contains accidents, not attacks."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from germane.evaluate import EvaluationError

_MEMORY_BYTES = 1 << 30
_FILE_BYTES = 8 << 20

_LAUNCHER = """
import contextlib, os, resource, runpy
limits = dict(CPU={seconds}, AS={memory}, FSIZE={file}, NOFILE=64, NPROC=0, CORE=0)
for name, limit in limits.items():
    # macOS refuses a limit on the address space.
    with contextlib.suppress(ValueError):
        resource.setrlimit(getattr(resource, "RLIMIT_" + name), (limit, limit))
# Python itself sets a locale variable.
os.environ.clear()
runpy.run_path("program.py")
print("\\nPASSED")
"""


def passes(program: str, seconds: int = 10) -> bool:
    """Whether the program runs to its end in time, in a scratch folder and an empty environment."""
    if os.name != "posix":
        raise EvaluationError("generated code is run only on Linux and macOS, which can limit it")
    launcher = _LAUNCHER.format(seconds=seconds, memory=_MEMORY_BYTES, file=_FILE_BYTES)
    # The output goes to a file, so that the limit on files bounds it.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        Path(folder, "program.py").write_bytes(program.encode(errors="replace"))
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", launcher],
            cwd=folder,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        output.seek(0)
        return status == 0 and output.read().endswith(b"\nPASSED\n")
