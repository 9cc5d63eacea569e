import re
import tomllib
from pathlib import Path

from basketstream.options.daemon import RunOptions

EXAMPLE = (Path(__file__).parents[2] / "config" / "basketstream.toml").read_text()


def test_the_example_settings_are_valid_with_and_without_their_commented_lines():
    assert RunOptions.checked(**tomllib.loads(EXAMPLE)).min_count
    everything = tomllib.loads(re.sub(r"^# (?=\w+ = |\[)", "", EXAMPLE, flags=re.MULTILINE))
    assert RunOptions.checked(**everything).shards == 4
