"""What every command shares: where options come from, help, exits and pipes."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.models import OptionInfo

import basketstream
from basketstream.cli import COMMANDS, command, main
from basketstream.cli.flags import own_parameters
from basketstream.cli.output import write_rows
from basketstream.cli.reference import reference

PROGRAM = [sys.executable, "-m", "basketstream"]


@pytest.fixture
def items(cli, tmp_path):
    """The items that `mine` finds frequent, where a is in one basket, b in two and c in three."""
    (tmp_path / "sales.csv").write_text("a,b,c\nb,c\nc\n")

    def items(toml, *flags):
        (tmp_path / "shop.toml").write_text(f'itemsets = "frequent"\nmax_length = 1\n{toml}', "utf-8-sig")
        result = cli("mine", tmp_path / "sales.csv", "--config", tmp_path / "shop.toml", *flags)
        return (result.code, result.err) if result.code else "".join(row["items"][0] for row in result.rows)

    return items


def test_flags_override_variables_which_override_the_file(items, monkeypatch):
    assert items("min_count = 3") == "c"
    monkeypatch.setenv("BASKETSTREAM_MIN_COUNT", "2")
    assert items("min_count = 3") == "bc"
    assert items("min_count = 3", "--min-count", "1") == "abc"


def test_lists_in_each_source(items, monkeypatch):
    assert items('min_count = 1\nignore = ["a", "b"]') == "c"
    assert items("min_count = 1", "--ignore", "a", "--ignore", "c") == "b"
    for value, left in (('["b", "c"]', "a"), ("b", "ac"), ("", "abc")):
        monkeypatch.setenv("BASKETSTREAM_IGNORE", value)
        assert items("min_count = 1") == left


def test_one_file_serves_every_command(items, monkeypatch):
    monkeypatch.setenv("BASKETSTREAM_SERVICE_HOST", "set by Kubernetes")
    assert items('min_count = 3\nbootstrap = "kafka:9092"\nslide = "1h"') == "c"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("min_cuont = 3", "unknown option 'min_cuont'; did you mean 'min_count'?"),
        ("min-count = 3", "did you mean 'min_count'?"),
        ("[mining]\nmin_count = 3", "has no sections"),
        ("min_count = 0", "min_count is set in"),
        ("min_count = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_a_wrong_call(items, toml, message):
    code, said = items(toml)
    assert code == 2
    assert message in said
    assert "shop.toml" in said


def test_a_misspelt_variable_is_a_wrong_call(items, monkeypatch):
    monkeypatch.setenv("BASKETSTREAM_MINCOUNT", "2")
    assert items("") == (
        2,
        "error: unknown variable BASKETSTREAM_MINCOUNT; did you mean BASKETSTREAM_MIN_COUNT?\n",
    )


def test_exit_codes(cli, tmp_path):
    assert cli("--version")[:2] == (0, f"basketstream {basketstream.__version__}\n")
    assert cli("mine", tmp_path / "gone.csv")[::2] == (
        1,
        f"error: {tmp_path}/gone.csv: No such file or directory\n",
    )
    assert cli("mine").code == cli("mien").code == cli("mine", "x", "--min-cuont=1").code == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--min-confidence 50", "min_confidence: must be at most 1; for 50%, give 0.5"),
        ("--min-confidence 0.5%", "'0.5%' is not a number such as 0.5; for 0.5%, give 0.005"),
        ("--min-confidence 0,5", "'0,5' is not a number such as 0.5\n"),
        ("--min-count 0.01", "min_count: '0.01' is not a whole number"),
        ("--memory-budget 2", "a number without a unit counts bytes"),
        ("--format json", "format: must be 'table', 'jsonl' or 'csv'"),
        ("--slide 1d", "`mine` has no --slide; it is for demo, replay, evaluate, check, run, rebuild"),
    ],
)
def test_a_wrong_flag_is_told_in_plain_words(cli, flags, message):
    result = cli("mine", "sales.csv", *flags.split())
    assert result.code == 2 and message in result.err


def test_a_tolerance_in_percent_is_pointed_out(cli):
    assert "tolerance 10 means 1,000%; for 10%, give 0.1" in cli("demo", "--tolerance", 10).err
    assert "tolerance" not in cli("demo", "--tolerance", 1).err


def test_words_before_the_command(cli):
    assert cli("help", "mine") == cli("--help", "mine") == cli("mine", "--help")
    assert cli("help") == cli("--help")
    result = cli("--config", "shop.toml", "mine", "sales.csv")
    assert result.code == 2 and "the command comes before its flags" in result.err


def test_every_flag_is_an_option_unless_it_says_what_one_call_does():
    own = {flag for name in COMMANDS for flag in own_parameters(command(name), OptionInfo)}
    assert own == {"demo", "follow", "history", "live", "news", "reason", "serve", "since", "until"}


def test_help_gives_durations_as_they_are_typed(cli):
    assert re.search(r"--session-timeout DURATION [^-]* Default: 6s", " ".join(cli("run", "-h").out.split()))


def test_help_groups_the_flags_and_secrets_have_none(cli):
    assert "\nMining:\n  --min-support NUMBER" in cli("mine", "--help").out
    assert "--sasl-password " not in cli("run", "--help").out


def test_help_loads_no_heavy_library():
    script = """
import contextlib, sys
from basketstream.cli import COMMANDS, main
for name in [[], *zip(COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main([*name, "--help"])
sys.exit(" ".join({"numpy", "numba", "polars", "kafka", "scipy"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Usage:") == len(COMMANDS) + 1


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "sales.dat").write_text(" ".join(map(str, range(20))))
    with subprocess.Popen([*PROGRAM, "mine", tmp_path / "sales.dat"], stdout=-1, stderr=-1) as process:
        assert process.stdout.readline().startswith(b'{"antecedent"')
        process.stdout.close()
        said = process.stderr.read().decode()
    assert process.returncode == 0
    assert "Error" not in said
    assert "error" not in said


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(fifo := tmp_path / "sales.csv")

    def as_in_a_shell():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = subprocess.Popen([*PROGRAM, "mine", fifo], stderr=-1, preexec_fn=as_in_a_shell)
    with fifo.open("w"):  # returns once the command has opened it
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_a_command_that_prints_no_results_needs_no_stdout(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(SystemExit, match="2"):
        main(["feed"])


def test_csv_cells_are_never_formulas(capsys):
    write_rows(
        [{"item": "=1+1", "score": -1.5, "by": ["@a"]}, {"item": "tea", "score": None, "by": None}], "csv"
    )
    assert capsys.readouterr().out == 'item,score,by\n\'=1+1,-1.5,"[""@a""]"\ntea,,\n'


def test_every_export_resolves():
    assert all(getattr(basketstream, name).__name__ == name for name in basketstream.__all__)


def test_the_reference_of_options_is_current():
    page = Path(__file__).parents[2] / "docs" / "options.md"
    assert page.read_text(encoding="utf-8") == reference(), "run `make docs`"


def test_help_shows_whole_summaries_and_no_python_types(cli):
    assert not [line for line in cli("--help").out.splitlines()[1:] if line.endswith("...")]
    assert "<str>" not in cli("explain", "--help").out
