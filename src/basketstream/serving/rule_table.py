"""`RuleTable`: a table that keeps itself up to date from Kafka."""

import logging
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any, Self

from basketstream.broker import MissingTopicError, UnreachableError
from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.connection import ConnectionOptions
from basketstream.options.serving import ProductOptions
from basketstream.serving.catalog import Catalog, CatalogWatch
from basketstream.serving.follower import Follower
from basketstream.serving.liveness import DaemonWatch
from basketstream.serving.model_views import ModelView, Status, Table, Window
from basketstream.serving.news_reader import NewsReader
from basketstream.serving.recommender import check_model
from basketstream.serving.stories import Stories

RETRY_AFTER = 1.0

log = logging.getLogger(__name__)


class NotLoadedError(BasketstreamError):
    """The table was asked before it had loaded."""


class RuleTable(Table):
    """Follows a daemon's rules and related items in a background thread. Safe to ask from any thread.

    `options` are those of the connection, such as `name` and `tls_ca`, and of the `catalog`. With `models`,
    it holds only these and `all`. With `rules=False`, it holds only what recommending needs. A `with` waits
    until it has loaded. While Kafka is away it answers from the last window that it read.
    """

    _follows_lists = True

    def __init__(
        self,
        bootstrap: str | ConnectionOptions,
        *,
        models: Collection[str] | None = None,
        rules: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        products = ProductOptions.checked(
            **{
                name: options.pop(name, getattr(bootstrap, name, None))
                for name in ProductOptions.model_fields
            }
        )
        if not isinstance(bootstrap, ConnectionOptions):
            bootstrap = ConnectionOptions.checked(bootstrap=bootstrap, **options)
        elif options:
            raise OptionError(f"{next(iter(options))} belongs in the ConnectionOptions that were given")
        self._options, self._wants_rules = bootstrap, rules
        self._wanted = None if models is None else {"all", *([models] if isinstance(models, str) else models)}
        for model in self._wanted or ():
            check_model(model, {})
        self._watch = CatalogWatch(products.catalog, products) if products.catalog else None
        self._news = NewsReader(self._options, self._wanted)
        self._current_at: float | None = None
        self._failure: Exception | None = None
        self._tried, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="basketstream-rules", daemon=True)
        self._thread.start()
        self._daemon = DaemonWatch(self._options)
        threading.Thread(target=self._daemon.watch, args=(self._closing,), daemon=True).start()
        if self._watch:
            threading.Thread(target=self._watch.watch, args=(self._closing,), daemon=True).start()

    def __enter__(self) -> Self:
        try:
            return self.wait()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop following. The table goes on answering from its last window."""
        self._closing.set()
        self._thread.join(timeout=2)

    def wait(self, timeout: float | None = None) -> Self:
        """Return once the table has loaded, or raise the reason why it has not. It goes on trying."""
        if not self._tried.wait(timeout):
            raise NotLoadedError(f"the rules have not loaded within {timeout:g} s")
        if (failure := self._failure) and not self.loaded:
            raise failure.with_traceback(None)
        self._daemon.tried.wait(1)  # it began with the load, so it is seldom later
        return self

    @property
    def loaded(self) -> bool:
        return self._current_at is not None

    @property
    def status(self) -> Status:
        behind = None if self._current_at is None else max(time.time() - self._current_at, 0)
        problem = "the table is closed" if self._closing.is_set() else self._failure
        age = super().status.age
        return Status(self.loaded, behind, age, str(problem) if problem else None, *self._daemon.liveness)

    @property
    def models(self) -> Mapping[str, ModelView]:
        if not self.loaded:
            raise NotLoadedError(f"the rules have not loaded yet: {self._failure or 'call wait() first'}")
        return super().models

    @property
    def catalog(self) -> Catalog:
        return self._watch.catalog if self._watch else super().catalog

    @property
    def catalog_problem(self) -> str | None:
        return self._watch.problem if self._watch else None

    def _told(self) -> Stories:
        newest = max((view.published for view in self.models.values()), default=0)
        return self._news.stories(newest, may_be_old=bool(self.status.problem))

    def _follow(self) -> None:
        while not self._closing.is_set():
            try:
                follower = Follower(
                    self._options, self._wanted, rules=self._wants_rules, lists=self._follows_lists
                )
                with closing(follower):
                    self._follow_with(follower)
            except Exception as error:  # whatever it was, the old table stands until a new one has loaded
                self._note(error)
                passing = isinstance(error, UnreachableError | MissingTopicError)
                self._closing.wait(RETRY_AFTER if passing else 10 * RETRY_AFTER)

    def _follow_with(self, follower: Follower) -> None:
        windows, afresh = follower.load(), True
        while not self._closing.is_set():
            if not self._wants_rules and self._has_only_rules(windows):
                self._wants_rules = True
                return
            if windows or afresh:
                self.apply(windows, afresh)
                if self._watch:
                    self._watch.match(
                        [item for view in self._views.values() for item, _ in view.popular[:10]]
                    )
            if self._failure and self.loaded:
                log.warning("following the rules again")
            self._current_at, self._failure = follower.current_at, None
            self._tried.set()
            windows, afresh = follower.poll(), False

    def _has_only_rules(self, windows: list[Window]) -> bool:
        """Whether the daemon publishes no lists, so that suggestions must come from its rules."""
        return (
            any(window.line.rules for window in windows)
            and not any(any(window.lists) for window in windows)
            and not any(view.published_lists for view in self._views.values())
        )

    def _note(self, error: Exception) -> None:
        if isinstance(error, MissingTopicError):
            error = MissingTopicError(f"{error}: check name, and that `basketstream run` has started")
        if self.loaded and str(error) != str(self._failure):
            log.warning(
                "not following the rules: %s", error, exc_info=not isinstance(error, BasketstreamError)
            )
        self._failure = error
        self._tried.set()
