#include <set>

#include <sluice/actors/cluster/coordination/shared_state.hpp>
#include <sluice/actors/cluster/coordination/znode_compression.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::coordination {
namespace {

using Kind = ZooKeeper::Operation::Kind;

constexpr std::size_t max_recent_bytes = kibibytes(16).bytes;
constexpr std::size_t piece_bytes = kibibytes(512).bytes;
constexpr std::size_t removals_per_write = 256;

std::string path_of(const std::string& piece) { return znodes::state + "/" + piece; }

ZooKeeper::Found required(ZooKeeper& zookeeper, const std::string& path) {
  if (ZooKeeper::Found znode = zookeeper.read(path)) return znode;
  throw Outage("the cluster's state changed in ZooKeeper while it was read, or {} is missing there", path);
}

}  // namespace

void SharedState::load(ZooKeeper& zookeeper) {
  stored_.reset();
  zookeeper.sync();
  const ZooKeeper::Found head = required(zookeeper, znodes::state);
  stored_ = {StateHead::decode(head->data), head->version};
  may_have_orphans_ = true;
}

std::map<std::uint64_t, bool> SharedState::store(ZooKeeper& zookeeper, const Term& term,
                                                 const std::map<std::uint64_t, cluster::StateChanges>& changes) {
  for (bool is_latest = true;;) {
    if (!stored_) load(zookeeper);
    StateHead head = stored_->head;
    std::map<std::uint64_t, bool> results;
    bool has_changes = false;
    for (const auto& [number, change] : changes) {
      const bool was_stored = stored_->head.has_stored(term.primary, number);
      results[number] = was_stored || is_latest;
      if (was_stored || !is_latest) continue;
      has_changes = true;
      head.mark_stored(term, number);
      for (const auto& [key, value] : change) head.recent[key] = value;
    }
    if (!has_changes || write(zookeeper, term, std::move(head))) return results;
    // Once the term is seen to be over, the head that is read next has all that was ever stored in it.
    is_latest = zookeeper.commit({znodes::fence(term)});
  }
}

bool SharedState::write(ZooKeeper& zookeeper, const Term& term, StateHead head) {
  SLUICE_ASSERT(stored_);
  const std::int32_t version = std::exchange(stored_, std::nullopt)->version;
  if (const std::string recent = encode_changes(head.recent); recent.size() > max_recent_bytes) {
    const std::string bytes = compress_znode(recent);
    const StateHead::Segment segment{SystemEnvironment().random_uuid().low,
                                     (bytes.size() + piece_bytes - 1) / piece_bytes, recent.size()};
    for (std::uint64_t index = 0; index < segment.pieces; ++index) {
      const ZooKeeper::Operation piece{.kind = Kind::create,
                                       .path = path_of(segment.piece_name(index)),
                                       .data = bytes.substr(index * piece_bytes, piece_bytes)};
      if (!zookeeper.commit({znodes::fence(term), piece})) return false;
    }
    head.segments.push_back(segment);
    head.recent.clear();
  }
  if (!zookeeper.commit({znodes::fence(term), {Kind::set, znodes::state, version, head.encode()}})) return false;
  // A version wraps around, as in the server.
  stored_ = {std::move(head), static_cast<std::int32_t>(static_cast<std::uint32_t>(version) + 1)};
  return true;
}

/// All the records, and none that is erased.
cluster::StateChanges SharedState::merged_records(ZooKeeper& zookeeper) const {
  cluster::StateChanges all;
  for (const StateHead::Segment& segment : stored_->head.segments) {
    std::string bytes;
    for (std::uint64_t index = 0; index < segment.pieces; ++index)
      bytes += required(zookeeper, path_of(segment.piece_name(index)))->data;
    overlay_changes(decompress_znode(bytes), all);
  }
  for (const auto& [key, value] : stored_->head.recent) all[key] = value;
  std::erase_if(all, [](const auto& record) { return !record.second; });
  return all;
}

cluster::StateRecords SharedState::read(ZooKeeper& zookeeper) {
  load(zookeeper);
  cluster::StateRecords records;
  for (auto& [key, value] : merged_records(zookeeper)) records.emplace_hint(records.end(), key, std::move(*value));
  return records;
}

void SharedState::compact(ZooKeeper& zookeeper, const Term& term) {
  if (stored_ && stored_->head.needs_compaction()) {
    may_have_orphans_ = true;
    write(zookeeper, term, {.stored = stored_->head.stored, .recent = merged_records(zookeeper)});
  }
  if (stored_ && may_have_orphans_) remove_orphans(zookeeper, term);
}

void SharedState::remove_orphans(ZooKeeper& zookeeper, const Term& term) {
  const std::vector<std::string> pieces = zookeeper.children(znodes::state);
  std::set<std::string> orphans(pieces.begin(), pieces.end());
  for (const StateHead::Segment& segment : stored_->head.segments) {
    for (std::uint64_t index = 0; index < segment.pieces; ++index) orphans.erase(segment.piece_name(index));
  }
  while (!orphans.empty()) {
    std::vector<ZooKeeper::Operation> operations{znodes::fence(term), {Kind::check, znodes::state, stored_->version}};
    while (!orphans.empty() && operations.size() < removals_per_write)
      operations.push_back({Kind::remove, path_of(orphans.extract(orphans.begin()).value())});
    if (!zookeeper.commit(operations)) return;
  }
  may_have_orphans_ = false;
}

}  // namespace sluice::coordination
