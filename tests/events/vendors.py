"""One sale in each vendor's shape: order 1001 at 09:00 UTC in store 7, of milk and bread."""

import tomllib
from pathlib import Path

CONFIG = Path(__file__).parents[2] / "config"


def settings_of(vendor):
    return tomllib.loads((CONFIG / f"{vendor}.toml").read_text())


SQUARE = {
    "id": "1001",
    "location_id": "7",
    "state": "COMPLETED",
    "created_at": "2027-01-02T08:58:10.120Z",
    "closed_at": "2027-01-02T09:00:00.000Z",
    "updated_at": "2027-01-02T09:00:01.000Z",
    "line_items": [
        {"uid": "u1", "catalog_object_id": "milk", "quantity": "2", "item_type": "ITEM"},
        {"uid": "u2", "catalog_object_id": "bread", "quantity": "0.75", "item_type": "ITEM"},
        {"uid": "u3", "quantity": "1", "item_type": "CUSTOM_AMOUNT"},
    ],
}
SQUARE_WEBHOOK = {
    "type": "order.updated",
    "data": {"id": "1001", "object": {"order_updated": {"order_id": "1001", "state": "COMPLETED"}}},
}
SHOPIFY = {
    "id": 1001,
    "location_id": 7,
    "processed_at": "2027-01-02T04:00:00-05:00",
    "updated_at": "2027-01-02T04:05:00-05:00",
    "cancelled_at": None,
    "test": False,
    "line_items": [
        {"id": 1, "sku": "milk", "quantity": 2, "current_quantity": 1},
        {"id": 2, "sku": "bread", "quantity": 1},
        {"id": 3, "sku": "jam", "quantity": 1, "current_quantity": 0},
        {"id": 4, "sku": None, "quantity": 1, "current_quantity": 1},
    ],
}
GA4 = {
    "client_id": "123.456",
    "timestamp_micros": 1_798_880_400_000_000,
    "events": [
        {"name": "add_to_cart", "params": {"items": [{"item_id": "jam"}]}},
        {
            "name": "purchase",
            "params": {
                "transaction_id": "1001",
                "items": [{"item_id": "milk", "quantity": 2}, {"item_id": "bread"}],
            },
        },
    ],
}
SEGMENT = {
    "type": "track",
    "event": "Order Completed",
    "timestamp": "2027-01-02T09:00:00.000Z",
    "properties": {
        "order_id": "1001",
        "affiliation": "7",
        "products": [{"product_id": "milk", "sku": "M-1", "quantity": 2}, {"product_id": "bread"}],
    },
}
# One of the sale's two lines.
DEBEZIUM = {
    "before": None,
    "after": {
        "receipt_id": 1001,
        "store_id": 7,
        "sold_at": 1_798_880_400_000_000,
        "sku": "milk",
        "quantity": 2,
    },
    "source": {"connector": "postgresql", "table": "till_lines"},
    "op": "c",
    "ts_ms": 1_798_880_400_350,
}
SALES = {"square": SQUARE, "shopify": SHOPIFY, "ga4": GA4, "segment": SEGMENT, "debezium": DEBEZIUM}
