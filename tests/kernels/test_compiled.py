import shutil
import subprocess
import sys
from pathlib import Path

import basketstream

FILES = {
    "columns/factor.py": "FACTOR = 2\n",
    "itemsets/scaling.py": """
from basketstream.columns.factor import FACTOR
from basketstream.kernels.compiled import inlined

@inlined
def scaled(number):
    return FACTOR * number
""",
    "outputs/answer.py": """
from basketstream.itemsets.scaling import scaled
from basketstream.kernels.compiled import kernel

@kernel
def answer(number):
    return scaled(number)
""",
}
PROGRAM = """
from basketstream.outputs.answer import answer
print(answer(10), "cached" if answer.stats.cache_hits else "compiled")
"""


def test_a_kernel_is_compiled_again_only_when_something_that_it_imports_changes(tmp_path):
    package = tmp_path / "basketstream"
    shutil.copytree(Path(basketstream.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (package / name).write_text(text)

    def run():
        return subprocess.check_output([sys.executable, "-Bc", PROGRAM], cwd=tmp_path, text=True).split()

    assert run() == ["20", "compiled"]
    for unrelated in ("cli/mine.py", "daemon/work.py"):
        (package / unrelated).write_text("")
    assert run() == ["20", "cached"]
    (package / "columns/factor.py").write_text("FACTOR = 3\n")
    assert run() == ["30", "compiled"]
