#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>

namespace sluice::waiting {
namespace {

Splitters splitters_of(const Split* split) {
  Splitters splitters;
  for (; split != nullptr; split = split->outer.get()) splitters.push_back(digest(split->splitter).high);
  std::ranges::sort(splitters);
  splitters.erase(std::ranges::unique(splitters).begin(), splitters.end());
  return splitters;
}

void overwrite(AttributeMap& attributes, const AttributeMap& newer) {
  for (const auto& [name, value] : newer) attributes[name] = value;
}

}  // namespace

std::int64_t SignalView::count(std::string_view counter) const {
  std::int64_t total = 0;
  for (const auto& [name, value] : counters) add_count(total, counter.empty() || name == counter ? value : 0);
  return total;
}

Uuid key_of(const SignalName& signal) {
  // This is Encoder::text() of the space, and then the identifier. Most are short enough to need no allocation.
  std::array<char, 128> bytes;  // NOLINT(*-member-init): only what is written is read
  const std::size_t size = 1 + signal.space.size() + signal.id.size();
  if (size > bytes.size()) return digest(Encoder().text(signal.space).raw(signal.id).take());
  bytes[0] = static_cast<char>(signal.space.size());
  std::ranges::copy(signal.id, std::ranges::copy(signal.space, bytes.data() + 1).out);
  return digest({bytes.data(), size});
}

const Split* SignalCounts::add(const Split* origin, const std::string& counter, std::int64_t delta,
                               const AttributeMap& attributes, std::int64_t notifications) {
  const Splitters splitters = splitters_of(origin);
  const Split* expired = nullptr;
  for (const Split* level = origin; level != nullptr; level = level->outer.get()) {
    const std::string key = node_key(level);
    Node node = load(key);
    add_count(node.sums[splitters].counters[counter], delta);
    overwrite(node.attributes, attributes);
    if (node.has_expired) expired = level;
    if (level == origin && notifications != 0) add_count(node.notifications[counter], notifications);
    node.outer_index = level->outer_index;
    save(key, node);
  }
  Node::Sum& sum = root_.sums[splitters];
  add_count(sum.counters[counter], delta);
  overwrite(root_.attributes, attributes);
  overwrite(sum.attributes, attributes);
  save_root();
  return expired;
}

void SignalCounts::reset(const std::string& counter) {
  const auto clear = [&](const std::string& key) {
    Node node = load(key);
    for (auto& [splitters, sum] : node.sums) sum.counters.erase(counter);
    std::erase_if(node.sums, [](const auto& sum) { return sum.second.counters.empty(); });
    node.notifications.erase(counter);
    save(key, node);
  };
  const std::string prefix = Encoder("n").uuid(key_).take();
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) clear(*key);
  const std::string marks = Encoder("m").uuid(key_).take();
  for (auto key = table_.first(marks); key; key = table_.next(marks, *key)) {
    if (key->starts_with(FragmentMarks::prefix_for(key->substr(0, marks.size() + 16), counter))) table_.erase(*key);
  }
  for (auto& [splitters, sum] : root_.sums) sum.counters.erase(counter);
  save_root();
}

/// Returns the change in how often the split's fragments have notified.
std::int64_t SignalCounts::mark_fragments(const SignalUpdate& update) {
  const std::string& counter = update.sum.counter;
  const std::string prefix = marks_prefix(update.origin->id);
  std::int64_t unrecorded = 0;
  if (update.is_replayed) {
    // A node that 0.3.0 stored has counts and marks, but no notifications.
    Node node = load(node_key(update.origin.get()));
    const std::int64_t count = node.counters()[counter];
    const std::int64_t notifications = node.notifications[counter];
    const std::int64_t marked = count > notifications ? FragmentMarks(table_, prefix, counter).count() : 0;
    if (count >= marked) unrecorded = std::max<std::int64_t>(marked - notifications, 0);
  }
  FragmentMarks::mark(table_, prefix, counter, update.fragment_indexes);
  const std::int64_t fragments = std::ssize(update.fragment_indexes);
  return unrecorded + (update.sum.delta > 0 ? fragments : -fragments);
}

