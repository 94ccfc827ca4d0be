// The blocks of a random flow that give siblings attributes and content of their own, and act on those.

#include <algorithm>

#include <fmt/core.h>

#include <sluice/flows/model/attribute_layer.hpp>

#include "tests/actors/simulation/random_flow.hpp"

namespace sluice::testing {
namespace {

/// A model that passes each flowfile on, after `change`.
template <class Change>
auto changing(const Change& change) {
  return [change](const Item& item, Results& results) { change(results.passed.emplace_back(item)); };
}

}  // namespace

/// There are few names, so that blocks overwrite and read each other's values.
std::string RandomFlow::own_name() { return below(2) == 0 ? "own.a" : "own.b"; }

RandomFlow::Block RandomFlow::own_values(Freedom freedom) {
  switch (below(freedom == Freedom::keep_fragments ? 9 : freedom == Freedom::keep_families ? 11 : 13)) {
    case 0:
    case 1:
    case 2:
      return extract();
    case 3:
    case 4:
      return derive();
    case 5:
      return remove_from_some();
    case 6:
      return route_on_own();
    case 7:
      return rewrite_some();
    case 8:
      return deep_loop();
    case 9:
    case 10:
      return wait_on_own_key();
    default:
      return pack_by_own_value();
  }
}

/// Takes the number of the first line, which all have, or the first run of `x`, which some have.
RandomFlow::Block RandomFlow::extract() {
  const std::string attribute = own_name();
  const bool takes_number = below(2) == 0;
  const std::string name =
      add("ExtractText",
          Json::object({{attribute, takes_number ? "[.]([0-9]+)" : "(x+)"}, {"Include Capture Group 0", false}}));
  return {name, {{name, "matched"}, {name, "unmatched"}}, changing([=](Item& item) {
            const std::size_t found = item.content.find(takes_number ? '.' : 'x');
            if (found == std::string::npos) return;
            const std::size_t start = takes_number ? found + 1 : found;
            const std::size_t end = item.content.find_first_not_of(takes_number ? "0123456789" : "x", start);
            item.own[attribute] = item.own[attribute + ".1"] = item.content.substr(start, end - start);
          })};
}

RandomFlow::Block RandomFlow::derive() {
  const std::string from = own_name();
  const std::string to = own_name();
  const std::string name = add("UpdateAttribute", Json::object({{to, fmt::format("${{{}}}-${{fileSize}}", from)}}));
  return {name, {{name, "success"}}, changing([=](Item& item) {
            item.own[to] = fmt::format("{}-{}", item.get(from), item.content.size());
          })};
}

RandomFlow::Block RandomFlow::remove_from_some() {
  const std::string attribute = own_name();
  const std::string choose = add("RouteOnAttribute", Json::object({{"odd", "${fileSize:mod(2):equals(1)}"}}));
  const std::string remove = add("UpdateAttribute", Json::object({{"Delete Attributes Expression", attribute}}));
  connect({{choose, "odd"}}, remove);
  return {choose, {{choose, "unmatched"}, {remove, "success"}}, changing([=](Item& item) {
            if (item.content.size() % 2 == 1) item.own.erase(attribute);
          })};
}

RandomFlow::Block RandomFlow::route_on_own() {
  const std::string attribute = own_name();
  const std::string name =
      add("RouteOnAttribute", Json::object({{"drop", fmt::format("${{{}:length():equals(2)}}", attribute)}}),
          Json::array({"drop"}));
  return {name, {{name, "unmatched"}}, [=](const Item& item, Results& results) {
            if (item.get(attribute).size() != 2) results.passed.push_back(item);
          }};
}

/// The flowfiles without a match keep their content, and so take turns with those that get new content.
RandomFlow::Block RandomFlow::rewrite_some() {
  const std::string name =
      add("ReplaceText",
          Json::object({{"Evaluation Mode", "Entire text"}, {"Search Value", "xx"}, {"Replacement Value", "y"}}));
  return {name, {{name, "success"}}, changing([](Item& item) {
            for (std::size_t at = 0; (at = item.content.find("xx", at)) != std::string::npos;)
              item.content.replace(at, 2, "y");
          })};
}

/// Adds a layer of attributes in each lap, until the stack has been flattened. Siblings leave after different laps.
RandomFlow::Block RandomFlow::deep_loop() {
  constexpr std::size_t least_laps = AttributeLayer::max_depth;
  const std::string attribute = own_name();
  const std::string begin = add("UpdateAttribute", Json::object({{"own.laps", "${fileSize:mod(3)}"}}));
  const std::string step =
      add("UpdateAttribute", Json::object({{"own.laps", "${own.laps:plus(1)}"},
                                           {"own.last", fmt::format("${{{}}}/${{own.laps}}", attribute)}}));
  const std::string again =
      add("RouteOnAttribute", Json::object({{"again", fmt::format("${{own.laps:lt({})}}", least_laps + 2)}}));
  connect({{begin, "success"}, {again, "again"}}, step);
  connect({{step, "success"}}, again);
  return {begin, {{again, "unmatched"}}, changing([=](Item& item) {
            item.own["own.laps"] = std::to_string(least_laps + 2);
            item.own["own.last"] = fmt::format("{}/{}", item.get(attribute), least_laps + 1);
          })};
}

/// Each flowfile waits for a signal of its own, to which its clone adds a number of its own.
RandomFlow::Block RandomFlow::wait_on_own_key() {
  const std::string key = add("UpdateAttribute", Json::object({{"key", fmt::format("${{uuid}}/${{{}}}", own_name())}}));
  const std::string notify = add("Notify",
                                 Json::object({{"Release Signal Identifier", "${key}"},
                                               {"Signal Counter Name", "n"},
                                               {"Signal Counter Delta", "${fileSize:plus(1)}"}}),
                                 Json::array({"success"}));
  const std::string wait = add("Wait", Json::object({{"Release Signal Identifier", "${key}"},
                                                     {"Target Signal Count", "${fileSize:plus(1)}"},
                                                     {"Expiration Duration", "100 days"}}));
  const std::string note =
      add("UpdateAttribute",
          Json::object({{"own.signalled", "${wait.counter.n}"}, {"Delete Attributes Expression", "wait\\..*"}}));
  connect({{key, "success"}}, wait);
  connect({{key, "success"}}, notify);
  connect({{wait, "success"}}, note);
  return {key, {{note, "success"}}, changing([](Item& item) {
            item.own["own.signalled"] = std::to_string(item.content.size() + 1);
          })};
}

/// A bundle keeps the value only if all its members agree on it, and hands it down to them when it is unpacked.
RandomFlow::Block RandomFlow::pack_by_own_value() {
  const std::string attribute = own_name();
  const std::string pack = add("MergeContent",
                               Json::object({{"Merge Format", "FlowFile Stream, v3"},
                                             {"Correlation Attribute Name", attribute},
                                             {"Minimum Number of Entries", 1 + below(4)}}),
                               Json::array({"original"}));
  const std::string label = add("UpdateAttribute", Json::object({{"bin", fmt::format("in ${{{}}}", attribute)}}));
  const std::string unpack =
      add("UnpackContent", Json::object({{"Packaging Format", "flowfile-stream-v3"}}), Json::array({"original"}));
  const std::string note =
      add("UpdateAttribute", Json::object({{"own.bin", "${bin}"}, {"Delete Attributes Expression", "bin"}}));
  connect({{pack, "merged"}}, label);
  connect({{label, "success"}}, unpack);
  connect({{unpack, "success"}}, note);
  return {pack, {{note, "success"}}, changing([=](Item& item) { item.own["own.bin"] = "in " + item.get(attribute); })};
}

}  // namespace sluice::testing
