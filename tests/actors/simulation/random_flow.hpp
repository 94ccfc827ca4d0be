#pragma once

// Random flows, each with a sequential model of what must come out of it.

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/sdk/catalog.hpp>

#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

/// A flowfile, as far as the model follows it.
struct Item {
  std::string content;
  std::string trail;                       ///< the attribute in which processors leave their marks and counts
  std::map<std::string, std::string> own;  ///< the attributes named `own.*`, which differ between siblings

  template <class Attributes>
  static Item of(std::string content, const Attributes& attributes) {
    Item item{std::move(content), attributes.at("trail")};
    for (const auto& [name, value] : attributes) {
      if (name.starts_with("own.")) item.own.emplace(name, value);
    }
    return item;
  }

  /// Empty if it lacks the attribute, as in an expression.
  std::string get(const std::string& name) const { return own.contains(name) ? own.at(name) : ""; }

  Item with_trail(const std::string& more) const { return {content, trail + more, own}; }

  auto operator<=>(const Item&) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name
void PrintTo(const Item& item, std::ostream* out);

/// Calls `simulate` with each seed, until one fails. SLUICE_SEEDS=FIRST:COUNT chooses others than the first `count`,
/// which also replays a failure.
void for_each_seed(std::uint64_t count, const std::function<void(std::uint64_t seed)>& simulate);

struct Results {
  std::vector<Item> passed;
  std::vector<Item> dead;

  void sort();
};

/// Reads `#{dir}/in`, numbers what comes through in the attribute `number`, and queues it for the disabled processor
/// `end`.
class RandomFlow {
 public:
  /// With `grows`, its flowfiles become thousands of times as large on their way, and small again. With a
  /// `server_url`, it posts flowfiles there, and the answer to each must be the size of its body. With
  /// `has_triggered`, it needs catalog().
  explicit RandomFlow(std::mt19937_64& random, bool is_balanced = false, bool grows = false,
                      std::string server_url = {}, bool has_triggered = false);

  static Catalog catalog();

  /// A random size of disk that has room for one flowfile at each processor, and for little more.
  std::uint64_t small_disk_bytes();

  std::string json() const;
  void model(const Item& input, Results& results) const { whole_.model(input, results); }

  /// Writes a few files to `in`, and returns what must become of them.
  Results write_input(const ScratchDirectory& directory);

 private:
  struct Exit {
    std::string processor;
    std::string relationship;
  };

  /// A piece of flow with one way in.
  struct Block {
    std::string entry;
    std::vector<Exit> exits;
    std::function<void(const Item&, Results&)> model;
  };

  /// What the enclosing blocks can put up with.
  enum class Freedom {
    keep_fragments,  ///< each flowfile leaves at most once, as the fragment that it was
    keep_families,   ///< no merge mixes the descendants of two flowfiles
    any,
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string add(const std::string& type, Json properties = Json::object(), Json terminate = Json::array());
  void connect(const std::vector<Exit>& exits, const std::string& to);
  std::string add_splitter(std::size_t lines, bool keeps_original);

  Block sequence(const Block& first, const Block& second);
  Block chain(int depth, Freedom freedom);
  Block any_block(int depth, Freedom freedom);
  Block mark();
  Block filter();
  Block poison();
  Block loop(const std::function<Block()>& make_inner);
  Block split_and_merge(int depth);
  Block fan_out(const std::function<Block()>& make_branch);
  Block split(std::size_t lines);
  Block wait_and_notify();
  Block await_descendants(int depth);
  Block pack_and_unpack();
  Block call_server();
  Block triggered();

  // In random_flow_attributes.cpp.
  std::string own_name();
  Block own_values(Freedom freedom);
  Block extract();
  Block derive();
  Block remove_from_some();
  Block route_on_own();
  Block rewrite_some();
  Block deep_loop();
  Block wait_on_own_key();
  Block pack_by_own_value();

  /// `bytes` is the most that a flowfile has when it comes.
  Block growth(int depth, Freedom freedom, std::uint64_t bytes);
  Block while_grown(int depth, Freedom freedom, std::uint64_t bytes);
  Block rewriting(const std::string& type, Json properties, std::uint64_t output_bytes);

  std::mt19937_64& random_;
  bool is_balanced_;
  bool grows_;
  std::string server_url_;
  bool has_triggered_;
  std::size_t last_tasks_ = 1;  ///< of the processor that was added last
  std::uint64_t room_needed_ = 0;
  Json processors_ = Json::object();
  Json connections_ = Json::array();
  Json settings_ = Json::object();
  Block whole_;
};

}  // namespace sluice::testing
