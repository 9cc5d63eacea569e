"""The command line.

A command is a function in this package. Its `options` parameter becomes flags, variables and TOML keys;
its other parameters are Typer's. It imports NumPy, Polars and Kafka inside its body, to keep `--help` quick.
"""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated

import typer

import basketstream
from basketstream.cli.flags import Command, flags_of, options_of, with_flags
from basketstream.cli.help import commands_page, flags_page
from basketstream.cli.messages import say, show_notes
from basketstream.errors import BasketstreamError, OptionError

# Each command's module, under the headings of the help page. The function has the command's name.
_SECTIONS = {
    "With no broker": {name: name for name in ("demo", "mine", "tune", "explain", "replay", "evaluate")}
    | {"compare": "compare", "trend": "compare"},
    "Into Kafka": {
        "feed": "feed",
        "check": "check",
        "run": "run",
        "backfill": "feed",
        "dead-letters": "dead_letters",
        "retry": "dead_letters",
        "rebuild": "run",
    },
    "Out of Kafka": {"rules": "rules", "related": "recommend", "recommend": "recommend", "serve": "serve"},
}
COMMANDS = {name: module for section in _SECTIONS.values() for name, module in section.items()}


def command(name: str) -> Command:
    function: Command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name.replace("-", "_"))
    return function


@cache
def every_option() -> frozenset[str]:
    return frozenset(option for name in COMMANDS for option in options_of(command(name)).model_fields)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit: 0 on success, 2 for a wrong call, 1 otherwise."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Walking the libraries' objects, as they load and again at exit, is a quarter of a short run.
        # And each poll of Kafka makes tens of thousands of objects, none of them in a cycle.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        arguments = _command_first(arguments)
        called = [name for name in arguments[:1] if name in COMMANDS]
        with show_notes():
            _app(called or COMMANDS, flags=bool(called))(arguments, prog_name="basketstream")
    except (BasketstreamError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        _flush()


def _command_first(arguments: Sequence[str]) -> Sequence[str]:
    named = [word for word in arguments if word in COMMANDS][:1]
    if arguments and arguments[0] in ("help", "--help", "-h"):
        return [*named, "--help"]
    if named and arguments[0] != named[0] and arguments[0].startswith("-"):
        raise OptionError(f"the command comes before its flags: basketstream {named[0]} {arguments[0]} ...")
    return arguments


def _takers(flag: str) -> list[str]:
    return [name for name in COMMANDS if flag in flags_of(command(name))]


def _app(names: Iterable[str], flags: bool) -> typer.Typer:
    app = typer.Typer(
        cls=commands_page(_SECTIONS),
        epilog="Start with `basketstream demo`. Each command has its own --help.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(help=basketstream.__doc__)(_root)
    for name in names:
        # The list of commands needs no flags, and building them all would slow it.
        function = with_flags(command(name), every_option) if flags else lambda: None
        text = command(name).__doc__ or ""
        app.command(name, cls=flags_page(_takers), help=text, short_help=text.partition("\n")[0])(function)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"basketstream {basketstream.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _flush() -> None:
    """Python would complain at exit about output that a closed pipe or a full disk did not take."""
    try:
        if sys.stdout:  # a service may have been started without one
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"error: {error}")
            sys.exit(1)