const Split* SignalCounts::apply(const SignalUpdate& update, Tracking tracking) {
  const Notification& sum = update.sum;
  if (sum.delta == 0) reset(sum.counter);
  if (sum.delta == 0 || !update.origin || tracking != Tracking::counts) {
    return add(nullptr, sum.counter, sum.delta, sum.attributes);
  }
  return add(update.origin.get(), sum.counter, sum.delta, sum.attributes, mark_fragments(update));
}

void SignalCounts::set_expired(const Split& scope, bool expired) {
  if (load(node_key(&scope)).has_expired == expired) return;
  for (const Split* level = &scope;; level = level->outer.get()) {
    Node node = load(node_key(level));
    if (level == &scope) node.has_expired = expired;
    if (level != nullptr) node.outer_index = level->outer_index;
    save(node_key(level), node);
    if (level == nullptr) return;
  }
}

SignalView SignalCounts::view(const Split* scope, std::string_view counter) const {
  const auto view_of = [&](const Node& node) {
    const auto passes = node.passes.find(counter);
    return SignalView{node.counters(), node.attributes, passes == node.passes.end() ? 0 : passes->second};
  };
  if (scope == nullptr) return view_of(root_);

  SignalView view = view_of(load(node_key(scope)));
  const std::uint64_t splitter = digest(scope->splitter).high;
  for (const auto& [splitters, sum] : root_.sums) {
    if (std::ranges::binary_search(splitters, splitter)) continue;
    for (const auto& [name, count] : sum.counters) add_count(view.counters[name], count);
    view.attributes.insert(sum.attributes.begin(), sum.attributes.end());
  }
  return view;
}

std::int64_t SignalCounts::progress(const SignalView& view, const Split* scope, std::string_view counter) const {
  const std::int64_t notifications =
      scope == nullptr ? 0 : SignalView{load(node_key(scope)).notifications}.count(counter);
  if (notifications < 2) return view.count(counter);
  const std::int64_t fragments = FragmentMarks(table_, marks_prefix(scope->id), counter).count();
  return view.count(counter) - std::max<std::int64_t>(notifications - fragments, 0);
}

Counters SignalCounts::own(const Split& scope) const { return load(node_key(&scope)).counters(); }

void SignalCounts::spend(const Split* scope, const std::string& counter, std::int64_t amount, std::int64_t passes) {
  const std::string account = counter.empty() ? consumed_counter : counter;
  const std::int64_t from_own =
      scope == nullptr ? 0 : std::clamp<std::int64_t>(SignalView{own(*scope)}.count(counter), 0, amount);
  if (from_own > 0) add(scope, account, -from_own, {});
  if (amount > from_own) add(nullptr, account, from_own - amount, {});

  std::optional<Node> of_scope;
  Node& node = scope == nullptr ? root_ : of_scope.emplace(load(node_key(scope)));
  if (passes > 0) {
    node.passes[counter] = passes;
  } else {
    node.passes.erase(counter);
  }
  // What is left over counts in full, for a clone of the flowfile that may yet come.
  std::erase_if(node.notifications, [&](const auto& it) { return counter.empty() || it.first == counter; });
  node.is_pool = scope == nullptr;
  scope == nullptr ? save_root() : save(node_key(scope), node);
}

