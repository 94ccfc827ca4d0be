// The blocks of a random flow that make flowfiles much larger for a while, and the disk that is just enough for them.

#include <fmt/core.h>

#include "tests/actors/simulation/random_flow.hpp"

namespace sluice::testing {
namespace {

/// The database with the room that it sets aside, the ballast, and some provenance.
constexpr std::uint64_t metadata_bytes = 3'000'000;

}  // namespace

std::uint64_t RandomFlow::small_disk_bytes() { return metadata_bytes + room_needed_ * (4 + below(6)) / 4; }

RandomFlow::Block RandomFlow::rewriting(const std::string& type, Json properties, std::uint64_t output_bytes) {
  const std::string name = add(type, std::move(properties));
  room_needed_ += output_bytes * last_tasks_;
  return {name, {{name, "success"}}, [](const Item& item, Results& results) { results.passed.push_back(item); }};
}

RandomFlow::Block RandomFlow::growth(int depth, Freedom freedom, std::uint64_t bytes) {
  const std::uint64_t padding = 1000 * (20 + below(150));
  const bool grows_in_cycle = below(4) == 0;
  bytes += grows_in_cycle ? 2 * padding : padding;
  Block grow = rewriting(
      "ReplaceText",
      Json::object({{"Replacement Strategy", "Prepend"},
                    {"Evaluation Mode", "Entire text"},
                    {"Replacement Value", fmt::format("${{literal('~'):repeat(1000):repeat({})}}", padding / 1000)}}),
      bytes);
  if (grows_in_cycle) grow = loop([&] { return grow; });
  const Block grown = sequence(grow, while_grown(depth - 1, freedom, bytes));
  return sequence(grown, rewriting("ReplaceText",
                                   Json::object({{"Evaluation Mode", "Entire text"},
                                                 {"Maximum Buffer Size", "10 MB"},
                                                 {"Search Value", "^~+"},
                                                 {"Replacement Value", ""}}),
                                   0));
}

/// None of these looks at the content or keeps a flowfile for good.
RandomFlow::Block RandomFlow::while_grown(int depth, Freedom freedom, std::uint64_t bytes) {
  const std::size_t kinds = freedom == Freedom::keep_fragments ? 4 : freedom == Freedom::keep_families ? 5 : 6;
  switch (below(depth <= 0 ? 2 : kinds)) {
    case 0:
      return mark();
    case 1: {
      const Block encode = rewriting("EncodeContent", Json::object({{"Mode", "Encode"}}), bytes * 3 / 2);
      return sequence(encode, rewriting("EncodeContent", Json::object({{"Mode", "Decode"}}), bytes));
    }
    case 2:
    case 3:
      return growth(depth, freedom, bytes);
    case 4:
      return fan_out([&] { return growth(depth, freedom, bytes); });
    default:
      room_needed_ += bytes * 2 * 6;  // a full bin, and its bundle
      return pack_and_unpack();
  }
}

}  // namespace sluice::testing
