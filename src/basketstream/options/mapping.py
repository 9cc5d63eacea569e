"""Where the parts of a basket lie in an event or a table, and how its bytes and times are written."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import ByteSize, Field, field_validator

from basketstream.options.base import Options
from basketstream.options.mining import Names
from basketstream.options.paths import Condition


class TimeOptions(Options):
    time_zone: str = Field("UTC", description="The zone of times that name none, as Europe/Paris.")
    time_unit: Literal["auto", "s", "ms", "us", "ns", "days", "excel", "debezium"] = Field(
        "auto",
        description="What a time given as a number counts. auto: told by its size. "
        "debezium: the same, but local to time_zone, and small numbers are days.",
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="How to read 01/02/2027.")

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str) -> str:
        try:
            return zone if zone == "UTC" else ZoneInfo(zone).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{zone!r} is not a time zone; give a name such as Europe/Paris") from None


class MappingOptions(TimeOptions):
    """A field left unset is the usual one: `id`, `timestamp`, `store`, `items`, `quantity`, `void`."""

    id_field: Names = Field((), description="Column or path of the receipt's id. Several make up one id.")
    time_field: str | None = Field(None, description="Column or path of the time of sale.")
    store_field: str | None = Field(None, description="Column or path of the store.")
    item_field: str | None = Field(None, description="Column or path of the items, as line_items[].sku.")
    quantity_field: str | None = Field(
        None, description="Column or path of a line's quantity. 0 or less is no purchase."
    )
    version_field: str | None = Field(
        None, description="A whole number or a time. Of one receipt's events, the greatest wins."
    )
    void_field: Names = Field(
        (), description="What marks a void: a field that is set, as cancelled_at, or state=CANCELED."
    )
    filter: Names = Field((), description="Read only events that meet all of these, as type=sale or !test.")
    refund_filter: Names = Field((), description="What marks a refund, as event=Order Refunded.")
    refund_id_field: Names = Field((), description="Path of the refunded order's id, if not id_field.")
    refund_item_field: str | None = Field(None, description="Path of the refunded items, if not item_field.")
    debezium: bool = Field(
        False, description="Events are changes to till lines: the row in `before` leaves its basket."
    )
    line_id_field: str | None = Field(None, description="With debezium, what tells a receipt's lines apart.")
    max_skipped: float = Field(
        0.5, ge=0, le=1, description="`check` fails and `run` warns if a greater share of events is skipped."
    )
    max_event_size: ByteSize = Field(ByteSize(2**20), ge=64, description="Largest event, as 512KiB.")
    max_basket_items: int = Field(10_000, ge=1, description="Most lines in one event.")
    max_name_length: int = Field(1_000, ge=1, description="Most characters in an item, id or store.")

    @field_validator("void_field", "filter", "refund_filter")
    @classmethod
    def _are_conditions(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        for condition in conditions:
            Condition.any_of(condition)
        return conditions
