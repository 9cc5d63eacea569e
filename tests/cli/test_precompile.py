import subprocess
import sys

UNCOMPILED = """
import importlib, pkgutil, runpy
runpy.run_module("basketstream.cli.precompile", run_name="__main__")
for name in ("kernels", "index", "itemsets", "rules", "related", "news", "broker.internals"):
    package = f"basketstream.{name}"
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, package + "."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if "nogil" in getattr(value, "targetoptions", {}):
                print(name, bool(value.signatures))
"""


def test_precompiling_reaches_every_kernel():
    run = subprocess.run([sys.executable, "-c", UNCOMPILED], capture_output=True, text=True, check=True)
    compiled = dict(line.split() for line in run.stdout.splitlines())
    assert "promote_candidates" in compiled
    assert [name for name in compiled if compiled[name] != "True"] == []
