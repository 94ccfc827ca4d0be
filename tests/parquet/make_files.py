"""Writes the .parquet files of this folder with Apache Arrow's writer. Only this script needs pyarrow."""

import uuid
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa  # type: ignore[import]
import pyarrow.parquet as pq  # type: ignore[import]

NANOS = 1_709_200_800_123_456_789
COLUMNS = {
    "a": (pa.int8(), -128),
    "A": (pa.uint32(), 2**32 - 1),
    "huge": (pa.uint64(), 2**64 - 1),
    "half": (pa.float16(), 1.5),
    "wide": (pa.decimal256(50, 10), Decimal("-1234567890123456789012345678901234567890.0123456789")),
    "id": (pa.uuid(), uuid.UUID("00112233-4455-6677-8899-aabbccddeeff").bytes),
    "raw": (pa.binary(2), b"\x00\xff"),
    "day": (pa.date32(), date(1969, 12, 31)),
    "time": (pa.time64("us"), time(23, 59, 59, 999_999)),
    "utc": (pa.timestamp("ns", "UTC"), NANOS),
    "local": (pa.timestamp("ms"), datetime(2024, 2, 29, 10)),
    "names": (pa.map_(pa.int32(), pa.string()), [(1, "first"), (2, None), (1, "last")]),
    "items": (pa.list_(pa.struct([("tags", pa.list_(pa.string()))])), [{"tags": ["x", None]}, None, {"tags": []}]),
}

types = pa.table({name: pa.array([value, None], kind) for name, (kind, value) in COLUMNS.items()})
pq.write_table(types, "types.parquet", data_page_version="2.0", store_schema=False, write_statistics=False)
pq.write_table(types.select(["utc"]), "int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(pa.table({"text": ["checked"]}), "checksums.parquet", compression="none", write_page_checksum=True,
               store_schema=False, write_statistics=False)
pq.write_table(pa.table({"text": ["abc", "abd"]}), "delta.parquet", compression="none", use_dictionary=False,
               column_encoding="DELTA_BYTE_ARRAY", store_schema=False, write_statistics=False)
