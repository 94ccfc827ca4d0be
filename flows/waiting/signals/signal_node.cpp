// How the nodes of a signal are stored: see docs/internals/disk-format.md.

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>
#include <sluice/flows/waiting/signals/signal_node.hpp>

namespace sluice::waiting {
namespace {

void encode(Encoder& out, const Counters& counters) {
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

SignalCounts::Node SignalCounts::load(const std::string& key) const {
  const std::optional<StoredValue> record = table_.get(key);
  return record ? decode(key, record->bytes) : Node{};
}

SignalCounts::Node SignalCounts::decode(const std::string& key, std::string_view bytes) {
  Node node;
  Decoder in(bytes);
  node.changed = in.time();
  if (key.starts_with(root_prefix)) {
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

void SignalCounts::save(const std::string& key, const Node& node) {
  // A node without counts still leads to the mark of an expiry.
  const bool is_root = key.starts_with(root_prefix);
  if (node.sums.empty() && node.passes.empty() && !node.has_expired &&
      !table_.first(children_prefix(is_root ? Uuid{} : split_in_key(key)))) {
    return table_.erase(key);
  }

  Encoder out;
  out.time(now_);
  if (is_root) out.text(name_.space).text(name_.id);
  out.number(node.outer_index).flag(node.has_expired).attributes(node.attributes);
  encode(out, node.passes);
  out.number(node.sums.size());
  for (const auto& [splitters, sum] : node.sums) {
    out.number(splitters.size());
    for (const std::uint64_t splitter : splitters) out.ordered(splitter);
    encode(out, sum.counters);
    out.attributes(sum.attributes);
  }
  encode(out, node.notifications);
  table_.put(key, {out.flag(node.is_pool).take()});
}

SignalName SignalCounts::name_in(const StoredValue& root) {
  Decoder in(root.bytes);
  in.time();
  return {std::string(in.text()), std::string(in.text())};
}

TimePoint SignalCounts::last_change_in(const StoredValue& root) { return Decoder(root.bytes).time(); }

SignalRecords SignalCounts::records() const {
  SignalRecords all{name_};
  for (const std::string& prefix :
       {node_key(nullptr), Encoder("n").uuid(key_).take(), Encoder("m").uuid(key_).take()}) {
    for (auto key = table_.first(prefix); key; key = table_.next(prefix, *key)) {
      all.records[*key] = table_.get(*key).value().bytes;
    }
  }
  return all;
}

void SignalCounts::add_records(const SignalRecords& other) {
  for (const auto& [key, bytes] : other.records) {
    const std::optional<StoredValue> own = table_.get(key);
    if (!own) {
      table_.put(key, {bytes});
    } else if (key.starts_with('m')) {
      table_.put(key, {FragmentMarks::merge_pages(own->bytes, bytes)});
    } else {
      Node node = decode(key, own->bytes);
      node.add_earlier(decode(key, bytes));
      save(key, node);
    }
  }
}

}  // namespace sluice::waiting
