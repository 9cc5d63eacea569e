"""The read-only HTTP API, and the live page that is built on it."""

import json
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, get_origin

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError

import basketstream
from basketstream.broker import BrokerError, UnreachableError
from basketstream.errors import OptionError
from basketstream.options.serving import ControlOptions
from basketstream.outputs.rule_records import RuleRecords, first_and_last_rows
from basketstream.serving import answers, queries
from basketstream.serving.answers import ShownRule
from basketstream.serving.contract import RuleKey, RuleValue, WindowLine
from basketstream.serving.metrics import Metrics
from basketstream.serving.model_views import NEWS, ModelView, Table
from basketstream.serving.recommender import Recommender

PAGE = Path(__file__).with_name("page")


def app_for(table: Table) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="basketstream", version=basketstream.__version__, docs_url=None, redoc_url=None)
    app.state.table = table
    metrics = Metrics(table)
    app.add_middleware(metrics.timing)
    app.add_exception_handler(OptionError, _refuse_option)
    app.add_exception_handler(RequestValidationError, _refuse_malformed)
    app.add_api_route("/metrics", metrics.page, include_in_schema=False)
    app.include_router(_root)
    app.include_router(_api)
    app.mount("/page", StaticFiles(directory=PAGE))
    return app


async def _refuse_option(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 400)


async def _refuse_malformed(_: Request, error: Any) -> Response:
    """FastAPI's own answer repeats the input, which may be megabytes, or not valid JSON."""
    faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()[:10]]
    return Response(json.dumps({"detail": faults}), 422, media_type="application/json")


async def _table(request: Request) -> Table:
    table: Table = request.app.state.table
    if not table.loaded:
        raise HTTPException(503, table.status.problem or "the rules are loading", {"Retry-After": "1"})
    return table


async def _known_parameters(request: Request) -> None:
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    _refuse_unknown(
        request.query_params, [parameter["name"] for parameter in operation.get("parameters", ())]
    )


def _refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """With `items` for `item`, a cart would pass for empty, and get popular items for ever."""
    if unknown := sorted(set(given).difference(known)):
        raise OptionError(
            f"there is no parameter {unknown[0]!r}; this path takes {', '.join(known) or 'none'}"
        )


Loaded = Annotated[Table, Depends(_table)]
ModelName = Annotated[str, Query(description="`all`, or a segment such as `store=s12`.")]
Items = Annotated[list[str], Query(default_factory=list, max_length=answers.MOST_ITEMS)]


async def _view(table: Loaded, model: ModelName = "all") -> ModelView:
    if model not in (models := table.models):
        raise HTTPException(404, f"the model {model!r} has published no window")
    return models[model]


View = Annotated[ModelView, Depends(_view)]
_NOT_LOADED: dict[int | str, Any] = {503: {"model": answers.Problem, "description": "Not loaded yet"}}
_NO_MODEL: dict[int | str, Any] = {404: {"model": answers.Problem, "description": "No such model"}}
_MISSPELT: dict[int | str, Any] = {
    400: {"model": answers.Problem, "description": "An unknown parameter, or one that cannot be served"}
}
_root = APIRouter()
_api = APIRouter(prefix="/api", responses=_NOT_LOADED | _MISSPELT, dependencies=[Depends(_known_parameters)])


@_root.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(PAGE / "index.html")


@_root.get("/healthz")
async def alive() -> str:
    """The server runs."""
    return "ok"


@_root.get("/readyz", responses=_NOT_LOADED, dependencies=[Depends(_table)])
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
    return answers.TableStatus(
        **status._asdict(),
        models=models,
        products=len(table.catalog.items),
        catalog_problem=table.catalog_problem,
    )


class _CartRoute(APIRoute):
    """FastAPI's own reading of a query takes longer than all the rest of the answer."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        fields = answers.OneCart.model_fields
        repeated = {name for name, field in fields.items() if get_origin(field.annotation) in (list, tuple)}

        async def answer(request: Request) -> Response:
            query = request.query_params
            _refuse_unknown(query, fields)
            table = await _table(request)
            try:
                given = {name: query.getlist(name) if name in repeated else query[name] for name in query}
                asked = answers.OneCart.model_validate(given)
            except ValidationError as error:
                faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
                raise RequestValidationError(faults) from None
            return Response(self.endpoint(table, asked).model_dump_json(), media_type="application/json")

        return answer


def suggestions(table: Loaded, asked: Annotated[answers.OneCart, Query()]) -> answers.Recommendation:
    """Suggestions for a cart."""
    recommender = table.recommender(asked.model, asked)
    found = recommender.recommend(asked.item, asked.k, (), asked.history)
    return answers.Recommendation(
        suggestions=_named(answers.ShownSuggestion, found, table), **_sources(recommender, asked.model)
    )


_api.add_api_route("/recommend", suggestions, route_class_override=_CartRoute)


@_api.post("/recommend")
def suggestions_for_many(table: Loaded, asked: answers.ManyCarts) -> answers.Recommendations:
    """Suggestions for up to 1,000 carts, all from the same windows."""
    recommender = table.recommender(asked.model, asked)
    found = (recommender.recommend(cart.items, asked.k, cart.exclude, cart.history) for cart in asked.carts)
    return answers.Recommendations(
        carts=[answers.Suggestions(suggestions=_named(answers.ShownSuggestion, one, table)) for one in found],
        **_sources(recommender, asked.model),
    )


@_api.get("/related")
async def related(table: Loaded, item: str, model: ModelName = "all") -> answers.Related:
    """One item's list, without what is out of stock."""
    recommender = table.recommender(model, ControlOptions())
    source, entries = recommender.related(item)
    shown = _named(answers.ShownEntry, entries, table)
    return answers.Related(model=source, related=shown, **_sources(recommender, model))


