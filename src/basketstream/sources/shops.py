"""The order exports of shop systems, whose columns' names do not say enough."""

from typing import Any

from basketstream.errors import InputError
from basketstream.options.files import FileOptions
from basketstream.sources.names import folded

_UNSOLD = "|".join(
    f"{state}|wc-{state}"
    for state in ("cancelled", "refunded", "failed", "pending", "pending payment", "checkout-draft", "trash")
)

# The columns that tell each export, and the options that read it.
_EXPORTS: dict[tuple[str, ...], dict[str, Any]] = {
    # Shopify
    ("Name", "Lineitem name"): {
        "id_field": ("Name",),
        "void_field": ("Cancelled at", "Financial Status=refunded|voided"),
    },
    # Square's item details
    ("Item", "Price Point Name", "Transaction ID"): {"filter": ("Event Type!=Refund", "Item!=Custom Amount")},
    # WooCommerce: Analytics, the plugin Advanced Order Export, and WebToffee's plugin
    ("Order #", "Product(s)", "Items sold"): {"void_field": (f"Status={_UNSOLD}",)},
    ("Order Number", "Item #", "Item Name"): {
        "item_field": "Item Name",
        "void_field": (f"Order Status={_UNSOLD}",),
    },
    ("order_id", "order_number", "order_total"): {
        "id_field": ("order_id",),
        "void_field": (f"status={_UNSOLD}",),
    },
}


def with_shop_options(header: list[str], options: FileOptions) -> FileOptions:
    """The user's options win, and filters add up. Conditions on absent columns are left out."""
    present = set(map(folded, header))
    if {"totalcollected", "transactionid", "description"} <= present and not options.item_field:
        raise InputError("it is Square's list of transactions; export the items' details instead")
    added = next((added for signs, added in _EXPORTS.items() if set(map(folded, signs)) <= present), {})
    update = {name: value for name, value in added.items() if name == "filter" or not getattr(options, name)}
    for name in update.keys() & {"void_field", "filter"}:
        tests = (test for test in update[name] if folded(test.split("=")[0]) in present)
        update[name] = (*getattr(options, name), *tests)
    return options.model_copy(update=update) if update else options
