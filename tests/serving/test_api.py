import json
import socket
import urllib.error
import urllib.request
from contextlib import closing
from urllib.parse import urlencode

import pytest

import basketstream as bs
from basketstream.options.serving import ServerOptions
from basketstream.serving.model_views import Table, Window
from basketstream.serving.server import LARGEST_BODY, LARGEST_HEAD, Server
from tests.broker import free_port, wait_until
from tests.serving.publishing import Story, rule


def get(url, path, headers=None, method="GET", body=None, **query):
    request = urllib.request.Request(
        f"{url}{path}?{urlencode(query, True)}", body, headers or {}, method=method
    )
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def post(url, question):
    body = question if isinstance(question, bytes) else json.dumps(question).encode()
    return get(url, "/api/recommend", {"Content-Type": "application/json"}, "POST", body)


def texts(rules):
    return [f"{' '.join(one['antecedent'])} > {' '.join(one['consequent'])}" for one in rules]


@pytest.fixture
def url(served):
    story, table = Story(), Table()
    kept = [rule("Milk > bread", 18), rule("bread > Milk", 12), rule("Milk tea > jam", 15)]
    updates = [
        story.next(*kept, rule("old > bread")),
        story.next(*kept, rule("jam > bread", 5), popular=[("bag", 90)]),
        Story("store=1").next(rule("Milk > tea")),
    ]
    table.apply(map(Window.of, updates))
    return served(table)


def test_recommends_with_the_rule_and_the_window(url):
    _, answer = get(url, "/api/recommend", item=["Milk", "tea"], exclude="jam", k=2)
    first, second = answer["suggestions"]
    assert (first["item"], first["rule"]["antecedent"], first["rule"]["confidence"]) == (
        "bread",
        ["Milk"],
        0.9,
    )
    assert (second["item"], second["rule"], answer["windows"]) == ("bag", None, {"all": 2})
    _, answer = get(url, "/api/recommend", item="Milk", model="store=1", k=2)
    assert [(one["item"], one["model"]) for one in answer["suggestions"]] == [
        ("bread", "all"),
        ("tea", "store=1"),
    ]


def test_takes_a_cart_of_thousands(url):
    status, answer = get(url, "/api/recommend", item=["Milk", *(f"a long name {n}" for n in range(4000))])
    assert (status, answer["suggestions"][0]["item"]) == (200, "bread")


def test_searches_sorts_and_pages(url):
    def found(**query):
        return texts(get(url, "/api/rules", **query)[1]["rules"])

    assert found(search="MIL", sort="count") == ["Milk > bread", "Milk tea > jam", "bread > Milk"]
    assert found(search=["milk", " jam"]) == ["Milk tea > jam"]
    assert found(search="milk", side="consequent") == ["bread > Milk"]
    assert found(sort="confidence", descending=False, offset=1, limit=1) == ["bread > Milk"]
    assert found(search=".*") == []


def test_shows_neighbours_news_history_and_status(url):
    assert get(url, "/api/neighbours", item="bread")[1]["items"] == ["Milk", "jam"]
    assert get(url, "/api/neighbours", item="unknown")[1] == {"items": [], "rules": []}
    news = get(url, "/api/news")[1]
    assert (texts(news["appeared"])[0], texts(news["vanished"])) == ("jam > bread", ["old > bread"])
    assert [(line["window"], line["removed"]) for line in get(url, "/api/windows")[1]] == [(1, 0), (2, 1)]
    assert [line["model"] for line in get(url, "/api/status")[1]["models"]] == ["all", "store=1"]
    assert get(url, "/api/items", search="A")[1][0] == "bag"


def test_a_rule_that_came_back_has_not_vanished(served):
    story, table = Story(), Table()
    back, gone = rule("a > b"), rule("a > c")
    table.apply(Window.of(story.next(*rules)) for rules in ([back, gone], [], [back, gone], [back]))
    news = get(served(table), "/api/news")[1]
    assert (texts(news["appeared"]), texts(news["vanished"])) == (["a > b"], ["a > c"])


def test_finds_items_by_their_words_in_any_order(served):
    names = ["BOX OF 16 EGGS", "Crème fraîche, 1,5 l", "EGGS, BOX OF 6", "EGGS", "JUMBO BAG RED RETROSPOT"]
    table = Table()
    table.apply(map(Window.of, [Story().next(popular=[(name, 9) for name in names]), Story("s=1").next()]))
    url = served(table)
    for search, places in {
        "red  jumbo": [4],
        "creme 1,5": [1],
        "box of 6": [2, 0],
        "eggs": [3, 0, 2],
        "red eggs": [],
    }.items():
        assert get(url, "/api/items", search=search, model="s=1")[1] == [names[place] for place in places]


