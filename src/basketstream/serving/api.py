"""The read-only HTTP API, and the live page that is built on it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import basketstream
from basketstream.columns.recommend import recommend
from basketstream.outputs.rule_records import RuleRecords
from basketstream.serving import answers, queries
from basketstream.serving.answers import ShownRule
from basketstream.serving.contract import RuleKey, RuleValue, WindowLine
from basketstream.serving.metrics import Metrics
from basketstream.serving.model_views import NEWS, ModelView, Table, consulted

PAGE = Path(__file__).with_name("page")
MOST_ITEMS = 5_000


def app_for(table: Table) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="basketstream", version=basketstream.__version__, docs_url=None, redoc_url=None)
    app.state.table = table
    metrics = Metrics(table)
    app.middleware("http")(metrics.time_request)
    app.add_api_route("/metrics", metrics.page, include_in_schema=False)
    app.include_router(_root)
    app.include_router(_api)
    app.mount("/page", StaticFiles(directory=PAGE))
    return app


async def _models(request: Request) -> Mapping[str, ModelView]:
    """Taken once for each request, so that an answer comes from one window."""
    table: Table = request.app.state.table
    if not table.loaded:
        raise HTTPException(503, table.status.problem or "the rules are loading", {"Retry-After": "1"})
    return table.models


async def _known_parameters(request: Request) -> None:
    """With `items` for `item`, a cart would pass for empty, and get popular items for ever."""
    operation = request.app.openapi()["paths"][request.scope["route"].path]["get"]
    known = [parameter["name"] for parameter in operation["parameters"]]
    if unknown := sorted(set(request.query_params) - set(known)):
        raise HTTPException(400, f"there is no parameter {unknown[0]!r}; this path takes {', '.join(known)}")


Models = Annotated[Mapping[str, ModelView], Depends(_models)]
ModelName = Annotated[str, Query(description="`all`, or a segment such as `store=s12`.")]
Items = Annotated[list[str], Query(default_factory=list, max_length=MOST_ITEMS)]


async def _view(models: Models, model: ModelName = "all") -> ModelView:
    if model not in models:
        raise HTTPException(404, f"the model {model!r} has published no window")
    return models[model]


View = Annotated[ModelView, Depends(_view)]
_NOT_LOADED: dict[int | str, Any] = {503: {"model": answers.Problem, "description": "Not loaded yet"}}
_NO_MODEL: dict[int | str, Any] = {404: {"model": answers.Problem, "description": "No such model"}}
_MISSPELT: dict[int | str, Any] = {400: {"model": answers.Problem, "description": "An unknown parameter"}}
_root = APIRouter()
_api = APIRouter(prefix="/api", responses=_NOT_LOADED | _MISSPELT, dependencies=[Depends(_known_parameters)])


@_root.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(PAGE / "index.html")


@_root.get("/healthz")
async def alive() -> str:
    """The server runs."""
    return "ok"


@_root.get("/readyz", responses=_NOT_LOADED, dependencies=[Depends(_models)])
async def ready() -> str:
    """The table has loaded. It stays ready while Kafka is away, with the last rules that it read."""
    return "ok"


@_root.get("/api/status")
def status(request: Request) -> answers.TableStatus:
    """How fresh the table is, and each model's latest window."""
    table: Table = request.app.state.table
    status = table.status
    views = [view for _, view in sorted(table.models.items())] if status.loaded else []
    models = [answers.ModelStatus(**dict(view.line), age=view.age) for view in views]
    return answers.TableStatus(**status._asdict(), models=models)


@_api.get("/recommend")
def suggestions(
    models: Models,
    item: Items,
    exclude: Items,
    k: Annotated[int, Query(ge=1, le=1000)] = 10,
    model: ModelName = "all",
) -> answers.Recommendation:
    """Suggestions for a cart: repeat `item` for each thing in it. An unknown model falls back to `all`."""
    views = consulted(models, model)
    found = recommend([view.lists for view in views], item, k, exclude)
    return answers.Recommendation(
        suggestions=[answers.ShownSuggestion.model_validate(one, from_attributes=True) for one in found],
        windows={view.line.model: view.window for view in views},
    )


@_api.get("/rules", responses=_NO_MODEL)
def rules(
    view: View,
    search: Annotated[list[str], Query(default_factory=list, max_length=10)],
    side: queries.Side = "either",
    sort: queries.Order = "lift",
    descending: bool = True,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> answers.RulePage:
    """One page of rules. Each `search` must be part of the name of an item on that `side`."""
    rows = queries.ranked(view.rules, queries.search(view.rules, search, side), sort, descending)
    shown = view.rules.at(rows[offset : offset + limit])
    return answers.RulePage(window=view.window, total=len(rows), rules=list(map(ShownRule.of, shown)))


@_api.get("/items", responses=_NO_MODEL)
def items(view: View, search: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> list[str]:
    """Items that are popular or in some rule, the most bought first."""
    return queries.items_like(view.rules, search, limit)


@_api.get("/neighbours", responses=_NO_MODEL)
def neighbours(view: View, item: str, limit: Annotated[int, Query(ge=1, le=50)] = 10) -> answers.Neighbours:
    """The items most strongly tied to one item."""
    near, among = queries.neighbourhood(view.rules, item, limit)
    return answers.Neighbours(items=near, rules=list(map(ShownRule.of, among)))


@_api.get("/news", responses=_NO_MODEL)
def news(view: View) -> answers.News:
    """The rules that last appeared and last vanished."""

    def fields(parts: Sequence[RuleRecords]) -> Iterator[dict[str, Any]]:
        records = RuleRecords.concat(parts)
        rules = records.rules.at(np.arange(min(len(records), NEWS)))
        for rule, window in zip(rules, records.windows.tolist(), strict=False):
            names = RuleValue.model_fields.keys() - {"type", "model", "window"}
            yield {name: getattr(rule, name) for name in names} | {"model": view.line.model, "window": window}

    return answers.News(
        appeared=[RuleValue(type="added", **one) for one in fields(view.appeared)],
        vanished=list(map(RuleKey.model_validate, fields(view.vanished))),
    )


@_api.get("/windows", responses=_NO_MODEL)
def windows(view: View) -> list[WindowLine]:
    """The model's recent windows, oldest first."""
    return list(view.history)