def _named(shape: type[BaseModel], found: Sequence[Any], table: Table) -> list[Any]:
    """The fields of each, for the answer to validate all at once."""
    fields, name_of = [field for field in shape.model_fields if field != "name"], table.catalog.name
    values = attrgetter(*fields)
    return [dict(zip(fields, values(one), strict=True), name=name_of(one.item)) for one in found]


def _sources(recommender: Recommender, model: str) -> dict[str, Any]:
    windows = {view.line.model: view.window for view in recommender.views}
    return {"windows": windows, "fallback": model not in windows}


@_api.get("/names")
async def names(table: Loaded, item: Items) -> dict[str, str]:
    """The catalog's name for each of these items that has one."""
    known = table.catalog.names
    return {one: known[one] for one in item if one in known}


@_api.get("/rules", responses=_NO_MODEL)
def rules(
    table: Loaded,
    view: View,
    search: Annotated[list[str], Query(default_factory=list, max_length=10)],
    side: queries.Side = "either",
    sort: queries.Order = "lift",
    descending: bool = True,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> answers.RulePage:
    """One page of rules. The words of each `search` must all be in one item's name on that `side`."""
    rows = queries.ranked(
        view.rules, queries.search(view.rules, search, side, table.catalog), sort, descending
    )
    shown = view.rules.at(rows[offset : offset + limit])
    return answers.RulePage(window=view.window, total=len(rows), rules=list(map(ShownRule.of, shown)))


@_api.get("/items", responses=_NO_MODEL)
def items(
    table: Loaded, view: View, search: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> list[str]:
    """Items of the model, of `all` or of the catalog, whose names hold each word of `search`."""
    models = {view.line.model: view.rules, "all": table.rules()}
    return queries.items_like(list(models.values()), search, limit, table.catalog)


@_api.get("/neighbours", responses=_NO_MODEL)
def neighbours(view: View, item: str, limit: Annotated[int, Query(ge=1, le=50)] = 10) -> answers.Neighbours:
    """The items most strongly tied to one item."""
    near, among = queries.neighbourhood(view.rules, item, limit)
    return answers.Neighbours(items=near, rules=list(map(ShownRule.of, among)))


@_api.get("/news", responses=_NO_MODEL)
def news(table: Loaded, view: View, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> answers.News:
    """What has really changed. Also the rules that last appeared and vanished, often by chance.

    Only `stories` is the same on every server: the other two depend on when it started.
    """
    try:
        stories, problem = table.news(view.line.model), None
    except UnreachableError as error:
        raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
    except BrokerError as error:
        stories, problem = [], str(error)
    return answers.News(
        stories=[answers.Story.model_validate(one, from_attributes=True) for one in stories[:limit]],
        total=len(stories),
        problem=problem,
        appeared=[RuleValue(type="added", **one) for one in _last_rules(view, view.appeared, present=True)],
        vanished=list(map(RuleKey.model_validate, _last_rules(view, view.vanished, present=False))),
    )


def _last_rules(view: ModelView, parts: Sequence[RuleRecords], present: bool) -> Iterator[dict[str, Any]]:
    """Each rule once, and none that has changed back since."""
    records, held = RuleRecords.concat(parts), view.log.present if view.log else RuleRecords.concat([])
    first, last = first_and_last_rows([records, held])
    rows = np.sort(first[(first < len(records)) & ((last >= len(records)) == present)])[:NEWS]
    names = RuleValue.model_fields.keys() - {"type", "model", "window"}
    for rule, window in zip(records.rules.at(rows), records.windows[rows].tolist(), strict=True):
        yield {name: getattr(rule, name) for name in names} | {"model": view.line.model, "window": window}


@_api.get("/windows", responses=_NO_MODEL)
def windows(view: View) -> list[WindowLine]:
    """The model's recent windows, oldest first."""
    return list(view.history)
