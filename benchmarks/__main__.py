"""python -m benchmarks [NAME [FLAGS]]: one benchmark, which is `features` unless it is named."""

import subprocess
import sys

name, *flags = sys.argv[1:] or ["features"]
# In a process of its own, for its peak memory.
sys.exit(subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags]).returncode)
