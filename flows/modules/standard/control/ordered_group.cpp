#include <sluice/flows/modules/standard/control/ordered_group.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::standard_module {
namespace {

// A member's position in its bin has its order in the high half, and the count of arrivals in the low.
std::uint64_t position_of(std::int64_t order, std::uint32_t arrival) {
  return (static_cast<std::uint64_t>(order - INT32_MIN) << 32U) | arrival;
}
std::int64_t order_at(std::uint64_t position) { return static_cast<std::int64_t>(position >> 32U) + INT32_MIN; }

std::string progress_key(Uuid group) { return Encoder("G").uuid(group).take(); }

}  // namespace

OrderedGroup::WaiterKey::WaiterKey(std::string_view key) {
  Decoder in(key.substr(waiter_prefix.size()));
  started = in.ordered_time();
  group = in.uuid();
  position = in.ordered();
}

OrderedGroup::OrderedGroup(Table& state, BinStore& bins, Uuid id) : state_(state), bins_(bins), id_(id) {
  const std::optional<StoredValue> stored = state.get(progress_key(id));
  if (!stored) return;
  is_stored_ = true;
  Decoder in(stored->bytes);
  progress = Progress{in.integer(), in.flag() ? std::optional(in.integer()) : std::nullopt, in.integer(), in.time()};
  arrivals_ = static_cast<std::uint32_t>(in.number());
  if (in.at_end()) return;
  // Seeking from the stored position does not pass over members whose removal is not committed yet.
  const std::uint64_t first_position = in.number();
  for (const std::uint64_t open : bins.open_in(id)) {
    bin_ = stored_bin_ = bins.open_bin(open);
    first_ = bins.members(*bin_).first(first_position);
  }
}

std::string OrderedGroup::waiter_key(TimePoint started, std::uint64_t position) const {
  return Encoder(waiter_prefix).ordered_time(started).uuid(id_).ordered(position).take();
}

void OrderedGroup::park(const FlowFile& flowfile, std::int64_t order, TimePoint started) {
  if (!bin_) bin_ = bins_.create(id_, started);
  const std::uint64_t position = position_of(order, arrivals_++);
  MemberRecord record{Batch(Siblings::of(flowfile)), {position}};
  bins_.members(*bin_).add(record);
  bin_->load += record.flowfiles.load();
  state_.put(waiter_key(started, position), {});
  if (!first_ || position < first_->positions.front()) first_ = std::move(record);
}

std::optional<OrderedGroup::Waiter> OrderedGroup::first_waiter() const {
  return first_ ? std::optional(Waiter{first_->front(), order_at(first_->positions.front())}) : std::nullopt;
}

void OrderedGroup::remove_first_waiter(TimePoint started) {
  if (!bin_ || !first_) return;
  const std::uint64_t position = first_->positions.front();
  BinMembers members = bins_.members(*bin_);
  members.remove(*first_, 1);
  bin_->load -= first_->flowfiles.load();
  state_.erase(waiter_key(started, position));
  first_ = bin_->load.count > 0 ? members.first(position) : std::nullopt;
}

std::optional<std::int64_t> OrderedGroup::order_of(const WaiterKey& key) const {
  const std::optional<MemberRecord> found = bin_ ? bins_.members(*bin_).first(key.position) : std::nullopt;
  return found && found->positions.front() == key.position ? std::optional(order_at(key.position)) : std::nullopt;
}

void OrderedGroup::check_inactivity_from(TimePoint time) {
  state_.put(Encoder(inactivity_prefix).ordered_time(time).uuid(id_).take(), {});
}

void OrderedGroup::save() {
  const Bin* const before = stored_bin_ ? &*stored_bin_ : nullptr;
  if (bin_ && first_) bins_.store(*bin_, before);
  if (bin_ && !first_ && before != nullptr) bins_.close(*bin_, before);
  if (!progress) {
    if (is_stored_) state_.erase(progress_key(id_));
    return;
  }
  if (!is_stored_) check_inactivity_from(progress->moved);
  Encoder out;
  out.integer(progress->next).flag(progress->last.has_value());
  if (progress->last) out.integer(*progress->last);
  out.integer(progress->timed_out).time(progress->moved).number(arrivals_);
  if (first_) out.number(first_->positions.front());
  state_.put(progress_key(id_), {out.take()});
}

}  // namespace sluice::standard_module