def test_a_model_without_rules_answers_everywhere(served):
    table = Table()
    table.apply([Window.of(Story().next())])
    url = served(table)
    paths = get(url, "/openapi.json")[1]["paths"]
    assert len(paths) == 11 and [path for path in paths if list(paths[path]) != ["get"]] == ["/api/recommend"]
    assert post(url, {"carts": [{"items": ["a"]}]})[1]["carts"] == [{"suggestions": []}]
    for path, methods in paths.items():
        taken = {parameter["name"] for parameter in methods["get"].get("parameters", ())}
        assert get(url, path, **dict.fromkeys(taken & {"item", "search"}, "a"))[0] == 200


def test_wrong_requests_are_refused(url):
    assert get(url, "/api/rules", model="store=9") == (
        404,
        {"detail": "the model 'store=9' has published no window"},
    )
    assert get(url, "/api/rules", sort="__class__")[0] == get(url, "/api/recommend", k=0)[0] == 422
    assert get(url, "/api/rules", method="POST")[0] == 405


def test_answers_only_under_its_own_names(served):
    url = served(Table(), allow_host=["Rules.example"])
    statuses = [
        get(url, "/healthz", {"Host": host})[0] for host in ("localhost:1", "rules.example", "x.example")
    ]
    assert statuses == [200, 200, 400]


def test_a_long_cart_fits_in_the_address_but_headers_without_end_are_refused(url):
    cart = [f"a product with a name of some length {number}" for number in range(4999)]
    assert get(url, "/api/recommend", item=[*cart, "Milk"], k=1)[1]["suggestions"][0]["item"] == "bread"
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(LARGEST_HEAD + 1, b"x"))
        assert client.recv(1000).startswith(b"HTTP/1.1 400")


def test_a_cart_that_is_wrongly_asked_for_is_told_where(url):
    status, answer = get(url, "/api/recommend", k="many")
    assert (status, answer["detail"][0]["loc"]) == (422, ["query", "k"])


def test_is_alive_but_not_ready_before_the_load(served):
    with closing(bs.RuleTable(f"127.0.0.1:{free_port()}", client="bootstrap_timeout_ms=100")) as table:
        url = served(table)
        wait_until(lambda: table.status.problem)
        assert [get(url, path)[0] for path in ("/healthz", "/readyz", "/api/recommend")] == [200, 503, 503]
        assert "cannot reach Kafka" in get(url, "/api/status")[1]["problem"]


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(bs.BasketstreamError, match="in use"):
        Server(ServerOptions(port=other.getsockname()[1]))


def test_a_misspelt_parameter_is_not_taken_for_an_empty_cart(url):
    status, answer = get(url, "/api/recommend", items="Milk")
    assert status == 400 and "no parameter 'items'; this path takes " in answer["detail"]
    assert post(url, {"carts": [{"items": [], "histroy": ["a"]}]})[0] == 422
    assert post(url, {"carts": [], "never_categories": ["a"]})[0] == 422


def test_many_carts_get_the_answers_of_each_alone(url):
    carts = [
        {"items": ["Milk", 7]},
        {"items": ["Milk"], "exclude": ["bread"]},
        {"items": [], "history": ["jam"]},
    ]
    status, answer = post(
        url, {"carts": carts, "k": 2, "exclude": [f"sku{n}" for n in range(50_000)] + ["bag"]}
    )
    alone = [
        get(
            url,
            "/api/recommend",
            k=2,
            item=one["items"],
            history=one.get("history", ()),
            exclude=["bag", *one.get("exclude", ())],
        )[1]
        for one in carts
    ]
    assert status == 200 and answer["carts"] == [{"suggestions": one["suggestions"]} for one in alone]
    assert [[one["item"] for one in cart["suggestions"]] for cart in answer["carts"]] == [
        ["bread"],
        [],
        ["jam"],
    ]


def test_bad_bodies_are_refused(url):
    for body in (
        b"{",
        b'{"carts":[{"items":"Milk"}]}',
        b'{"carts":[],"k":NaN}',
        b'{"carts":[{"items":[null]}]}',
    ):
        assert post(url, body)[0] == 422
    assert post(url, b'{"carts":[{"items":["\\ud800"]}]}')[0] in (200, 422)
    assert post(url, {"carts": [{"items": []}] * 101, "k": 1000})[0] == 422
    assert post(url, b" " * (LARGEST_BODY + 1))[0] == 413


def test_an_unknown_model_is_refused_or_marked(url):
    status, answer = get(url, "/api/recommend", item="Milk", model="1")
    assert (status, answer["detail"][-15:]) == (400, "is like store=1")
    for path in ("/api/recommend", "/api/related"):
        marks = [get(url, path, item="Milk", model=model)[1]["fallback"] for model in ("store=1", "store=9")]
        assert marks == [False, True]
