"""The rules, or the itemsets, of a whole source."""

import logging
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

from basketstream.analysis.empty import why_no_itemsets, why_no_rules
from basketstream.analysis.study import Study
from basketstream.analysis.thresholds import with_threshold
from basketstream.columns.rules import Itemsets, Rules
from basketstream.errors import OptionError
from basketstream.models.snapshot import Snapshot
from basketstream.notes import notes
from basketstream.options.analysis import AnalysisOptions
from basketstream.sources import Source

Kind: TypeAlias = Literal["frequent", "closed", "maximal"]


def mine(baskets: Source, **options: Any) -> Rules:
    """The association rules of lists of items, a pandas or Polars frame, or a file.

    The options are those of `basketstream mine`, with underscores.

    >>> rules = mine([["bread", "milk"], ["bread", "milk"], ["milk"]], min_count=2, min_confidence=0.8)
    >>> [(rule.antecedent, rule.consequent, rule.confidence) for rule in rules]
    [(('bread',), ('milk',), 1.0)]
    """
    return rules_of(Study.of(baskets, AnalysisOptions.checked(**options)))


def mine_itemsets(baskets: Source, kind: Kind = "frequent", **options: Any) -> Itemsets:
    """The frequent, closed or maximal itemsets. Takes what `mine` takes.

    >>> [tuple(itemset) for itemset in mine_itemsets([["a", "b"], ["a", "b"], ["a"]], "closed", min_count=2)]
    [(('a',), 3), (('a', 'b'), 2)]
    """
    if kind not in get_args(Kind):
        raise OptionError(f"kind must be frequent, closed or maximal, not {kind!r}")
    return itemsets_of(Study.of(baskets, AnalysisOptions.checked(**options)), kind)


def rules_of(study: Study) -> Rules:
    options = with_threshold(study.baskets, study.options)
    for doubt in options.doubts():
        notes.warning(doubt)
    mined = Snapshot(study.baskets, options)
    rules = mined.rules()
    if not len(rules) and notes.isEnabledFor(logging.WARNING):
        notes.warning(why_no_rules(study.baskets, options))
    if notes.isEnabledFor(logging.INFO) and mined.cut:  # finding out costs time
        notes.info(_cut(options))
    return replace(study.labelled_rules(rules), lists=study.lists() if options.related else None)


def itemsets_of(study: Study, kind: Kind) -> Itemsets:
    options = with_threshold(study.baskets, study.options, kind)
    mined = Snapshot(study.baskets, options)
    itemsets = mined.itemsets(kind)
    if not len(itemsets):
        notes.warning(why_no_itemsets(study.baskets, options))
    if mined.cut:
        notes.warning(_cut(options))
    return replace(itemsets, items=study.labelled(itemsets.items))


def _cut(options: AnalysisOptions) -> str:
    return f"max_length {options.max_length} cut longer itemsets that are frequent too; 0 lifts the limit"
