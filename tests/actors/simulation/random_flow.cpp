#include "tests/actors/simulation/random_flow.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace sluice::testing {
namespace {

std::vector<Item> pieces_of(const Item& item, std::size_t lines) {
  std::vector<Item> pieces;
  std::size_t line = 0;
  for (std::size_t start = 0; start < item.content.size(); ++line) {
    const std::size_t end = item.content.find('\n', start) + 1;
    if (line % lines == 0) pieces.push_back({"", item.trail, item.own});
    pieces.back().content += item.content.substr(start, end - start);
    start = end;
  }
  return pieces;
}

void append(std::vector<Item>& to, const std::vector<Item>& more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace

void PrintTo(const Item& item, std::ostream* out) {
  *out << ::testing::PrintToString(item.content) << item.trail << ::testing::PrintToString(item.own);
}

void for_each_seed(std::uint64_t count, const std::function<void(std::uint64_t)>& simulate) {
  const char* chosen = std::getenv("SLUICE_SEEDS");  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  const std::string range = chosen != nullptr ? chosen : fmt::format("0:{}", count);
  const std::uint64_t first = std::stoull(range);
  const std::uint64_t end = first + std::stoull(range.substr(range.find(':') + 1));
  for (std::uint64_t seed = first; seed < end && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(simulate(seed));
  }
}

void Results::sort() {
  std::ranges::sort(passed);
  std::ranges::sort(dead);
}

Results RandomFlow::write_input(const ScratchDirectory& directory) {
  Results expected;
  std::filesystem::create_directories(directory / "in");
  for (std::size_t file = 1 + below(4); file > 0; --file) {
    Item item{"", "."};
    for (std::size_t line = below(grows_ ? 30 : 12); line > 0; --line) {
      item.content += fmt::format("{}.{}{}\n", file, line, std::string(below(4), 'x'));
    }
    directory.write(fmt::format("in/{}/same.txt", file), item.content);
    model(item, expected);
  }
  expected.sort();
  return expected;
}

RandomFlow::RandomFlow(std::mt19937_64& random, bool is_balanced, bool grows, std::string server_url,
                       bool has_triggered)
    : random_(random),
      is_balanced_(is_balanced),
      grows_(grows),
      server_url_(std::move(server_url)),
      has_triggered_(has_triggered) {
  if (below(3) == 0) settings_.add("memory", "1 MB");
  if (below(2) == 0) settings_.add("swap_threshold", 1 + below(4));

  const std::string read = add("GetFile", Json::object({{"Input Directory", "#{dir}/in"}}));
  const std::string start = add("UpdateAttribute", Json::object({{"trail", "."}}));
  connect({{read, "success"}}, start);
  if (grows) {
    const Block lines = split(1);
    const Block grown = sequence(lines, growth(3, Freedom::any, 0));
    whole_ = sequence(grown, chain(1, Freedom::any));
  } else if (below(2) == 0) {
    const Block lines = split(1 + below(2));
    const Block with_values = sequence(lines, extract());
    whole_ = sequence(with_values, chain(3, Freedom::any));
  } else {
    whole_ = chain(3, Freedom::any);
  }
  connect({{start, "success"}}, whole_.entry);

  const std::string count = add("UpdateAttribute",
                                Json::object({{"Store State", "Store state locally"},
                                              {"Stateful Variables Initial Value", "0"},
                                              {"number", "${getStateValue('number'):plus(1)}"}}),
                                Json::array({"set state fail"}));
  connect(whole_.exits, count);
  processors_.add("end", Json::object({{"type", "Funnel"}, {"disabled", true}}));
  connections_.items.push_back(Json::object({{"from", count}, {"on", "success"}, {"to", "end"}, {"max_count", 0}}));
}

std::string RandomFlow::json() const {
  return to_text(Json::object({{"parameters", Json::object({{"dir", ""}})},
                               {"settings", settings_},
                               {"processors", processors_},
                               {"connections", connections_}}));
}

std::string RandomFlow::add(const std::string& type, Json properties, Json terminate) {
  std::string name = fmt::format("{}{}", type, processors_.items.size());
  last_tasks_ = below(4) == 0 ? 2 + below(2) : 1;
  processors_.add(name, Json::object({{"type", type},
                                      {"properties", std::move(properties)},
                                      {"terminate", std::move(terminate)},
                                      {"tasks", last_tasks_}}));
  return name;
}

void RandomFlow::connect(const std::vector<Exit>& exits, const std::string& to) {
  for (const Exit& exit : exits) {
    Json connection = Json::object({{"from", exit.processor}, {"on", exit.relationship}, {"to", to}});
    if (below(2) == 0) connection.add("max_count", 1 + below(3));
    if (below(6) == 0) connection.add("max_size", "10 B");
    if (below(6) == 0) connection.add("prioritizers", below(2) == 0 ? "newest" : "oldest");
    if (is_balanced_ && below(3) == 0) {
      const std::array<Json, 5> ways{"round_robin", "round_robin", "single_node", "least_loaded",
                                     Json::object({{"attribute", "uuid"}})};
      connection.add("balance", ways.at(below(ways.size())));
      if (below(3) == 0) connection.add("compress", "all");
    }
    connections_.items.push_back(std::move(connection));
  }
}

std::string RandomFlow::add_splitter(std::size_t lines, bool keeps_original) {
  return add("SplitText", Json::object({{"Line Split Count", lines}, {"Remove Trailing Newlines", false}}),
             keeps_original ? Json::array() : Json::array({"original"}));
}

RandomFlow::Block RandomFlow::chain(int depth, Freedom freedom) {
  const Block first = any_block(depth, freedom);
  return below(2) == 0 ? first : sequence(first, any_block(depth - 1, freedom));
}

RandomFlow::Block RandomFlow::sequence(const Block& first, const Block& second) {
  connect(first.exits, second.entry);
  return {first.entry, second.exits, [one = first.model, two = second.model](const Item& item, Results& results) {
            Results between;
            one(item, between);
            append(results.dead, between.dead);
            for (const Item& next : between.passed) two(next, results);
          }};
}

RandomFlow::Block RandomFlow::any_block(int depth, Freedom freedom) {
  if (grows_ && below(6) == 0) return growth(1, freedom, 0);
  if (!server_url_.empty() && below(depth <= 0 ? 2 : 5) == 0) return call_server();
  if (has_triggered_ && below(depth <= 0 ? 2 : 3) == 0) return triggered();
  if (below(depth <= 0 ? 2 : 5) == 0) return own_values(freedom);
  const auto inner = [&] { return chain(depth - 1, freedom); };
  const std::size_t kinds = freedom == Freedom::keep_fragments ? 6 : freedom == Freedom::keep_families ? 10 : 11;
  switch (depth <= 0 ? below(3) : below(kinds)) {
    case 0:
      return mark();
    case 1:
      return filter();
    case 2:
      return poison();
    case 3:
      return loop(inner);
    case 4:
    case 5:
      return split_and_merge(depth - 1);
    case 6:
      return fan_out(inner);
    case 7:
      return split(1 + below(5));
    case 8:
      return wait_and_notify();
    case 9:
      return await_descendants(depth - 1);
    default:
      return pack_and_unpack();
  }
}

RandomFlow::Block RandomFlow::mark() {
  const char letter = static_cast<char>('a' + below(26));
  const std::string name = add("UpdateAttribute", Json::object({{"trail", std::string("${trail}") + letter}}));
  return {name, {{name, "success"}}, [letter](const Item& item, Results& results) {
            results.passed.push_back(item.with_trail({letter}));
          }};
}

RandomFlow::Block RandomFlow::filter() {
  const std::size_t divisor = 3 + below(5);
  const std::string name =
      add("RouteOnAttribute", Json::object({{"drop", fmt::format("${{fileSize:mod({}):equals(1)}}", divisor)}}),
          Json::array({"drop"}));
  if (below(3) == 0) {
    processors_.items.back().add("retry", Json::object({{"on", "unmatched"}, {"attempts", 2}, {"backoff", "20 ms"}}));
  }
  return {name, {{name, "unmatched"}}, [divisor](const Item& item, Results& results) {
            if (item.content.size() % divisor != 1) results.passed.push_back(item);
          }};
}

RandomFlow::Block RandomFlow::poison() {
  const std::size_t divisor = 5 + below(5);
  const std::string name =
      add("UpdateAttribute",
          Json::object({{"x", fmt::format("${{literal(1):divide(${{fileSize:plus(2):mod({})}})}}", divisor)}}));
  return {name, {{name, "success"}}, [divisor](const Item& item, Results& results) {
            ((item.content.size() + 2) % divisor == 0 ? results.dead : results.passed).push_back(item);
          }};
}

RandomFlow::Block RandomFlow::loop(const std::function<Block()>& make_inner) {
  const std::string laps = fmt::format("laps{}", processors_.items.size());
  const std::string begin = add("UpdateAttribute", Json::object({{laps, "0"}}));
  const std::string step = add("UpdateAttribute", Json::object({{laps, fmt::format("${{{}:plus(1)}}", laps)}}));
  const Block inner = make_inner();
  const std::string again = add("RouteOnAttribute", Json::object({{"again", fmt::format("${{{}:lt(2)}}", laps)}}));
  connect({{begin, "success"}, {again, "again"}}, step);
  connect({{step, "success"}}, inner.entry);
  connect(inner.exits, again);
  return {begin, {{again, "unmatched"}}, [lap = inner.model](const Item& item, Results& results) {
            Results first;
            lap(item, first);
            append(results.dead, first.dead);
            for (const Item& next : first.passed) lap(next, results);
          }};
}

RandomFlow::Block RandomFlow::split_and_merge(int depth) {
  const std::size_t lines = 1 + below(4);
  const std::string split = add_splitter(lines, false);
  const Block inner = chain(depth, Freedom::keep_fragments);
  const std::string merge =
      add("MergeContent", Json::object({{"Merge Strategy", "Defragment"}, {"Missing Fragments", "merge"}}),
          Json::array({"original"}));
  connect({{split, "splits"}}, inner.entry);
  connect(inner.exits, merge);
  return {split, {{merge, "merged"}}, [lines, each = inner.model](const Item& item, Results& results) {
            Results survivors;
            for (const Item& piece : pieces_of(item, lines)) each(piece, survivors);
            append(results.dead, survivors.dead);
            if (survivors.passed.empty()) return;
            Item& whole = results.passed.emplace_back(survivors.passed.front());
            whole.content.clear();
            for (const Item& piece : survivors.passed) {
              whole.content += piece.content;
              std::erase_if(whole.own, [&](const auto& it) {
                return !piece.own.contains(it.first) || piece.own.at(it.first) != it.second;
              });
            }
          }};
}

RandomFlow::Block RandomFlow::fan_out(const std::function<Block()>& make_branch) {
  const std::string fork = add("Funnel");
  const Block left = make_branch();
  Block right = make_branch();
  connect({{fork, "success"}}, left.entry);
  connect({{fork, "success"}}, right.entry);
  right.exits.insert(right.exits.end(), left.exits.begin(), left.exits.end());
  return {fork, right.exits, [one = left.model, other = right.model](const Item& item, Results& results) {
            one(item, results);
            other(item, results);
          }};
}

RandomFlow::Block RandomFlow::split(std::size_t lines) {
  const std::string name = add_splitter(lines, false);
  return {name, {{name, "splits"}}, [lines](const Item& item, Results& results) {
            append(results.passed, pieces_of(item, lines));
          }};
}

RandomFlow::Block RandomFlow::wait_and_notify() {
  const std::size_t lines = 1 + below(3);
  const std::string split = add_splitter(lines, true);
  const std::string notify = add("Notify",
                                 Json::object({{"Release Signal Identifier", "${fragment.identifier}"},
                                               {"Signal Counter Name", "size${fileSize:mod(2)}"}}),
                                 Json::array({"success"}));
  const std::string wait = add("Wait", Json::object({{"Release Signal Identifier", "${fragment.identifier}"},
                                                     {"Target Signal Count", "${fragment.count}"},
                                                     {"Expiration Duration", "100 days"},
                                                     {"Wait Mode", below(2) == 0 ? "keep" : "wait"}}));
  const std::string note =
      add("UpdateAttribute", Json::object({{"trail", "${trail}(${wait.counter.size0}/${wait.counter.size1})"},
                                           {"Delete Attributes Expression", "wait\\..*"}}));
  connect({{split, "splits"}}, notify);
  connect({{split, "original"}}, wait);
  connect({{wait, "success"}}, note);
  return {split, {{note, "success"}}, [lines](const Item& item, Results& results) {
            const std::vector<Item> pieces = pieces_of(item, lines);
            const auto count = [&](std::size_t parity) {
              const auto found =
                  std::ranges::count(pieces, parity, [](const Item& it) { return it.content.size() % 2; });
              return found == 0 ? "" : std::to_string(found);
            };
            results.passed.push_back(item.with_trail(fmt::format("({}/{})", count(0), count(1))));
          }};
}

RandomFlow::Block RandomFlow::await_descendants(int depth) {
  const std::string await = add("AwaitDescendants");
  const Block inner = chain(depth, Freedom::keep_families);
  const std::string done = add("Funnel", Json::object(), Json::array({"success"}));
  const auto noting = [&](const char* verdict) {
    return add("UpdateAttribute",
               Json::object({{"trail", fmt::format("${{trail}}[{}${{descendants.{}.success}}]", verdict, done)}}));
  };
  const std::string fine = noting("+");
  const std::string failed = noting("-");
  connect({{await, "work"}}, inner.entry);
  connect(inner.exits, done);
  connect({{await, "success"}}, fine);
  connect({{await, "failure"}}, failed);
  return {
      await, {{fine, "success"}, {failed, "success"}}, [work = inner.model](const Item& item, Results& results) {
        Results ends;
        work(item, ends);
        append(results.dead, ends.dead);
        results.passed.push_back(item.with_trail(fmt::format(
            "[{}{}]", ends.dead.empty() ? '+' : '-', ends.passed.empty() ? "" : std::to_string(ends.passed.size()))));
      }};
}

/// It keeps no connection open, so that each request may meet an outage.
RandomFlow::Block RandomFlow::call_server() {
  const std::string call = add("InvokeHTTP",
                               Json::object({{"HTTP Method", "POST"},
                                             {"HTTP URL", server_url_},
                                             {"Response Body Attribute Name", "answer"},
                                             {"Socket Idle Connections", 0}}),
                               Json::array({"Response"}));
  const std::string note = add("UpdateAttribute", Json::object({{"trail", "${trail}<${answer:equals(${fileSize})}>"}}));
  connect({{call, "Original"}}, note);
  return {call, {{note, "success"}}, [](const Item& item, Results& results) {
            results.passed.push_back(item.with_trail("<true>"));
          }};
}

RandomFlow::Block RandomFlow::pack_and_unpack() {
  const std::string pack = add("MergeContent",
                               Json::object({{"Merge Format", "FlowFile Stream, v3"},
                                             {"Minimum Number of Entries", 1 + below(4)},
                                             {"Maximum Number of Entries", 4 + below(3)}}),
                               Json::array({"original"}));
  const std::string unpack =
      add("UnpackContent", Json::object({{"Packaging Format", "flowfile-stream-v3"}}), Json::array({"original"}));
  connect({{pack, "merged"}}, unpack);
  return {pack, {{unpack, "success"}}, [](const Item& item, Results& results) { results.passed.push_back(item); }};
}

}  // namespace sluice::testing
