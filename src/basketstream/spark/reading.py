"""A DataFrame's rows as blocks of baskets, read by the same code as `bs.mine` reads a frame with.

Spark brings all the rows of a receipt together, and each task reads whole receipts, a chunk at a time.
Which columns to read is settled once, on the driver. How their cells are spelled is told from each chunk.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, AtomicType, DataType, NullType, StringType, VariantType

from basketstream.analysis.study import Study
from basketstream.columns.items import ItemLists, Mask, Vocabulary, offsets_of
from basketstream.errors import InputError
from basketstream.models.segments import ALL
from basketstream.options.spark import SparkOptions
from basketstream.sources import names
from basketstream.sources.cells import as_code, as_text, renamed
from basketstream.sources.columns import Columns
from basketstream.sources.layouts import Layout, find_layout
from basketstream.sources.reading import check_limits
from basketstream.sources.shops import with_shop_options
from basketstream.sources.table import SAMPLE_ROWS, Table
from basketstream.sources.till import TableReader
from basketstream.spark.blocks import BLOCK, block_of, by_value
from basketstream.spelling import tidy

CHUNK_BYTES = 2**25
_AROUND_A_CODE = '="' + "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `as_code` may strip


class _ArrowReader(TableReader):
    """Lists of items stay out of Polars: Arrow numbers them quicker."""

    def __init__(self, chunk: pa.Table, plan: "ChunkReader") -> None:
        item, self._lists = str(plan.layout.places[0]), None
        if pa.types.is_nested(chunk[item].type):
            self._lists = chunk[item].combine_chunks()
            chunk = chunk.drop_columns(item).append_column(item, pa.nulls(len(chunk)))
        rows, places = pl.DataFrame(chunk), map(str, range(len(plan.header)))
        body = rows.lazy().select(at if at in rows.columns else pl.lit(None).alias(at) for at in places)
        super().__init__(Table(plan.header, body), plan.columns, plan.layout, plan.options)

    def is_blank(self) -> bool:
        return self._lists is None and not as_text(self.cells[self.layout.places[0]]).count()

    def items(self, rows: pl.DataFrame) -> tuple[ItemLists, Mask | None]:
        if self._lists is None:
            return super().items(rows)
        entries = self._lists.flatten().dictionary_encode(null_encoding="encode")
        offsets = offsets_of(self._lists.value_lengths().fill_null(0).to_numpy())
        spelled = as_text(pl.Series(entries.dictionary)).fill_null("")
        lists = renamed(ItemLists(offsets, entries.indices.to_numpy(), ()), tidy(spelled))
        return lists, self._lists.is_valid().to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class ChunkReader:
    """A chunk's columns are named by their places in the header."""

    header: list[str]
    columns: Columns
    layout: Layout
    options: SparkOptions

    @staticmethod
    def of(first_rows: Table, options: SparkOptions) -> "ChunkReader":
        header = first_rows.header
        unnamed = {"ignore": (), "never_recommend": ()}  # a chunk need not hold these items
        as_read = options.model_copy(update=dict(with_shop_options(header, options)) | unnamed)
        columns = Columns.find(first_rows, as_read, options.segment_by)
        layout = find_layout(first_rows, columns, as_read)
        if not layout or layout.kind != "column":
            raise InputError(
                f"on Spark, the items must be in one column ({names.listed(header)}); give item_field"
            )
        place, *others = layout.places
        if columns.rival_ids:
            rivals = f"{header[columns.ids[0]]} or {header[columns.rival_ids[0]]}"
            raise InputError(f"either {rivals} could name the receipt; give id_field")
        if not first_rows.types[place].is_nested():
            if others:
                raise InputError(
                    f"either {header[place]} or {header[others[0]]} could be the item; give item_field"
                )
            is_plural = names.folded(header[place]) in names.ITEM_LIST
            if is_plural and first_rows.types[place] == pl.String and not options.item_separator:
                ways = "give item_separator, or rename it to item if each row is a till line"
                raise InputError(f"column {header[place]} holds text and not lists; {ways}")
        return ChunkReader(header, columns, Layout("column", [place]), as_read)

    @property
    def places(self) -> list[int]:
        """The columns that it reads."""
        quantity = [] if self.columns.quantity is None else [self.columns.quantity]
        return sorted({*self.columns.places, *self.layout.places, *quantity})

    def blocks(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for chunk in _chunks(batches):
            try:
                yield from (block_of(*each) for each in self._baskets_by_model(chunk))
            except InputError as error:  # of whatever kind: the driver knows it by this name
                raise InputError(str(error)) from None

    def _baskets_by_model(self, chunk: pa.Table) -> Iterator[tuple[str, ItemLists]]:
        columns, segment_by = self.columns, self.options.segment_by
        reader = _ArrowReader(chunk, self)
        if columns.ids and columns.store is not None and as_code(reader.cells[columns.store]).has_nulls():
            raise InputError(f"a row has no {self.header[columns.store]}; on Spark, each must name its store")
        if not columns.ids and reader.is_blank():  # nothing would show that its cells are lists
            return
        events, _ = reader.events(timed=False)
        check_limits(events, self.options)
        study = Study.of_events(events, self.options)
        if study.segments is None:
            yield ALL, study.baskets
            return
        if None in study.segments:
            raise InputError(f"a basket has no {segment_by}; fill it in, or filter such rows out")
        segments = Vocabulary()
        for segment, rows in by_value(segments.numbers(study.segments)):
            yield f"{segment_by}={segments.names[segment]}", study.baskets.take(rows)


def read_blocks(frame: DataFrame, options: SparkOptions, tasks: int) -> DataFrame:
    header, types = frame.columns, [field.dataType for field in frame.schema]
    frame = frame.toDF(*map(str, range(len(header))))
    # Arrow may be unable to hold the other columns, which mostly have no bearing on the baskets.
    plain = frame.withColumns(
        {str(at): sql.array(sql.lit("")) for at, kind in enumerate(types) if not _is_plain(kind)}
    )
    reader = ChunkReader.of(Table(header, pl.DataFrame(plain.limit(SAMPLE_ROWS).toArrow()).lazy()), options)
    for place in reader.places:
        if not _is_plain(types[place]):
            raise InputError(
                f"column {header[place]} is {types[place].simpleString()}; select plain values from it"
            )
    rows = frame.select(*map(str, reader.places))
    if reader.columns.ids:
        # Of two rows with one id, the later one stands.
        rows = rows.withColumns({"receipt": _receipt(rows, reader), "row": sql.monotonically_increasing_id()})
        rows = rows.repartition(max(tasks, frame.rdd.getNumPartitions()), "receipt")
        rows = rows.sortWithinPartitions("receipt", "row").drop("row")
    return rows.mapInArrow(reader.blocks, BLOCK)


def _is_plain(kind: DataType) -> bool:
    kind = kind.elementType if isinstance(kind, ArrayType) else kind
    return isinstance(kind, AtomicType | NullType) and not isinstance(kind, VariantType)


def _receipt(rows: DataFrame, reader: ChunkReader) -> Column:
    """A number that the rows of one receipt share. Sorting by it also keeps a store's receipts together."""

    def code(place: int) -> Column:
        if not isinstance(rows.schema[str(place)].dataType, StringType):
            return rows[str(place)]
        return sql.nullif(sql.btrim(str(place), sql.lit(_AROUND_A_CODE)), sql.lit(""))

    ids, store = list(map(code, reader.columns.ids)), reader.columns.store
    of_store = sql.lit(0) if store is None or reader.options.unique_ids else sql.hash(code(store))
    of_id = sql.when(ids[0].isNull(), sql.hash(*rows.columns)).otherwise(sql.hash(*ids))
    return sql.shiftleft(of_store.cast("long"), 32).bitwiseXOR(of_id.cast("long").bitwiseAND(2**32 - 1))


def _chunks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of about CHUNK_BYTES, which part no receipt's rows."""
    held, nbytes = [], 0
    for batch in batches:
        held.append(batch)
        nbytes += batch.nbytes
        if nbytes >= CHUNK_BYTES:
            chunk = pa.Table.from_batches(held)
            cut = len(chunk)
            if "receipt" in chunk.column_names:  # the last one may go on in the next batch
                cut = (receipts := chunk["receipt"].to_numpy()).searchsorted(receipts[-1])
            held, nbytes = chunk[cut:].to_batches(), 0
            if cut:
                yield chunk[:cut]
    if any(map(len, held)):
        yield pa.Table.from_batches(held)
