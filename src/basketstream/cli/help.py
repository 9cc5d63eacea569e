"""The help pages, and what is said about a flag that belongs to another command."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

from basketstream.errors import OptionError


def commands_page(sections: Mapping[str, Collection[str]]) -> type[TyperGroup]:
    class Page(TyperGroup):
        def format_commands(self, ctx: Any, formatter: Any) -> None:
            width = max(map(len, self.commands))
            for title, names in sections.items():
                rows = [(name.ljust(width), self.commands[name].short_help) for name in names]
                with formatter.section(title):
                    formatter.write_dl(rows)

    return Page


def flags_page(takers: Callable[[str], Collection[str]]) -> type[TyperCommand]:
    """`takers` gives the commands that have a flag."""

    class Page(TyperCommand):
        def format_options(self, ctx: Any, formatter: Any) -> None:
            """Under their groups' titles. Typer's boxes would cut long flags short at 80 columns."""
            panels: dict[str, list[tuple[str, str]]] = {}
            for parameter in self.get_params(ctx):
                if record := parameter.get_help_record(ctx):
                    title = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name}s"
                    if parameter.param_type_name == "argument":  # Typer would add its Python type
                        record = str(parameter.metavar), record[1]
                    panels.setdefault(title.capitalize(), []).append(record)
            for title, records in panels.items():
                with formatter.section(title):
                    formatter.write_dl(records, col_max=26)

        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            try:
                return super().parse_args(ctx, args)
            except Exception as error:  # Typer does not export its class for an unknown flag
                flag = getattr(error, "option_name", "")
                if hasattr(error, "possibilities") and (others := takers(flag)):
                    raise OptionError(f"`{self.name}` has no {flag}; it is for {', '.join(others)}") from None
                raise

    return Page
