"""`basketstream demo`: the built-in store, as a change feed or on the live page."""

import threading
import time
from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from basketstream.cli.messages import say
from basketstream.cli.replay import OnlyNews, print_feed
from basketstream.cli.serve import serve_until_stopped
from basketstream.errors import OptionError
from basketstream.extras import require
from basketstream.options.output import OutputOptions
from basketstream.options.serving import ServerOptions
from basketstream.options.windows import StreamOptions, spell

if TYPE_CHECKING:
    from basketstream.serving.model_views import Table

# In print, only confident pairs are shown, so that the story fits on one screen. A page has room for all.
_IN_PRINT = {"window": "4d", "slide": "2d", "max_length": 2, "min_confidence": 0.6, "tolerance": 0.5}
_ON_A_PAGE = {"window": "5d", "slide": "1h"}
_SECONDS_A_SLIDE = 1.0
_HEAD_START = 1 / 3  # of the baskets are replayed at once, so that the page opens as the promotion begins


class DemoOptions(StreamOptions, OutputOptions, ServerOptions):
    pass


def demo(
    options: DemoOptions,
    serve: Annotated[bool, typer.Option("--serve", help="Show it on the live page, until Ctrl-C.")] = False,
    news: OnlyNews = False,
) -> None:
    """Watch rules come and go in a built-in store.

    It has a window of its own, and prints only confident pairs. The options below override that.
    """
    from basketstream.sources.demo import STORY, demo_events

    if options.segment_by not in (None, "store"):
        raise OptionError("segment_by: the demo's baskets have only a store")
    if serve:
        _serve(_filled_in(options, _ON_A_PAGE))
        return
    options = _filled_in(options, _ON_A_PAGE if news else _IN_PRINT)
    window, slide = map(spell, options.spans)
    legend = "" if news else " Rules are added (+), updated (~) and removed (-)."
    say(f"{STORY}\nA window of {window} moves by {slide}.{legend}")
    print_feed(demo_events(), options, options.format, news, names={})


def _filled_in(options: DemoOptions, usual: Mapping[str, Any]) -> DemoOptions:
    """The usual settings under the given ones. A window drops their slide."""
    given = {name: getattr(options, name) for name in options.model_fields_set}
    settings = dict(usual)
    if "window" in given:
        del settings["slide"]
    return DemoOptions.checked(**settings | given)


def _serve(options: DemoOptions) -> None:
    require("serve", "the live page")
    from basketstream.serving.model_views import Table
    from basketstream.serving.server import Server
    from basketstream.sources.demo import STORY

    with closing(Server(options)) as server:
        say(f"{STORY}\nA slide passes each second, and the story starts again at its end.")
        table = Table()
        threading.Thread(target=_play, args=(options, table), daemon=True).start()
        serve_until_stopped(server, table)


def _play(options: StreamOptions, table: "Table") -> None:
    from basketstream.pipeline import Pipeline
    from basketstream.serving.model_views import Window
    from basketstream.sources.demo import demo_events

    events = demo_events()
    while True:
        pipeline, afresh = Pipeline(options), True
        slide: list[Window] = []
        for update in pipeline.replay(events):
            # Models come by name within a slide, so a name that is no greater begins the next.
            begins_slide = slide and update.model <= slide[-1].line.model
            if begins_slide and pipeline.tally.total() > _HEAD_START * len(events):
                table.apply(slide, afresh)
                slide, afresh = [], False
                time.sleep(_SECONDS_A_SLIDE)
            slide.append(Window.of(update))
        table.apply(slide, afresh)
        time.sleep(5 * _SECONDS_A_SLIDE)
