"""Values go into a table by PutDatabaseRecord, and come out of ExecuteSQLRecord as they were."""

import json

from sql_flows import OnMariaDB, OnOdbc, OnPostgreSQL, OnSQLite

#: A driver may write a few rows in one way, and many in another.
MANY = 40
FORMATS = {"Date Format": "yyyy-MM-dd", "Time Format": "HH:mm:ss.SSSSSS",
           "Timestamp Format": "yyyy-MM-dd HH:mm:ss.SSSSSSXXX"}
MICROS = {"type": "long", "logicalType": "timestamp-micros"}
AWKWARD = ["O'Hara", 'say "hi"', "back\\slash\\", "\\N", "\\.", "NULL", "tab\there", "line\nbreak\r\n", "a,b;c -- d",
           "? $1 %s {x}", " padded ", "Łódź 東京 😀", "\x01\x0b\x7f"]


class Digits(str):
    """A JSON number that Python must not round."""


class Values:
    """The attributes are the database's types."""

    text = "TEXT"
    decimal = "DECIMAL(65, 30)"
    binary = "BYTEA"
    timestamp = "TIMESTAMP(6)"
    time = "TIME(6)"
    noon = "12:00:00.000000"
    json = "JSON"
    uuid = "UUID"

    def round_trip(self, column, values, expected=None, field=None, zone="UTC", logical_types=True, many=MANY):
        """`field` is their Avro type, which is otherwise inferred."""
        self.table("kept", f"id INTEGER, v {column}")
        reader = dict(FORMATS)
        if field:
            fields = [{"name": "id", "type": "int"}, {"name": "v", "type": ["null", field]}]
            reader |= {"Schema Access Strategy": "schema-text-property",
                       "Schema Text": json.dumps({"type": "record", "name": "kept", "fields": fields})}
        pool = {"Database Connection Pooling Service": "db"}
        flow = self.flow({"put": {"type": "PutDatabaseRecord",
                                  "properties": {**pool, "Record Reader": "reader", "Statement Type": "INSERT",
                                                 "Table Name": "kept"}},
                          "get": {"type": "ExecuteSQLRecord",
                                  "properties": {**pool, "Record Writer": "writer",
                                                 "Use Avro Logical Types": logical_types}}},
                         reader={"type": "JsonTreeReader", "properties": reader},
                         writer={"type": "JsonRecordSetWriter", "properties": FORMATS})
        lines = [f'{{"id": {number}, "v": {value if isinstance(value, Digits) else json.dumps(value)}}}\n'
                 for number, value in enumerate(values * (1 + many))]
        self.check(flow, [{"to": "put", "content": "".join(lines[:len(values)])},
                          {"to": "put", "content": "".join(lines[len(values):])},
                          {"to": "get", "content": "SELECT v FROM kept ORDER BY id"}],
                   {"put.success": [{}, {}],
                    "get.success": [{"content_json": [{"v": it} for it in (expected or values) * (1 + many)]}]}, zone)

    def test_null_stays_apart_from_empty_text(self):
        self.round_trip(self.text, ["", None, "a"])
        self.assertEqual(self.database.sql("SELECT count(*) FROM kept WHERE v IS NULL"), [[str(1 + MANY)]])

    def test_awkward_characters(self):
        self.round_trip(self.text, AWKWARD)

    def test_long_text(self):
        self.round_trip(self.text, ["é\\\t" * 70_000, "short"], many=1)

    def test_integers_at_their_limits(self):
        self.round_trip("BIGINT", [-2**63, 2**63 - 1, 0, 2**53 + 1, None])

    def test_doubles(self):
        self.round_trip("DOUBLE PRECISION", [0.1, 0.30000000000000004, -1.7976931348623157e308, 2.5e-300, None])

    def test_booleans(self):
        self.round_trip("BOOLEAN", [True, False, None])

    def test_decimals_keep_all_digits(self):
        digits = ["12345678901234567890123456789012345.123456789012345678901234567891",
                  "-0.000000000000000000000000000001"]
        self.round_trip(self.decimal, [Digits(it) for it in digits], digits, logical_types=False)

    def test_all_bytes(self):
        self.round_trip(self.binary, [list(range(-128, 128)), [], [0], [92, 120, 52, 49], None], field="bytes")

    def test_dates_do_not_move_with_the_zone(self):
        self.round_trip("DATE", ["2024-02-29", "1969-12-31", "1582-10-10", "9999-12-31", None],
                        field={"type": "int", "logicalType": "date"}, zone="America/Los_Angeles")
        self.assertEqual(self.database.sql("SELECT v FROM kept WHERE id = 0"), [["2024-02-29"]])

    def test_times_keep_their_microseconds(self):
        self.round_trip(self.time, ["00:00:00.000001", "23:59:59.999999", "12:00:00.000000"],
                        expected=["00:00:00.000001", "23:59:59.999999", self.noon],
                        field={"type": "long", "logicalType": "time-micros"}, zone="Asia/Kolkata")

    def test_timestamps_keep_their_instant_and_microseconds(self):
        self.round_trip(self.timestamp,
                        ["2024-01-15 12:00:00.123456Z", "2024-07-15 12:00:00.000001+05:30",
                         "1969-12-31 22:59:59.999999Z"],
                        ["2024-01-15 13:00:00.123456+01:00", "2024-07-15 08:30:00.000001+02:00",
                         "1969-12-31 23:59:59.999999+01:00"], MICROS, "Europe/Berlin")
        self.assertEqual(self.database.sql("SELECT v FROM kept WHERE id = 0"), [["2024-01-15 13:00:00.123456"]])

    def test_json(self):
        self.round_trip(self.json, [{"a": [1, 2.50, None], "b": {"c": 'x\\"\n'}}],
                        ['{"a":[1,2.5,null],"b":{"c":"x\\\\\\"\\n"}}'])

    def test_uuids(self):
        self.round_trip(self.uuid, ["123e4567-e89b-42d3-a456-426614174000", None])


