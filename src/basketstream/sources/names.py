"""The usual names of columns. They compare without case, accents, spaces or punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product


def folded(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


def _ranked(*groups: Iterable[str]) -> dict[str, int]:
    """Each name with the place of the first group that holds it. A lower rank is the likelier column."""
    return {folded(name): rank for rank, group in reversed(list(enumerate(groups))) for name in group}


def _joined(stems: str, ends: str) -> list[str]:
    return ["".join(parts) for parts in product(stems.split(), ends.split())]


_SALE = "basket receipt invoice transaction trans txn trx order ticket bill sale sales cart purchase check"
_SALE_ABROAD = "bon beleg rechnung rechnungs bestell commande facture pedido factura"
_NUMBER = "id no nr num number nummer key code ref"
_GOODS = "item product article lineitem artikel produkt produit producto articulo prod"
_PLACE = "store shop branch outlet location site filiale filial magasin tienda"

ID = _ranked(
    [*_joined(f"{_SALE} {_SALE_ABROAD}", _NUMBER), "tid"],
    f"basket receipt invoice transaction txn order ticket bill cart {_SALE_ABROAD}".split(),
    ["id"],
)
ITEM_CODE = [*_joined(f"{_GOODS} stock", _NUMBER), *_joined("_ item product lineitem", "sku")]
ITEM_NAME = _joined(_GOODS, "name description desc title label")
ITEM_LIST = ["items", "products", "articles", "skus", "itemlist", "productlist"]
ITEM = _ranked(
    [*_GOODS.split(), *ITEM_LIST],
    ITEM_CODE,
    ["upc", "ean", "gtin", "barcode", "plu", "asin"],
    ITEM_NAME,
    ["description", "bezeichnung"],
)
TIME = _ranked(
    _joined(f"_ {_SALE} event", "timestamp datetime"),
    [*_joined(f"_ {_SALE}", "date"), "datum", "fecha"],
    ["createdat", "orderedat", "soldat", "purchasedat", "ts"],
)
CLOCK = _ranked([*_joined(f"_ {_SALE} event", "time"), "uhrzeit", "zeit", "heure", "hora"])
STORE = _ranked(_joined(_PLACE, _NUMBER), _joined(_PLACE, "_ name"))
TILL = _ranked(_joined("till register terminal lane workstation kasse kassen caisse caja", f"_ {_NUMBER}"))
QUANTITY = _ranked(
    _joined("_ item product lineitem order sales transaction", "quantity qty"),
    [*_joined("quantity qty units", "ordered sold"), "units", "menge", "anzahl", "quantite", "cantidad"],
)
VOID = _ranked(["void"], ["voided", "isvoid", "isvoided"])
TOTAL = {"total", "totals", "grandtotal", "sum", "all"}  # a pivot table's margins
LABEL = _ranked(
    [*ITEM_NAME, "name"],
    ["description", "title", "label", "bezeichnung"],
    ["producttype", "subcommoditydesc"],
)

_NUMBERED_ITEM = re.compile(rf"(?:{'|'.join(_GOODS.split())}|sku|column|v)?\d+")


def matching(header: Sequence[str], usual: dict[str, int]) -> list[int]:
    """The places of the columns with a usual name, the likeliest first."""
    ranks = {place: usual[key] for place, key in enumerate(map(folded, header)) if key in usual}
    return sorted(ranks, key=lambda place: (ranks[place], folded(header[place])))


def numbered_items(header: Sequence[str], bare: bool = False) -> list[int]:
    """The places of Item 1, Item 2 and so on. With `bare`, of 0, 1 and so on as well."""
    keys = enumerate(map(folded, header))
    places = [place for place, key in keys if _NUMBERED_ITEM.fullmatch(key) and (bare or not key.isdigit())]
    return places if len(places) > 1 or len(places) == len(header) else []
