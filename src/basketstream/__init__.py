"""Exact association rules over live baskets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from basketstream.analysis.compare import compare as compare
    from basketstream.analysis.mine import mine as mine
    from basketstream.analysis.mine import mine_itemsets as mine_itemsets
    from basketstream.analysis.trend import trend as trend
    from basketstream.columns.comparison import Comparison as Comparison
    from basketstream.columns.news import News as News
    from basketstream.columns.recommend import Suggestion as Suggestion
    from basketstream.columns.related import RelatedItem as RelatedItem
    from basketstream.columns.rules import Itemsets as Itemsets
    from basketstream.columns.rules import Rule as Rule
    from basketstream.columns.rules import Rules as Rules
    from basketstream.errors import BasketstreamError as BasketstreamError
    from basketstream.errors import InputError as InputError
    from basketstream.errors import OptionError as OptionError
    from basketstream.errors import OverBudgetError as OverBudgetError
    from basketstream.evaluation.commands import evaluate as evaluate
    from basketstream.evaluation.commands import tune as tune
    from basketstream.miner import Miner as Miner
    from basketstream.outputs.update import Update as Update
    from basketstream.serving.rule_table import NotLoadedError as NotLoadedError
    from basketstream.serving.rule_table import RuleTable as RuleTable

    __version__: str

# Each name is imported on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    "BasketstreamError": "errors",
    "Comparison": "columns.comparison",
    "InputError": "errors",
    "Itemsets": "columns.rules",
    "Miner": "miner",
    "News": "columns.news",
    "NotLoadedError": "serving.rule_table",
    "OptionError": "errors",
    "OverBudgetError": "errors",
    "RelatedItem": "columns.related",
    "Rule": "columns.rules",
    "RuleTable": "serving.rule_table",
    "Rules": "columns.rules",
    "Suggestion": "columns.recommend",
    "Update": "outputs.update",
    "compare": "analysis.compare",
    "evaluate": "evaluation.commands",
    "mine": "analysis.mine",
    "mine_itemsets": "analysis.mine",
    "trend": "analysis.trend",
    "tune": "evaluation.commands",
}

if not TYPE_CHECKING:  # a type checker should see only the names above
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
