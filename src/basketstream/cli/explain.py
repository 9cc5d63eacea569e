"""`basketstream explain`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from basketstream.cli.flags import File
from basketstream.cli.messages import printable, progress
from basketstream.options.analysis import AnalysisOptions
from basketstream.options.output import OutputOptions

if TYPE_CHECKING:
    from basketstream.analysis.checks import Check
    from basketstream.analysis.explain import Explanation


class ExplainOptions(OutputOptions, AnalysisOptions):
    pass


def explain(
    file: File,
    antecedent: Annotated[list[str], typer.Argument(metavar="X", help="The items on the left.")],
    consequent: Annotated[str, typer.Argument(metavar="Y", help="The item on the right, or several as a,b.")],
    options: ExplainOptions,
) -> None:
    """Show the counts behind one rule, and which tests it passes.

    For the rule {pasta, wine} → cheese: basketstream explain sales.csv pasta wine cheese
    """
    with progress(f"Reading {file}") as doing:
        from basketstream.analysis import explain as analysis
        from basketstream.analysis.named_study import for_programs, with_names
        from basketstream.cli.output import chosen, write_frame, write_text
        from basketstream.columns.measures import ON_REQUEST
        from basketstream.columns.rules import Rules

        study, is_table = with_names(file, options), chosen(options.format) == "table"
        doing("Testing the rule")
        sides = analysis.rule_sides(study, antecedent, [consequent])
        found = analysis.explain(study if is_table else for_programs(study), *sides)
    if is_table:
        write_text("".join(f"{printable(line).rstrip()}\n" for line in _report(found)))
        return
    import polars as pl

    verdicts: dict[str, Any] = {"mined": found.is_mined, "tests": _records(found.checks)}
    if found.negative_checks:
        verdicts["negative_tests"] = _records(found.negative_checks)
    write_frame(Rules.of([found.rule]).to_polars(ON_REQUEST).hstack(pl.DataFrame([verdicts])), options.format)


def _records(checks: "list[Check]") -> list[dict[str, Any]]:
    return [{"option": check.option, "passed": check.passed, "detail": check.detail} for check in checks]


def _report(found: "Explanation") -> list[str]:
    from basketstream.columns.measures import ON_REQUEST, USUAL

    rule = found.rule
    left, right = ", ".join(rule.antecedent), ", ".join(rule.consequent)

    def row(title: str, buyers: int, baskets: int) -> str:
        share = f"{buyers / baskets:.1%}" if baskets else "-"
        return f"{title:<10}{baskets:>12,}{buyers:>12,}{baskets - buyers:>12,}{share:>14}"

    def verdict(name: str, checks: "list[Check]") -> list[str]:
        failed = [check.option for check in checks if not check.passed]
        return [
            "",
            *(f"{'pass' if check.passed else 'FAIL'}  {check.option:<18} {check.detail}" for check in checks),
            f"{name} is not mined: it fails {', '.join(failed)}." if failed else f"{name} is mined.",
        ]

    values = {name: getattr(rule, name) for name in (*USUAL, *ON_REQUEST)}
    return [
        f"X: {left}",
        f"Y: {right}",
        "",
        f"{'':<10}{'baskets':>12}{'with Y':>12}{'without Y':>12}{'share with Y':>14}",
        row("with X", rule.count, rule.antecedent_count),
        row("without X", rule.consequent_count - rule.count, rule.baskets - rule.antecedent_count),
        row("all", rule.consequent_count, rule.baskets),
        "",
        *(f"{name:<12}{value:.4g}".replace("nan", "-") for name, value in values.items()),
        *verdict("X → Y", found.checks),
        *(verdict("X → not Y", found.negative_checks) if found.negative_checks else []),
    ]
