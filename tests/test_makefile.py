"""A first `make` with the wrong Python says what is needed, and the next one recovers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

# A Python of any version, whose `venv` makes a pip that records the version that it installs for.
PYTHON = """\
#!/bin/sh
case "$1" in
--version) echo Python 3.{minor}.0 ;;
-c) exec {real} -c "import sys; sys.version_info = (3, {minor}); $2" ;;
-m) [ "$3" = --clear ] && rm -rf .venv
    mkdir -p .venv/bin && cp "$0" .venv/bin/python
    printf '#!/bin/sh\\necho 3.{minor} >> installs\\n' > .venv/bin/pip && chmod +x .venv/bin/pip ;;
esac
"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parent.parent / "Makefile", tmp_path)
    Path("pyproject.toml").touch()
    for name, minor in (("old", 9), ("new", 11)):
        Path(name).write_text(PYTHON.format(minor=minor, real=sys.executable))
        Path(name).chmod(0o755)
    return lambda python: subprocess.run(
        ["make", ".venv/has-base", f"PYTHON=./{python}"], capture_output=True, text=True
    )


@pytest.mark.parametrize(("python", "found"), [("old", "Python 3.9.0"), ("gone", "missing")])
def test_the_wrong_python_is_named_and_leaves_nothing(make, python, found):
    done = make(python)
    assert done.returncode
    assert f"needs Python 3.11 or newer, and ./{python} is {found}" in done.stderr
    assert not Path(".venv").exists()


def test_an_environment_from_an_old_python_is_replaced_and_a_good_one_kept(make):
    subprocess.run(["./old", "-m", "venv", ".venv"], check=True)
    Path(".venv/has-base").touch()
    assert [make(python).returncode for python in ("new", "new", "old")] == [0, 0, 0]
    assert Path("installs").read_text() == "3.11\n"


def test_a_half_made_environment_is_replaced(make):
    subprocess.run(["./new", "-m", "venv", ".venv"], check=True)
    Path(".venv/bin/pip").unlink()
    assert make("new").returncode == 0
    assert Path("installs").read_text() == "3.11\n"
