"""Baskets are written in many layouts and spellings. Each file is read exactly or refused, never misread."""

import csv
import io
import json
import random

import pytest

from basketstream.errors import InputError
from tests.sources.advice import offers

CATALOGS = [
    ["tea", "jam", "bun", "egg", "ham", "oil", "rye", "fig", "cod"],
    [
        "Oat milk",
        "Jam, plum",
        '12" pizza',
        "Café",
        "牛乳",
        "Rye bread",
        "Tea (green)",
        "7up",
        "Salt & pepper",
    ],
    [str(number) for number in range(1, 13)],
    [str(4006381333900 + 7 * number) for number in range(40)],
    [f"SKU-{number:03}" for number in range(25)],
]
USUAL = [
    ("order_id", "product", "qty"),
    ("InvoiceNo", "StockCode", "Quantity"),
    ("Bon Nr", "Artikel", "Menge"),
]
FOREIGN = [
    ("Kauf", "Ware", "Stück"),
    ("zakup", "towar", "ilość"),
    ("会計", "商品", "数"),
    ("who", "what", "many"),
]
COMMENTS = ["# exported by the till", "# shop 12, day 3", "% made by hand", "// second page", "#checked"]


def lines(baskets, ids, names, chance):
    rows = [
        [id, item, chance.randint(1, 3)] for id, basket in zip(ids, baskets, strict=True) for item in basket
    ]
    if chance.random() < 0.3:
        chance.shuffle(rows)
    width = chance.choice([2, 3])
    return names[:width], [row[:width] for row in rows]


def plain(baskets, ids, names, chance):
    return None, baskets


def padded(baskets, ids, names, chance):
    width, word = max(map(len, baskets)), chance.choice(["", "", "NA"])
    return [f"{names[1]} {n + 1}" for n in range(width)], [b + [word] * (width - len(b)) for b in baskets]


def labelled(baskets, ids, names, chance):
    return [names[0], names[1] + "s"], [[id, *basket] for id, basket in zip(ids, baskets, strict=True)]


def in_a_cell(baskets, ids, names, chance):
    spell = chance.choice(["|".join, ";".join, json.dumps, str])
    return [names[0], names[1] + "s"], [[id, spell(basket)] for id, basket in zip(ids, baskets, strict=True)]


def onehot(baskets, ids, names, chance):
    items = sorted({item for basket in baskets for item in basket})
    yes, no = chance.choice([(1, 0), ("TRUE", "FALSE"), ("x", ""), ("y", "n"), (2, 0)])
    rows = [
        [id, *(yes if item in basket else no for item in items)]
        for id, basket in zip(ids, baskets, strict=True)
    ]
    start = chance.choice([0, 1])
    return [names[0], *items][start:], [row[start:] for row in rows]


def written(seed):
    """A file's text, and its baskets."""
    chance = random.Random(seed)
    catalog, count = chance.choice(CATALOGS), chance.choice([12, 30, 250])
    in_order = chance.choice([list, sorted])
    baskets = [in_order(chance.sample(catalog, chance.randint(1, 5))) for _ in range(count)]
    spell_id = chance.choice(["{}", "T{}", "R-{:05}", "9{:04}"]).format
    ids = [spell_id(1 + n * (1 + seed % 3)) for n in range(count)]
    layout = chance.choice([lines, lines, plain, padded, labelled, in_a_cell, onehot])
    header, rows = layout(baskets, ids, chance.choice(USUAL + FOREIGN), chance)
    if header and (layout is onehot or chance.random() < 0.75):
        rows = [header, *rows]
    out, quoting = io.StringIO(), chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=chance.choice(",,;\t"), quoting=quoting, lineterminator="\n").writerows(rows)
    text = out.getvalue().splitlines()
    if chance.random() < 0.3:
        text.insert(chance.choice([0, 0, 5, len(text)]), chance.choice(COMMENTS))
    elif chance.random() < 0.2:
        text[:0] = chance.choice([["Sales in May", ""], ["Sales in May"], ["Export"], [""]])
    return chance.choice(["", "\ufeff"]) + chance.choice(["\n", "\r\n"]).join(text), sorted(
        map(sorted, baskets)
    )


@pytest.mark.parametrize("seeds", [range(100), range(2300, 2400)], ids=str)
def test_a_file_is_read_exactly_or_refused(baskets_in, seeds):
    exact = refused = helped = 0
    for seed in seeds:
        text, expected = written(seed)
        try:
            assert sorted(baskets_in(text)) == expected, seed
            exact += 1
        except InputError as error:
            refused += 1
            helped += any(sorted(baskets_in(text, **options)) == expected for options, _ in offers(error))
    assert exact > 25
    assert helped > 0.95 * refused
