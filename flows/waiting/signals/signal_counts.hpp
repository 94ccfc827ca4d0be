#pragma once

// The counters of all signals.
//
// Two files of the same name share a signal, and yet each must be released by its own fragments alone. So a signal is
// a tree: the root has all that was counted, and below it is a node for each split whose fragments contributed,
// with the sum of its subtree. Each sum is kept apart by the set of splitters that its contributors went through.
// A waiter on its own fragments then sees its split's node, plus those sums at the root that its splitter had no part
// in. Adding and looking cost one record for each level of nesting.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/signal.hpp>
#include <sluice/flows/model/table.hpp>
#include <sluice/flows/waiting/signals/signal_node.hpp>
#include <sluice/flows/waiting/signals/signal_records.hpp>

namespace sluice::waiting {

/// Waiters on the total cannot take from any one counter, so they count what they take here, below zero, as in NiFi.
inline constexpr const char* consumed_counter = "consumed";

/// A signal as one waiter sees it.
struct SignalView {
  Counters counters;
  AttributeMap attributes;
  std::int64_t passes = 0;  ///< flowfiles that may still leave on a target that was met earlier

  /// The sum of all if `counter` is empty.
  std::int64_t count(std::string_view counter) const;

  bool operator==(const SignalView&) const = default;
};

/// The digest that stands for a signal in keys.
Uuid key_of(const SignalName& signal);

/// One signal's counters. The root is in memory, for StoredSignal to keep, and the other nodes are in a table. The
/// table and the name must outlive it. A `scope` is the split whose fragments a waiter counts, or null for all.
class SignalCounts {
 public:
  /// Starts the key that names the root in SignalRecords.
  static constexpr std::string_view root_prefix = "r";
  static SignalName name_in(std::string_view root);

  /// It has no counts until restore() is called.
  SignalCounts(Table& table, const SignalName& name, TimePoint now) : SignalCounts(table, name, key_of(name), now) {}
  SignalCounts(Table& table, const SignalName& name, const Uuid& key, TimePoint now)
      : table_(table), name_(name), key_(key), now_(now) {}

  const SignalName& name() const { return name_; }
  const Uuid& key() const { return key_; }

  /// Takes what encoded_root() and has_tree() gave.
  void restore(std::string_view root, bool has_tree);

  /// Empty if there is none.
  std::string encoded_root() const { return has_root_ ? encode(root_, true) : std::string(); }

  /// Whether the table may have nodes or marks of this signal.
  bool has_tree() const { return has_tree_; }

  /// Whether the result of either of those two may have changed.
  bool is_changed() const { return is_changed_; }

  /// Nothing if it has no counts.
  std::optional<TimePoint> last_change() const { return has_root_ ? std::optional(root_.changed) : std::nullopt; }

  /// What is kept about the fragments that add to a signal.
  enum class Tracking {
    none,
    marks,   ///< which have counted, so that a replayed one does not count again
    counts,  ///< also the sums of each split, for a waiter on its own fragments
  };

  /// Returns a level of the update's origin whose waiter has expired, if any.
  const Split* apply(const SignalUpdate& update, Tracking tracking);

  /// Notes whether the waiter on the split's fragments has expired.
  void set_expired(const Split& scope, bool expired);

  SignalView view(const Split* scope, std::string_view counter) const;

  /// How far a waiter that has this view is towards its target. Each of the scope's fragments counts once in that,
  /// however often it has notified.
  std::int64_t progress(const SignalView& view, const Split* scope, std::string_view counter) const;

  /// Takes `amount` off the counter, and leaves `passes`.
  void spend(const Split* scope, const std::string& counter, std::int64_t amount, std::int64_t passes);

  /// What the split's own fragments have counted.
  Counters own(const Split& scope) const;

  /// Drops the counts of the split's fragments, except those of the counters that `keep` picks.
  void drop(const Split& scope, const std::function<bool(const std::string&)>& keep, bool keep_expiry = true);

  /// The indexes of the fragments that have not added to the counter, as `3, 7-9`; cut short if it is long.
  std::string missing(const Split& scope, std::string_view counter) const;

  SignalRecords records() const;

  /// Adds what was counted in another table.
  void add_records(const SignalRecords& other);

  /// Sets a counter back to zero.
  void reset(const std::string& counter);

  /// Forgets the signal if its counters add up to nothing and it has no passes left.
  void forget_if_spent();
  void forget();

  /// Drops the whole signal, or the counts of outermost splits, if last changed before `limit`, and returns what it
  /// dropped. Lowers `oldest` to the last change of what is left.
  Counters drop_older_than(TimePoint limit, TimePoint& oldest);

 private:
  using Node = SignalNode;

  std::string node_key(const Split* split) const;
  std::string children_prefix(const Uuid& split) const;
  std::string marks_prefix(const Uuid& split) const;
  static Node decode(std::string_view bytes, bool is_root);
  std::string encode(const Node& node, bool is_root) const;
  Node load(const std::string& key) const;
  void save(const std::string& key, const Node& node);
  void save_root();
  bool is_needed(const Node& node, const Uuid& split) const;
  const Split* add(const Split* origin, const std::string& counter, std::int64_t delta, const AttributeMap& attributes,
                   std::int64_t notifications = 0);
  std::int64_t mark_fragments(const SignalUpdate& update);
  void strip(const std::string& key, const Uuid& split, const std::function<bool(const std::string&)>& keep,
             bool keep_expiry);
  void erase_all(const std::string& prefix);

  Table& table_;
  const SignalName& name_;
  Uuid key_;
  TimePoint now_;
  Node root_;
  bool has_root_ = false;
  bool has_tree_ = false;
  bool is_changed_ = false;
};

}  // namespace sluice::waiting
