#include <utility>

#include <sluice/flows/waiting/signals/stored_signal.hpp>

namespace sluice::waiting {

StoredSignal::StoredSignal(Table& table, HashIndex& index, const SignalName& name, const Uuid& key, TimePoint now)
    : counts(table, name, key, now), waiters(table, key), index_(index) {
  const std::optional<std::string_view> entry = index.get(key);
  if (!entry) return;
  is_stored_ = true;
  Decoder in(*entry);
  const std::string_view root = in.text();
  counts.restore(root, in.flag());
  waiters.restore(in);
}

void StoredSignal::save() {
  if (!counts.is_changed() && !waiters.is_changed()) return;
  if (!counts.last_change() && !counts.has_tree() && waiters.empty()) {
    if (std::exchange(is_stored_, false)) index_.erase(counts.key());
    return;
  }
  const std::string root = counts.encoded_root();
  Encoder out;
  if (!root.empty()) out.reserve(root.size() + 32);
  waiters.encode(out.text(root).flag(counts.has_tree()));
  index_.put(counts.key(), out.take());
  is_stored_ = true;
}

StoredSignal::Names StoredSignal::with_counts(HashIndex& index, const Uuid& from, std::size_t limit) {
  Names found;
  index.for_each(from, [&](const Uuid& key, std::string_view entry) {
    const std::string_view root = Decoder(entry).text();
    if (root.empty()) return true;
    if (found.names.size() == limit) {
      found.next = key;
      return false;
    }
    found.names.push_back(SignalCounts::name_in(root));
    return true;
  });
  return found;
}

SignalName StoredSignal::name_of(HashIndex& index, const Uuid& key) {
  const std::optional<std::string_view> entry = index.get(key);
  const std::string_view root = entry ? Decoder(*entry).text() : std::string_view();
  return root.empty() ? SignalName{} : SignalCounts::name_in(root);
}

void StoredSignal::for_each_awaited(Table& table, HashIndex& index,
                                    const std::function<bool(const Uuid&, const SignalWaiters&)>& visit) {
  index.for_each({}, [&](const Uuid& key, std::string_view entry) {
    Decoder in(entry);
    in.text();
    in.flag();
    SignalWaiters waiters(table, key);
    waiters.restore(in);
    return waiters.empty() || visit(key, waiters);
  });
}

}  // namespace sluice::waiting
