"""Every figure of docs/performance.md, one benchmark after another. Keep the machine otherwise idle."""

import subprocess
import sys

DAEMON = ["whole_way", "catch_up", "tiny_slides", "latency", "restore", "failover", "shards"]
BENCHMARKS = [
    "mining --plot docs/performance.png",
    "related --slides",
    "records 0",
    "scale",
    *(f"daemon.{name}" for name in DAEMON),
    *("startup", "serving", "many_clients", "reading", "files", "filters", "spark"),
]

missed = []
for benchmark in BENCHMARKS:
    print(f"\n## {benchmark}\n", flush=True)
    if subprocess.run([sys.executable, "-m", *f"benchmarks.{benchmark}".split()]).returncode:
        missed.append(benchmark)
sys.exit(f"failed, or missed a target: {', '.join(missed)}" if missed else 0)
