"""Queries over content that is read in pieces, with a guessed schema, and in several turns."""

import json
import unittest

from flows import check, service

COUNT = 20_000
ROWS = [{"id": index, "city": f"c{index % 97}", "qty": index % 7, "note": f"note {index * 7919 % COUNT:020}"}
        for index in range(COUNT)]


def table(rows):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [rows[0].keys(), *(row.values() for row in rows)])


def case(query, content, reader="CSVReader"):
    properties = {"Record Reader": "r", "Record Writer": "w", "q": query}
    flow = {"services": {"r": service(reader), "w": service("JsonRecordSetWriter")},
            "processors": {"p": {"type": "QueryRecord", "properties": properties}}}
    return {"name": query, "flow": flow, "inputs": [{"to": "p", "content": content}]}


def gives(query, expected, content=table(ROWS), reader="CSVReader"):
    return {**case(query, content, reader), "expect": {"p.original": [{}], "p.q": [{"content_json": expected}]}}


class LargeQueries(unittest.TestCase):
    def test_filters_groups_sorts_and_joins_see_every_record(self):
        cities = sorted({row["city"] for row in ROWS})
        quantities = {city: [row["qty"] for row in ROWS if row["city"] == city and row["qty"] > 0] for city in cities}
        check([
            gives("SELECT * FROM FLOWFILE WHERE qty = 3", [row for row in ROWS if row["qty"] == 3]),
            gives("SELECT city, COUNT(*) n, SUM(qty) s, COUNT(DISTINCT qty) d FROM FLOWFILE "
                  "WHERE qty > 0 GROUP BY city",
                  [{"city": city, "n": len(own), "s": sum(own), "d": 6} for city, own in quantities.items()]),
            gives("SELECT DISTINCT qty FROM FLOWFILE", [{"qty": qty} for qty in range(7)]),
            gives("SELECT * FROM FLOWFILE ORDER BY note", sorted(ROWS, key=lambda row: row["note"])),
            gives("SELECT a.id, b.note FROM FLOWFILE a JOIN FLOWFILE b ON b.id = a.id + 1",
                  [{"id": row["id"] - 1, "note": row["note"]} for row in ROWS[1:]]),
            gives("SELECT COUNT(*) n FROM FLOWFILE a FULL JOIN FLOWFILE b ON b.id = a.id + 10", [{"n": COUNT + 10}]),
            gives("SELECT COUNT(*) n FROM FLOWFILE a JOIN (SELECT DISTINCT note FROM FLOWFILE) b USING (note)",
                  [{"n": COUNT}]),
            gives("SELECT COUNT(*) n FROM FLOWFILE a WHERE NOT EXISTS (SELECT 1 FROM FLOWFILE WHERE id = a.id + 5)",
                  [{"n": 5}]),
        ])

    def test_a_late_record_changes_the_types(self):
        rows = [{**row, "qty": 0.5} if row["id"] == 13_000 else row for row in ROWS]
        lines = "".join(json.dumps({**row, "late": 1} if row["id"] == 13_000 else row) + "\n" for row in ROWS)
        check([
            gives("SELECT qty / 2 h FROM FLOWFILE WHERE id = 1 LIMIT 1", [{"h": 0.5}], table(rows)),
            gives("SELECT b.qty / 2 h FROM FLOWFILE a JOIN FLOWFILE b ON a.id = b.id WHERE a.id = 1", [{"h": 0.5}],
                  table(rows)),
            gives("SELECT SUM(late) s FROM FLOWFILE", [{"s": 1}], lines, "JsonTreeReader"),
            gives("SELECT * FROM FLOWFILE WHERE id = 0", [{**ROWS[0], "late": None}], lines, "JsonTreeReader"),
        ])

    def test_an_error_names_its_record(self):
        message = {"record.error.message": 'query "q": record 15001, line 15002: division by zero'}
        queries = ["SELECT 1 / (id - 15000) FROM FLOWFILE", "SELECT SUM(1 / (id - 15000)) FROM FLOWFILE",
                   "SELECT 1 / (id - 15000) FROM FLOWFILE ORDER BY note"]
        check([{**case(query, table(ROWS)), "expect": {"p.failure": [{"attributes": message}]}} for query in queries])

    def test_a_sort_that_is_larger_than_its_memory_spills(self):
        content = table([{"id": index, "text": f"t{index * 7 % 360:03}" + "x" * 1000} for index in range(360)])
        query = """SELECT COUNT(*) n, SUM(CASE WHEN before <= text THEN 1 END) rising
                   FROM (SELECT a.text, LAG(a.text) OVER (ORDER BY a.text) before FROM FLOWFILE a, FLOWFILE b)"""
        check([gives(query, [{"n": 360 * 360, "rising": 360 * 360 - 1}], content)])


if __name__ == "__main__":
    unittest.main()
