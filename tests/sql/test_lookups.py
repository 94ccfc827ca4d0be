"""LookupRecord with the database lookup services. tests/processors/sql-lookups.json has more cases on SQLite."""

import json
import time

from running import eventually
from sql_flows import OnMariaDB, OnOdbc, OnPostgreSQL


class Lookups:
    def lookup(self, reader=None, **properties):
        service = {"type": "DatabaseRecordLookupService", "properties": {
            "Database Connection Pooling Service": "db", "Table Name": "known", "Lookup Key Column": "id",
            "Lookup Value Columns": "name", **properties}}
        processor = {"type": "LookupRecord", "properties": {
            "Record Reader": "json", "Record Writer": "to json", "Lookup Service": "table", "key": "/k",
            "Result RecordPath": "/v"}}
        return self.flow({"p": processor}, table=service, **({"json": reader} if reader else {}))

    def between_files(self, flow):
        flow["processors"].update({
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}})
        flow["connections"] = [{"from": "read", "on": "success", "to": "p"},
                               {"from": "p", "on": "success", "to": "write"}]
        return flow

    def answers(self, keys):
        name = str(time.monotonic_ns())
        self.drop(name, json.dumps([{"k": key} for key in keys]))
        return [it["v"] and it["v"]["name"] for it in json.loads(eventually(lambda: self.written().get(name)))]

    def assert_finds(self, flow, names):
        content = json.dumps([{"k": key} for key in names])
        found = [{"k": key, "v": name and {"name": name}} for key, name in names.items()]
        self.check(flow, [{"to": "p", "content": content}], {"p.success": [{"content_json": found}]})

    def test_a_key_that_cannot_be_in_the_column_finds_nothing(self):
        self.table("known", "id integer, name varchar(9)")
        self.database.sql("INSERT INTO known VALUES (0, 'zero'), (1, 'one'), (1, 'one')")
        self.assert_finds(self.lookup(), {"1": "one", "n/a": None, "1x": None, "0": "zero", "1.0": "one", "1.5": None,
                                          "99999999999999999999": None, "0 OR 1=1": None})

    def test_a_column_from_an_attribute_is_only_a_name(self):
        self.table("known", "id integer, name varchar(9)")
        self.database.sql("INSERT INTO known VALUES (1, 'one')")
        inputs = [{"to": "p", "content": '{"k": 1}', "attributes": {"column": column}}
                  for column in ("NAME", "current_user", "version()", "name FROM known --")]
        self.check(self.lookup(**{"Lookup Value Columns": "${column}"}), inputs,
                   {"p.success": [{}], "p.failure": [{}, {}, {}]})

    def test_a_number_finds_its_text(self):
        self.table("known", "id varchar(9), name varchar(9)")
        self.database.sql("INSERT INTO known VALUES ('01', 'padded'), ('1', 'one')")
        self.assert_finds(self.lookup(), {1: "one", 0: None})

    def test_a_date_is_a_key_whatever_the_readers_format(self):
        self.table("known", "id date, name varchar(9)")
        self.database.sql("INSERT INTO known VALUES ('2024-02-29', 'leap')")
        flow = self.lookup({"type": "JsonTreeReader", "properties": {"Date Format": "dd/MM/yyyy"}})
        self.check(flow, [{"to": "p", "content": '{"k": "29/02/2024"}'}],
                   {"p.success": [{"content_json": [{"k": 1709164800000, "v": {"name": "leap"}}]}]})

    def test_values_keep_their_digits(self):
        self.table("known", "id integer, price decimal(30, 4), seen timestamp(6)")
        self.database.sql("INSERT INTO known VALUES (1, 12345678901234567890123456.7890, '2024-02-29 10:11:12.123456')")
        flow = self.lookup(**{"Lookup Value Columns": "${none}"})
        flow["services"]["to json"] = {"type": "JsonRecordSetWriter",
                                       "properties": {"Timestamp Format": "yyyy-MM-dd HH:mm:ss.SSSSSS"}}
        row = '{"id":1,"price":12345678901234567890123456.7890,"seen":"2024-02-29 10:11:12.123456"}'
        self.check(flow, [{"to": "p", "content": '{"k": 1}'}], {"p.success": [{"content": f'[{{"k":1,"v":{row}}}]'}]})


class ServerLookups(Lookups):
    def test_flowfiles_wait_while_the_server_is_down(self):
        self.table("known", "id integer, name varchar(9)")
        self.database.sql("INSERT INTO known VALUES (1, 'one')")
        self.start(self.between_files(self.lookup()))
        self.database.stop()
        try:
            self.drop("first", '{"k": 1}')
            eventually(lambda: not self.ask("getHealth").json["healthy"])
        finally:
            self.database.start()
        self.assertEqual(json.loads(eventually(self.written)["first"]), [{"k": 1, "v": {"name": "one"}}])
        eventually(lambda: self.ask("getHealth").json["healthy"])


class LookupsOnMariaDB(ServerLookups, OnMariaDB):
    pass


class LookupsOnOdbc(Lookups, OnOdbc):
    pass


class LookupsOnPostgreSQL(ServerLookups, OnPostgreSQL):
    def view(self, query):
        self.database.sql("DROP VIEW IF EXISTS computed; DROP SEQUENCE IF EXISTS asked; CREATE SEQUENCE asked;"
                          f"CREATE VIEW computed AS {query}")
        return self.lookup(**{"Table Name": "computed"})

    def test_a_second_pass_gets_the_answers_of_the_first(self):
        # The key 0 finds nothing, so the next record widens the schema. The answers are more than any cache holds.
        flow = self.view("SELECT id, lpad(nextval('asked')::text, 100000) AS name FROM generate_series(1, 200) id")
        self.start(self.between_files(flow))
        found = self.answers([0, *range(1, 201), 200])
        self.assertEqual([it and int(it) for it in found], [None, *range(1, 201), 200])

    def test_a_bad_row_in_a_view_is_not_taken_for_a_bad_key(self):
        flow = self.view("SELECT id, ('x' || id)::integer AS name FROM generate_series(1, 2) id")
        self.check(flow, [{"to": "p", "content": '{"k": 1}'}], {"p.failure": [{}]})

    def test_a_cached_row_expires(self):
        flow = self.view("SELECT id, nextval('asked') AS name FROM generate_series(1, 1) id")
        flow["services"]["table"]["properties"].update({"Cache Size": 5, "Cache Expiration": "1 sec"})
        self.start(self.between_files(flow))
        began = time.monotonic()
        self.assertEqual(self.answers([1]), [1])
        eventually(lambda: self.answers([1]) == [2])
        self.assertGreaterEqual(time.monotonic() - began, 1)
