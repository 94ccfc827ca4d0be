"""Flowfiles for PutDatabaseRecord and UpdateDatabaseTable, and the rows that they must leave.

NiFi 2.3 leaves the same rows and routes the flowfiles alike, unless a case says how it differs.
"""

import json
from dataclasses import dataclass, field


@dataclass
class Case:
    """`@` in its SQL stands for its own table. Each of `rows` has `|` between its cells."""

    name: str
    columns: str | None
    written: list
    rows: list
    properties: dict = field(default_factory=dict)
    refused: list = field(default_factory=list)
    before: list = field(default_factory=list)
    query: str = "SELECT * FROM @ ORDER BY 1"
    reader: dict = field(default_factory=dict)
    processor: str = "PutDatabaseRecord"
    in_nifi: str | None = None

    def test(self, table, pool):
        """The flow test, in which the flowfiles of `refused` come first."""
        is_csv = not (self.written + self.refused)[0].startswith(("[", "{"))
        reader = {"type": "CSVReader" if is_csv else "JsonTreeReader", "properties": self.reader}
        properties = {"Database Connection Pooling Service": "db", "Record Reader": "reader", "Table Name": table,
                      **({"Statement Type": "INSERT"} if self.processor == "PutDatabaseRecord" else {}),
                      **json.loads(json.dumps(self.properties).replace("@", table))}
        statements = ["DROP TABLE IF EXISTS @", *([f"CREATE TABLE @ ({self.columns})"] if self.columns else []),
                      *self.before]
        expect = {"p.success": self.written, "p.failure": self.refused}
        return {"name": self.name, "stepwise": True,
                "flow": {"services": {"db": pool, "reader": reader},
                         "processors": {"p": {"type": self.processor, "properties": properties}}},
                "inputs": [{"service": "db", "sql": [it.replace("@", table) for it in statements]},
                           *({"to": "p", "content": it} for it in self.refused + self.written)],
                "expect": {key: [{"content": it} for it in texts] for key, texts in expect.items() if texts}}


def schema(**types):
    fields = [{"name": name, "type": ["null", it]} for name, it in types.items()]
    return {"Schema Access Strategy": "schema-text-property",
            "Schema Text": json.dumps({"type": "record", "name": "row", "fields": fields})}


PEOPLE = "id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20)"
THREE = ["INSERT INTO @ VALUES (1, 'Ana', 'Oslo'), (2, 'Bo', 'Lima'), (3, NULL, 'Oslo')"]
CREATE = {"Create Table Strategy": "Create If Not Exists"}


