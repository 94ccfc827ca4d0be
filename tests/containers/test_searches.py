"""ExtractText, RouteOnContent and ReplaceText take all of the content unless the flow states a limit."""

import unittest

from flows import Json, check
from samples import case

LARGE = {"content": "x" * 1_100_000 + "id=7"}
CONTAINS = {"Match Requirement": "content must contain match", "found": "id=7"}


def doubled(test: Json, times: int) -> Json:
    """Each input is first joined to itself so many times, which copies nothing."""
    flow = test["flow"]
    flow["connections"] = []
    for level in range(times):
        flow["processors"][f"copy{level}"] = {"type": "DuplicateFlowFile", "properties": {"Number of Copies": 1}}
        flow["processors"][f"join{level}"] = {"type": "MergeContent", "terminate": ["original"],
                                              "properties": {"Minimum Number of Entries": 2}}
        flow["connections"] += [{"from": f"copy{level}", "on": "success", "to": f"join{level}"},
                                {"from": f"join{level}", "on": "merged", "to": f"copy{level - 1}" if level else "p"}]
    return {**test, "inputs": [{**given, "to": f"copy{times - 1}"} for given in test["inputs"]]}


class Searches(unittest.TestCase):
    def test_all_of_the_content_is_searched(self) -> None:
        check([case("extracts", "ExtractText", {"id": r"id=(\d)"}, [LARGE], matched=[{"attributes": {"id": "7"}}]),
               case("routes", "RouteOnContent", CONTAINS, [LARGE], found=[{}]),
               case("matches whole", "RouteOnContent", {"found": "x*"}, [LARGE], unmatched=[{}])])

    def test_a_long_line_or_text_is_edited(self) -> None:
        replacing = {"Search Value": "x+", "Replacement Value": ""}
        check([case(mode, "ReplaceText", replacing | {"Evaluation Mode": mode}, [LARGE], success=[{"content": "id=7"}])
               for mode in ("Line-by-Line", "Entire text")])

    def test_a_group_is_whole(self) -> None:
        text = "é" * 5000
        check([case("long", "ExtractText", {"all": "(.*)"}, [{"content": text}],
                    matched=[{"attributes": {"all": text}}])])

    def test_a_stated_limit_holds(self) -> None:
        check([case("extracts", "ExtractText", {"id": r"id=(\d)", "Maximum Buffer Size": "1 MB"}, [LARGE],
                    unmatched=[{}]),
               case("routes", "RouteOnContent", CONTAINS | {"Content Buffer Size": "1 MB"}, [LARGE], unmatched=[{}])])

    def test_content_past_our_own_limit_fails(self) -> None:
        given = {"content": "x" * 8_400_000}
        check([doubled(case("extracts", "ExtractText", {"id": "(x)"}, [given], failure=[{}]), 5),
               doubled(case("routes", "RouteOnContent", CONTAINS, [given], failure=[{}]), 5)])