void SignalCounts::strip(const std::string& key, const Uuid& split, const std::function<bool(const std::string&)>& keep,
                         bool keep_expiry) {
  const std::string prefix = children_prefix(split);
  for (auto child = table_.first(prefix); child; child = table_.next(prefix, *child)) {
    strip(*child, split_in_key(*child), keep, keep_expiry);
  }

  Node node = load(key);
  for (auto& [splitters, sum] : node.sums) std::erase_if(sum.counters, [&](const auto& it) { return !keep(it.first); });
  std::erase_if(node.sums, [](const auto& sum) { return sum.second.counters.empty(); });
  std::erase_if(node.notifications, [&](const auto& it) { return !keep(it.first); });
  if (!keep_expiry) {
    node.has_expired = false;
    node.passes.clear();
  }
  save(key, node);
  if (node.sums.empty()) erase_all(marks_prefix(split));
}

void SignalCounts::drop(const Split& scope, const std::function<bool(const std::string&)>& keep, bool keep_expiry) {
  const Node leaving = load(node_key(&scope));
  strip(node_key(&scope), scope.id, keep, keep_expiry);
  for (const Split* level = scope.outer.get();; level = level->outer.get()) {
    const std::string key = node_key(level);
    Node node = load(key);
    for (const auto& [splitters, sum] : leaving.sums) {
      Counters& counters = node.sums[splitters].counters;
      for (const auto& [name, count] : sum.counters) {
        if (keep(name)) continue;
        counters[name] -= count;
        if (counters[name] == 0) counters.erase(name);
      }
      if (counters.empty()) node.sums.erase(splitters);
    }
    save(key, node);
    if (level == nullptr) break;
  }
}

Counters SignalCounts::drop_older_than(TimePoint limit, TimePoint& oldest) {
  if (root_.changed <= limit) {
    Counters all = root_.counters();
    forget();
    return all;
  }
  oldest = std::min(oldest, root_.changed);
  if (!has_tree_) return {};

  Counters dropped;
  const std::string prefix = children_prefix({});
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
    const Node node = load(*key);
    if (node.changed > limit) {
      oldest = std::min(oldest, node.changed);
      continue;
    }
    const auto keep_none = [](const std::string&) { return false; };
    // What a Wait on all counts has taken was subtracted at the root. Dropping the split's share again would take it
    // twice.
    if (root_.is_pool) {
      strip(*key, split_in_key(*key), keep_none, false);
      continue;
    }
    const Counters left = view(nullptr, {}).counters;
    const Counters own = node.counters();
    const auto is_there = [&](const auto& it) { return left.contains(it.first) && left.at(it.first) >= it.second; };
    if (!std::ranges::all_of(own, is_there) || SignalView{left}.count("") < SignalView{own}.count("")) continue;
    for (const auto& [name, count] : own) add_count(dropped[name], count);
    drop({.id = split_in_key(*key)}, keep_none, false);
  }
  return dropped;
}

std::string SignalCounts::missing(const Split& scope, std::string_view counter) const {
  FragmentMarks marks(table_, marks_prefix(scope.id), counter);
  const std::string prefix = children_prefix(scope.id);
  for (auto child = table_.first(prefix); child; child = table_.next(prefix, *child)) {
    const Node node = load(*child);
    if (SignalView{node.counters()}.count(counter) > 0) marks.add(node.outer_index);
  }
  return marks.missing(scope.first_index, scope.count);
}

void SignalCounts::forget_if_spent() {
  if (!root_.passes.empty() || root_.total() != 0) return;
  if (!has_tree_) return forget();

  // A split may have passes of its own left, or the mark of an expiry.
  const std::string prefix = Encoder("n").uuid(key_).take();
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
    const Node node = load(*key);
    if (!node.passes.empty() || node.has_expired) return;
  }
  forget();
}

void SignalCounts::forget() {
  is_changed_ = is_changed_ || has_root_ || has_tree_;
  root_ = {};
  has_root_ = false;
  if (!std::exchange(has_tree_, false)) return;
  erase_all(Encoder("n").uuid(key_).take());
  erase_all(Encoder("m").uuid(key_).take());
}

void SignalCounts::erase_all(const std::string& prefix) {
  for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) table_.erase(*key);
}

}  // namespace sluice::waiting