def on_any_server(dialect):
    def statement(name, **more):
        return {"Statement Type": name, "Database Type": dialect, **more}

    return [
        Case("null, empty and awkward text", PEOPLE,
             ['[{"id":1,"name":null,"city":""},{"id":2,"name":"O\'Hara \\"Łódź\\" 😀","city":"a\\\\N ?"}]'],
             ["1|NULL|", "2|O'Hara \"Łódź\" 😀|a\\N ?"]),
        Case("a column gets its default only if no record has its field",
             "id INTEGER, city VARCHAR(20) DEFAULT 'Bern'", ['[{"id":1},{"id":2,"city":"Oslo"}]', '{"id":3}'],
             ["1|NULL", "2|Oslo", "3|Bern"]),
        Case("a repeated key, long text or a word for a number leaves nothing of its flowfile", PEOPLE,
             ["id,name\n9,Ida\n"], ["9|Ida|NULL"],
             refused=["id,name\n1,Ana\n1,Bo\n", "id,name\n2,Cy\n3," + "x" * 21 + "\n", "id,name\n4,Di\nfive,Ed\n"]),
        Case("a fraction does not fit an integer", "id INTEGER", ['{"id":2.0}', '{"id":" 3 "}'], ["2", "3"],
             refused=['{"id":1.5}'], in_nifi="1.5 becomes 1"),
        Case("decimals, long integers and leading zeros", "id BIGINT, paid DECIMAL(40,10), zip VARCHAR(5)",
             ["id,paid,zip\n9223372036854775807,123456789012345678901234567890.0123456789,01234\n"],
             ["9223372036854775807|123456789012345678901234567890.0123456789|01234"], in_nifi="digits are lost"),
        Case("numbers with the reader's separators", "id INTEGER, paid DECIMAL(10,2), note VARCHAR(9)",
             ["id;paid;note\n1.000;1.234,50;1,5\n"], ["1000|1234.50|1,5"], refused=["id;paid;note\n1;1.5;\n"],
             reader={"Value Separator": ";", "Decimal Separator": ",", "Thousands Separator": "."},
             in_nifi="there are no such properties"),
        Case("dates as ISO text and as milliseconds", "id INTEGER, born DATE",
             ['[{"id":1,"born":"2024-02-29"}]', '[{"id":2,"born":1709164800000}]'], ["1|2024-02-29", "2|2024-02-29"],
             refused=['{"id":3,"born":"01/02/2024"}']),
        Case("dates in the reader's format", "id INTEGER, born DATE", ["id,born\n1,01/02/2024\n2,\n"],
             ["1|2024-02-01", "2|NULL"], refused=["id,born\n3,02/31/2024\n"], reader={"Date Format": "dd/MM/yyyy"},
             in_nifi="the format needs a schema"),
        Case("booleans", "id INTEGER, ok BOOLEAN", ['[{"id":1,"ok":true},{"id":2,"ok":false},{"id":3,"ok":null}]'],
             ["1|yes", "2|no", "3|NULL"],
             query="SELECT id, CASE WHEN ok THEN 'yes' WHEN NOT ok THEN 'no' END FROM @ ORDER BY 1"),
        Case("an update by the primary key", PEOPLE, ['[{"city":"Rome","id":2},{"city":"Bern","id":7}]'],
             ["1|Ana|Oslo", "2|Bo|Rome", "3|NULL|Oslo"], statement("UPDATE"), before=THREE,
             refused=['{"city":"Rome"}', '{"id":1}']),
        Case("an update never goes without a key", PEOPLE, [], ["1|Ana|Oslo", "2|Bo|Lima", "3|NULL|Oslo"],
             statement("UPDATE", **{"Unmatched Column Behavior": "Ignore Unmatched Columns"}), before=THREE,
             refused=['{"city":"Rome"}'], in_nifi="every row is updated"),
        Case("a delete matches nulls", PEOPLE,
             ['[{"id":3,"name":null,"city":"Oslo"},{"id":1,"name":null,"city":"Oslo"},'
              '{"id":2,"name":"Bo","city":"Lima"}]'], ["1|Ana|Oslo"], statement("DELETE"), before=THREE),
        Case("an upsert of one key twice", PEOPLE,
             ['[{"id":2,"name":"Al"},{"id":4,"name":"Di"},{"id":4,"name":"Ed"}]'],
             ["1|Ana|Oslo", "2|Al|Lima", "3|NULL|Oslo", "4|Ed|NULL"], statement("UPSERT"), before=THREE,
             in_nifi="the flowfile goes to retry" if dialect == "MySQL" else None),
        Case("an insert that ignores only repeated keys", PEOPLE, ['[{"id":2,"name":"Al"},{"id":4,"name":"Di"}]'],
             ["1|Ana|Oslo", "2|Bo|Lima", "3|NULL|Oslo", "4|Di|NULL"], statement("INSERT_IGNORE"), before=THREE,
             refused=['{"id":5,"name":"' + "x" * 21 + '"}'],
             in_nifi="long text is cut short" if dialect == "MySQL" else None),
        Case("Generic follows the server", PEOPLE, ['{"id":1,"name":"Al"}'], ["1|Al|Oslo", "2|Bo|Lima", "3|NULL|Oslo"],
             {"Statement Type": "UPSERT"}, before=THREE, in_nifi="the flow is not valid"),
        Case("Debezium's operations", PEOPLE,
             ['[{"op":"c","row":{"id":1,"name":"Ana"}},{"op":"r","row":{"id":2,"name":"Bo"}},'
              '{"op":"u","row":{"id":1,"name":"Al"}},{"op":"d","row":{"id":2,"name":"Bo"}}]'], ["1|Al|NULL"],
             statement("Use Record Path", **{"Statement Type Record Path": "/op", "Data Record Path": "/row"}),
             refused=['[{"op":"c","row":{"id":7}},{"op":"x","row":{"id":8}}]', '{"op":"c","row":5}']),
        Case("a field with no column may fail", PEOPLE, ['{"id":1}'], ["1|NULL|NULL"],
             {"Unmatched Field Behavior": "Fail on Unmatched Fields"}, refused=['{"id":2,"age":3}']),
        Case("a new table", None, ['{"id":1,"first_name":"Ana","paid":1.5}'], ["0"],
             {**CREATE, "Primary Key Fields": "id", "Database Type": dialect}, processor="UpdateDatabaseTable",
             query="SELECT COUNT(id) + COUNT(firstname) + COUNT(paid) FROM @"),
        Case("new columns", "id INTEGER", ['{"ID":1,"first_name":"Ana","age":3}', '{"id":1,"age":4}'], ["7|NULL|NULL"],
             {"Database Type": dialect}, before=["INSERT INTO @ VALUES (7)"], processor="UpdateDatabaseTable",
             query="SELECT id, firstname, age FROM @"),
    ]


