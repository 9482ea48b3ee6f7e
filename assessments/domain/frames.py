"""Reading many rows as columns, without the ORM's work on each row."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from django.db import connection
from django.db.models import Aggregate, BooleanField, F, Field, QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from ninthcell.assessments.domain.bulk import listed
from ninthcell.scoring.irt import Ints

_TYPES = {
    "BinaryField": pa.large_binary(),
    "BooleanField": pa.bool_(),
    "DateTimeField": pa.timestamp("us"),
    "FloatField": pa.float64(),
}


def among(column: str, values: Sequence[int | str], column_type: str = "bigint") -> RawSQL:
    """A filter. With `__in`, the ORM takes longer over the list than the database over the rows."""
    return RawSQL(f"{column} {listed(column_type)}", [json.dumps(values)], BooleanField())


def read_ids(rows: QuerySet[Any]) -> Ints:
    """In no order. They travel as one text, as the driver is slow to hand over each row."""
    joined = Aggregate("id", function="GROUP_CONCAT", output_field=TextField())
    if connection.vendor == "postgresql":
        joined.extra["template"] = "STRING_AGG(%(expressions)s::text, ',')"
    return np.fromstring(rows.aggregate(ids=joined)["ids"] or "", np.intp, sep=",")


def read_frame(rows: QuerySet[Any], *names: str) -> pd.DataFrame:
    """Like `values_list`, several times faster. Decimals and JSON come as text, times in UTC."""
    query = _Query(rows, names)
    with connection.cursor() as cursor:
        cursor.execute(*query.sql)
        frame: pd.DataFrame = query.batch(cursor.fetchall()).to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def read_batches(rows: QuerySet[Any], names: Sequence[str], size: int) -> Iterator[Any]:
    """Arrow record batches of at most `size` rows. The last is empty."""
    query = _Query(rows, names)
    with connection.chunked_cursor() as cursor:
        cursor.execute(*query.sql)
        while fetched := cursor.fetchmany(size):
            yield query.batch(fetched)
    yield query.batch([])


class _Query:
    """The ORM writes the SQL, and Arrow converts a column at a time in its place."""

    def __init__(self, rows: QuerySet[Any], names: Sequence[str]) -> None:
        query = rows.query.clone()
        types = [_arrow_type(F(name).resolve_expression(query).output_field) for name in names]
        self._schema = pa.schema(zip(names, types, strict=True))
        fetched = [pa.string() if pa.types.is_timestamp(kind) else kind for kind in types]
        self._row = pa.struct(zip(names, fetched, strict=True))
        selected = [
            Cast(name, TextField()) if kind == pa.string() else F(name)
            for name, kind in zip(names, fetched, strict=True)
        ]
        self.sql = rows.values_list(*selected).query.sql_with_params()

    def batch(self, rows: Sequence[tuple[Any, ...]]) -> Any:
        columns = pa.array(rows, self._row).flatten()
        for position, field in enumerate(self._schema):
            if pa.types.is_timestamp(field.type):
                in_utc = pc.replace_substring(columns[position], "+00", "")
                columns[position] = in_utc.cast(field.type)
        return pa.record_batch(columns, schema=self._schema)


def _arrow_type(field: "Field[Any, Any]") -> Any:
    while field.is_relation:
        field = field.target_field  # type: ignore[attr-defined]
    kind = field.get_internal_type()
    if kind.endswith(("IntegerField", "AutoField")):
        return pa.int64()
    return _TYPES.get(kind, pa.string())
