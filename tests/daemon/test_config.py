import re
import tomllib
from pathlib import Path

from basketstream.cli import every_option
from basketstream.options.daemon import RunOptions
from basketstream.options.loading import load
from basketstream.options.serving import ServerOptions

EXAMPLE = (Path(__file__).parents[2] / "config" / "basketstream.toml").read_text()


def test_the_example_settings_are_valid_with_and_without_their_commented_lines(tmp_path):
    assert RunOptions.checked(**tomllib.loads(EXAMPLE)).by_evidence
    (file := tmp_path / "all.toml").write_text(re.sub(r"^# (?=\w+ = |\[)", "", EXAMPLE, flags=re.MULTILINE))
    assert load(RunOptions, {}, file, every_option).shards == 4
    assert load(ServerOptions, {}, file, every_option) == ServerOptions(host="127.0.0.1", port=8080)