ON_POSTGRESQL = on_any_server("PostgreSQL") + [
    Case("timestamps with offsets and microseconds", "id INTEGER, zoned TIMESTAMPTZ, local TIMESTAMP, clock TIME",
         ["id,zoned,local,clock\n1,2024-03-01T12:00:00.123456+02:00,2024-03-01T12:00:00.000001+02:00,14:30:00.25\n"
          "2,1709294400123,2024-03-01 12:00:00,\n"],
         ["1|2024-03-01 10:00:00.123456|2024-03-01 10:00:00.000001|14:30:00.25",
          "2|2024-03-01 12:00:00.123|2024-03-01 12:00:00|NULL"],
         query="SELECT id, zoned AT TIME ZONE 'UTC', local, clock FROM @ ORDER BY 1", in_nifi="the flowfile fails"),
    Case("a nested record and a uuid", "id UUID, body JSONB",
         ['{"id":"0e37df36-f698-11e6-8dd4-cb9ced3df976","body":{"a":[1,{"b":null}],"c":1.10}}'],
         ['0e37df36-f698-11e6-8dd4-cb9ced3df976|{"a": [1, {"b": null}], "c": 1.10}'], in_nifi="the flowfile fails"),
    Case("bytes in Base64", "id INTEGER, body BYTEA", ['{"id":1,"body":"AP9c"}'], ["1|\\x00ff5c"],
         {"Binary String Format": "Base64"}, refused=['{"id":2,"body":"*"}']),
    Case("a serial key, and a table named with its schema", "id SERIAL PRIMARY KEY, name TEXT", ["name\nAna\nBo\n"],
         ["1|Ana", "2|Bo"], {"Table Name": "public.@"}, in_nifi="the table is not found"),
    Case("names that need quotes", 'id INTEGER, "Unit ""Price""?" INTEGER, "order" TEXT',
         ['{"id":1,"unit \\"price\\"?":2,"ORDER":"a"}'], ["1|2|a"], {"Schema Name": "public"},
         in_nifi="the flowfile fails"),
    Case("Oracle's MERGE, which PostgreSQL runs too", "id TEXT PRIMARY KEY, name TEXT",
         ['[{"id":"a","name":"Al"},{"id":"b","name":"Bo"}]'], ["a|Al", "b|Bo"],
         {"Statement Type": "UPSERT", "Database Type": "Oracle 12+"}, in_nifi="not asked",
         before=["INSERT INTO @ VALUES ('a', 'Ana')", "CREATE OR REPLACE VIEW dual AS SELECT 1"]),
    Case("a deferred constraint fails at the commit", "id INTEGER UNIQUE DEFERRABLE INITIALLY DEFERRED", ["id\n2\n"],
         ["2"], refused=["id\n1\n1\n"]),
    Case("a new table for fields with any names", None, ['{"Order":1,"a\\" int); DROP TABLE b; --":{"c":1},"d":[2]}'],
         ["order|integer", 'a" int); drop table b; --|jsonb', "d|jsonb"], {**CREATE, "Primary Key Fields": "order,d"},
         refused=['{"Order":1,"d":2,"' + "x" * 64 + '":1}'], processor="UpdateDatabaseTable",
         in_nifi="the flowfile fails",
         query="SELECT column_name, data_type FROM information_schema.columns WHERE table_name = '@' "
               "ORDER BY ordinal_position"),
]

# ODBC has no arrays.
ARRAYS = Case("arrays", "sizes INTEGER[], tags TEXT[]", ['{"sizes":[1,null,"3"],"tags":["a,b","","NULL"]}'],
              ['{1,NULL,3}|{"a,b","","NULL"}'], in_nifi="the flowfile fails")

ON_MARIADB = on_any_server("MySQL") + [
    Case("timestamps with offsets and microseconds", "id INTEGER, moment DATETIME(6), clock TIME(3)",
         ["id,moment,clock\n1,2024-03-01T12:00:00.123456+02:00,14:30:00.25\n2,1709294400123,\n"
          "3,2024-03-01T12:00:00,\n"],
         ["1|2024-03-01 10:00:00.123456|14:30:00.250", "2|2024-03-01 12:00:00.123000|NULL",
          "3|2024-03-01 12:00:00.000000|NULL"], in_nifi="the flowfile fails"),
    Case("a nested record, and an unsigned integer", "id BIGINT UNSIGNED, body JSON",
         ['{"id":18446744073709551615,"body":{"a":[1,null]}}'], ['18446744073709551615|{"a":[1,null]}'],
         in_nifi="the record is not JSON"),
    Case("bytes in hexadecimal", "id INTEGER, body VARBINARY(9)", ['{"id":1,"body":"00ff5c"}'], ["1|00FF5C"],
         {"Binary String Format": "Hexadecimal"}, refused=['{"id":2,"body":"xy"}'],
         query="SELECT id, HEX(body) FROM @"),
    Case("a key that counts up, and a table named with its catalog", "id INTEGER AUTO_INCREMENT PRIMARY KEY, name TEXT",
         ["name\nAna\nBo\n"], ["1|Ana", "2|Bo"], {"Catalog Name": "shop"}),
    Case("names that need quotes", "id INTEGER, `Unit ``Price``?` INTEGER, `order` TEXT",
         ['{"id":1,"unit `price`?":2,"ORDER":"a"}'], ["1|2|a"], {"Table Name": "shop.`@`"},
         in_nifi="the flowfile fails"),
    Case("a new table keeps the digits of decimals and timestamps", None, ['{"id":"a"}'],
         ["id|varchar(255)", "paid|decimal(65,10)", "moment|datetime(6)"], {**CREATE, "Primary Key Fields": "id"},
         reader=schema(id="string", paid={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
                       moment={"type": "long", "logicalType": "timestamp-micros"}),
         processor="UpdateDatabaseTable", in_nifi="the flowfile fails",
         query="SELECT column_name, column_type FROM information_schema.columns WHERE table_name = '@' "
               "ORDER BY ordinal_position"),
]
