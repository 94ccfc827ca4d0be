// How the nodes of a signal are stored: see docs/internals/disk-format.md.

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>

namespace sluice::waiting {
namespace {

void encode_counters(Encoder& out, const Counters& counters) {
  out.number(counters.size());
  for (const auto& [name, count] : counters) out.text(name).integer(count);
}

Counters decode_counters(Decoder& in) {
  Counters counters;
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string_view name = in.text();
    counters.emplace_hint(counters.end(), name, in.integer());
  }
  return counters;
}

}  // namespace

std::string SignalCounts::node_key(const Split* split) const {
  if (split == nullptr) return Encoder(root_prefix).uuid(key_).take();
  return Encoder(children_prefix(split->outer ? split->outer->id : Uuid{})).uuid(split->id).take();
}

std::string SignalCounts::children_prefix(const Uuid& split) const {
  return Encoder("n").uuid(key_).uuid(split).take();
}
std::string SignalCounts::marks_prefix(const Uuid& split) const { return Encoder("m").uuid(key_).uuid(split).take(); }

void SignalCounts::restore(std::string_view root, bool has_tree) {
  has_root_ = !root.empty();
  if (has_root_) root_ = decode(root, true);
  has_tree_ = has_tree;
}

SignalCounts::Node SignalCounts::load(const std::string& key) const {
  if (key.starts_with(root_prefix)) return root_;
  const std::optional<StoredValue> record = has_tree_ ? table_.get(key) : std::nullopt;
  return record ? decode(record->bytes, false) : Node{};
}

SignalCounts::Node SignalCounts::decode(std::string_view bytes, bool is_root) {
  Node node;
  Decoder in(bytes);
  node.changed = in.time();
  if (is_root) {
    in.text();
    in.text();
  }
  node.outer_index = in.number();
  node.has_expired = in.flag();
  node.attributes = in.attributes();
  node.passes = decode_counters(in);
  for (std::size_t left = in.count(); left > 0; --left) {
    Splitters splitters(in.count());
    for (std::uint64_t& splitter : splitters) splitter = in.ordered();
    node.sums[std::move(splitters)] = {decode_counters(in), in.attributes()};
  }
  if (in.at_end()) return node;
  node.notifications = decode_counters(in);
  node.is_pool = in.flag();
  return node;
}

std::string SignalCounts::encode(const Node& node, bool is_root) const {
  Encoder out;
  out.reserve(128);
  out.time(is_root ? node.changed : now_);
  if (is_root) out.text(name_.space).text(name_.id);
  out.number(node.outer_index).flag(node.has_expired).attributes(node.attributes);
  encode_counters(out, node.passes);
  out.number(node.sums.size());
  for (const auto& [splitters, sum] : node.sums) {
    out.number(splitters.size());
    for (const std::uint64_t splitter : splitters) out.ordered(splitter);
    encode_counters(out, sum.counters);
    out.attributes(sum.attributes);
  }
  encode_counters(out, node.notifications);
  return out.flag(node.is_pool).take();
}

/// A node without counts still leads to the mark of an expiry.
bool SignalCounts::is_needed(const Node& node, const Uuid& split) const {
  return !node.sums.empty() || !node.passes.empty() || node.has_expired ||
         (has_tree_ && table_.first(children_prefix(split)));
}

/// Call it after each change to `root_`.
void SignalCounts::save_root() {
  is_changed_ = true;
  root_.changed = now_;
  has_root_ = is_needed(root_, {});
  if (has_root_) return;
  root_ = {};
  has_tree_ =
      has_tree_ && (table_.first(Encoder("n").uuid(key_).take()) || table_.first(Encoder("m").uuid(key_).take()));
}

void SignalCounts::save(const std::string& key, const Node& node) {
  if (key.starts_with(root_prefix)) {
    root_ = node;
    return save_root();
  }
  if (!is_needed(node, split_in_key(key))) return table_.erase(key);
  is_changed_ = is_changed_ || !has_tree_;
  has_tree_ = true;
  table_.put(key, {encode(node, false)});
}

SignalName SignalCounts::name_in(std::string_view root) {
  Decoder in(root);
  in.time();
  return {std::string(in.text()), std::string(in.text())};
}

SignalRecords SignalCounts::records() const {
  SignalRecords all{name_};
  if (has_root_) all.records[node_key(nullptr)] = encoded_root();
  for (const std::string& prefix : {Encoder("n").uuid(key_).take(), Encoder("m").uuid(key_).take()}) {
    for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
      all.records[*key] = table_.get(*key).value().bytes;
    }
  }
  return all;
}

void SignalCounts::add_records(const SignalRecords& other) {
  is_changed_ = true;
  for (const auto& [key, bytes] : other.records) {
    if (key.starts_with(root_prefix)) {
      if (!has_root_) {
        restore(bytes, has_tree_);
        continue;
      }
      root_.add_earlier(decode(bytes, true));
      save_root();
      continue;
    }
    has_tree_ = true;
    const std::optional<StoredValue> own = table_.get(key);
    if (!own) {
      table_.put(key, {bytes});
    } else if (key.starts_with('m')) {
      table_.put(key, {FragmentMarks::merge_pages(own->bytes, bytes)});
    } else {
      Node node = decode(own->bytes, false);
      node.add_earlier(decode(bytes, false));
      save(key, node);
    }
  }
}

}  // namespace sluice::waiting