class PostgreSQLValues(Values):
    def test_decimals_of_any_length(self):
        digits = ["9" * 500 + "." + "1" * 500, "1.50"]
        self.round_trip("NUMERIC", [Digits(it) for it in digits], digits, logical_types=False)

    def test_a_timestamp_with_a_zone_tells_the_repeated_hour_apart(self):
        self.round_trip("TIMESTAMPTZ", ["2024-10-27 02:30:00.000001+02:00", "2024-10-27 02:30:00.000001+01:00"],
                        field=MICROS, zone="Europe/Berlin")
        self.assertEqual(self.database.sql("SELECT v AT TIME ZONE 'UTC' FROM kept WHERE id < 2 ORDER BY id"),
                         [["2024-10-27 00:30:00.000001"], ["2024-10-27 01:30:00.000001"]])


class ValuesOnPostgreSQL(PostgreSQLValues, OnPostgreSQL):
    def test_arrays_of_text(self):
        self.round_trip("TEXT[]", [AWKWARD, ["", None, "{}"], [], None])

    def test_arrays_of_numbers(self):
        self.round_trip("INTEGER[]", [[1, None, -3], [[1, 2], [3, 4]]])

    def test_arrays_of_bytes(self):
        self.round_trip("BYTEA[]", [[[0, -1, 34], []]], field={"type": "array", "items": "bytes"})

    def test_arrays_of_json(self):
        self.round_trip("JSONB[]", [[{"a": "b"}, [1, 2]]], [['{"a": "b"}', "[1, 2]"]])

    def test_enums_domains_and_their_arrays(self):
        self.database.sql("CREATE TYPE mood AS ENUM ('so so', 'fine'); CREATE DOMAIN price AS NUMERIC(6, 2)")
        self.round_trip("mood", ["so so", None])
        self.round_trip("mood[]", [["so so", "fine"]])
        self.round_trip("price", [1.25])
        self.round_trip("price[]", [[1.25, None]])

    def test_money(self):
        self.round_trip("MONEY", [Digits("1234567.89"), Digits("-0.05")], ["1234567.89", "-0.05"], logical_types=False)

    def test_a_single_bit(self):
        self.round_trip("BIT(1)", [True, False])

    def test_what_no_number_or_date_can_hold_stays_text(self):
        self.round_trip("DOUBLE PRECISION", ["NaN", "-Infinity"])
        self.round_trip("TIMESTAMPTZ", ["infinity"])

    def test_years_before_christ_and_offsets_with_seconds(self):
        self.round_trip("DATE", ["0044-03-15 BC"], logical_types=False)
        self.round_trip("TIMESTAMPTZ", ["1880-01-01 00:00:00+00"], ["1880-01-01 00:53:28+00:53:28"],
                        zone="Europe/Berlin", logical_types=False)


class ValuesOnOdbc(PostgreSQLValues, OnOdbc):
    pass


class ValuesOnMariaDB(Values, OnMariaDB):
    text = "LONGTEXT"
    binary = "BLOB"
    timestamp = "DATETIME(6)"


class ValuesOnSQLite(Values, OnSQLite):
    decimal = "TEXT"  # a numeric column holds only a double
    binary = "BLOB"
    timestamp = "TIMESTAMP"
    time = "TIME"
    noon = "12:00:00"  # a time is read as the text that is stored
