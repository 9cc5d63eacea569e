"""The usual names of columns. They compare without case, accents, spaces or punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from basketstream.errors import InputError
from basketstream.spelling import did_you_mean


@lru_cache(maxsize=4096)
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
_BARCODE = ["upc", "ean", "gtin", "barcode", "plu", "asin"]
CODE = _ranked(ITEM_CODE, _BARCODE)
ITEM_LABEL = _ranked(ITEM_NAME, ["description", "bezeichnung"])
ITEM = _ranked(
    [*_GOODS.split(), *ITEM_LIST],
    ITEM_CODE,
    _BARCODE,
    ITEM_NAME,
    ["description", "bezeichnung", "itemproductname"],
)
TIME = _ranked(
    _joined(f"_ {_SALE} event", "timestamp datetime"),
    [*_joined(f"_ {_SALE}", "date"), "datum", "fecha"],
    ["createdat", "orderedat", "soldat", "purchasedat", "ts"],
)
CLOCK = _ranked([*_joined(f"_ {_SALE} event", "time"), "uhrzeit", "zeit", "heure", "hora"])
STORE = _ranked(_joined(_PLACE, _NUMBER), _joined(_PLACE, "_ name"))
CUSTOMER = _ranked(
    _joined("customer household member client shopper user kunde kunden cliente", f"_ {_NUMBER}")
)
TILL = _ranked(_joined("till register terminal lane workstation kasse kassen caisse caja", f"_ {_NUMBER}"))
QUANTITY = _ranked(
    ["quantityrefund"],  # WooCommerce's "Quantity (- Refund)"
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
CATEGORY = _ranked(
    [*_joined("_ product item", "category categoryname"), "commoditydesc"],
    ["kategorie", "warengruppe", "categorie", "categoria", "productgroup"],
)
AVAILABLE = _ranked(["available", "isavailable", "availability", "instock", "isinstock"], ["stock", "onhand"])
PRICE = _ranked(_joined("_ unit retail selling item lineitem", "price"), ["preis", "prix", "precio"])
AMOUNT = _ranked(["netsales", "salesvalue", *_joined("line", "total amount")], ["grosssales"])  # of one line
MARGIN = _ranked(_joined("_ unit gross", "margin"))

_NUMBERED_ITEM = re.compile(rf"({'|'.join(_GOODS.split())}|sku|column|v|)(\d{{1,4}})")


def matching(header: Sequence[str], usual: dict[str, int]) -> list[int]:
    """The places of the columns with a usual name, the likeliest first."""
    ranks = {place: usual[key] for place, key in enumerate(map(folded, header)) if key in usual}
    return sorted(ranks, key=lambda place: (ranks[place], folded(header[place])))


def numbered_items(header: Sequence[str], bare: bool = False) -> list[int]:
    """The places of Item 1, Item 2 and so on. With `bare`, of pandas' 0, 1 and so on as well."""
    found = ((at, _NUMBERED_ITEM.fullmatch(folded(name))) for at, name in enumerate(header))
    numbers = {at: int(parts[2]) for at, parts in found if parts and (bare or parts[1])}
    start = min(numbers.values(), default=0)
    counts_up = start < 2 and sorted(numbers.values()) == list(range(start, start + len(numbers)))
    return list(numbers) if counts_up and (len(numbers) > 1 or len(header) == 1) else []


def longest_series(header: Sequence[str]) -> list[int]:
    """The places of names that differ only in the number at their end, as service_1 and service_2 do."""
    stems = [re.sub(r"(?<=\D)\d+$", "#", folded(name)) for name in header]
    stem = max((stem for stem in stems if stem.endswith("#")), key=stems.count, default=None)
    return [at for at, other in enumerate(stems) if other == stem and stems.count(other) > 1]


def place_of(header: Sequence[str], name: str) -> int | None:
    """By its name, by that name loosely, or by its number from 1."""
    if name in header:
        return header.index(name)
    if folded(name) and folded(name) in (keys := list(map(folded, header))):
        return keys.index(folded(name))
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(header) else None


def named(header: Sequence[str], name: str, option: str) -> int:
    if (place := place_of(header, name)) is None:
        hint = did_you_mean(name, header) or f"; the columns are {listed(header)}"
        raise InputError(f"--{option.replace('_', '-')}: no column is named {name!r}{hint}")
    return place


def listed(header: Sequence[str]) -> str:
    shown = [name[:40] for name in header if name]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")
