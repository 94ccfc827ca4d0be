#include <algorithm>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/waiting/signals/attribute_memory.hpp>
#include <sluice/flows/waiting/signals/waiter_page.hpp>

namespace sluice::waiting {
namespace {

/// A page is read whole to release one waiter, and keeps the content of those that are gone.
constexpr std::size_t max_flowfiles = 1024;
constexpr std::size_t max_attribute_bytes_in_page = mebibytes(1).bytes;
constexpr std::size_t max_content_bytes = mebibytes(1).bytes;

constexpr std::uint32_t no_slot = UINT32_MAX;

std::string page_key(std::uint64_t number) { return Encoder("v").ordered(number).take(); }
std::string gone_key(std::uint64_t number) { return Encoder("g").ordered(number).take(); }
std::string ticket_key(const Uuid& ticket) { return Encoder("t").uuid(ticket).take(); }

[[noreturn]] void damaged() { throw Error("stored waiters are damaged: they do not match their flowfiles"); }

}  // namespace

std::string WaiterPage::deadline_key(TimePoint deadline) {
  return Encoder(deadline_prefix).ordered_time(deadline).take();
}

std::uint64_t WaiterPage::number_in(std::string_view deadline_key) {
  Decoder in(deadline_key.substr(deadline_prefix.size()));
  in.ordered_time();
  return in.ordered();
}

std::optional<std::uint64_t> WaiterPage::number_for(const Table& table, const Uuid& ticket) {
  const std::optional<StoredValue> pointer = table.get(ticket_key(ticket));
  if (!pointer) return std::nullopt;
  Decoder in(pointer->bytes);
  in.raw(1);
  return in.ordered();
}

std::optional<WaiterPage> WaiterPage::load(const Table& table, std::uint64_t number) {
  const std::optional<StoredValue> record = table.get(page_key(number));
  if (!record) return std::nullopt;
  if (!record->batch) damaged();
  Decoder in(record->bytes);
  WaitStart start{std::string(in.text()), in.time(), in.flag() ? std::optional(in.uuid()) : std::nullopt};
  WaiterPage page(number, std::move(start), Duration(in.integer()));
  page.is_written_ = page.is_listed_ = true;
  page.batch_ = *record->batch;
  for (std::size_t end = 0; const Siblings& group : page.batch_.groups())
    page.group_ends_.push_back(static_cast<std::uint32_t>(end += group.count));

  const std::size_t written_with = in.number();
  page.slot_ends_.resize(in.count());
  page.gone_.resize(page.slot_ends_.size());
  const std::string gone = table.get(gone_key(number)).value_or(StoredValue{}).bytes;
  Decoder gone_in(gone);
  // A reader may have got the two records from different commits.
  const bool has_gone = !gone.empty() && gone_in.number() == written_with;
  std::size_t end = 0;
  for (std::size_t slot = 0; slot < page.slots(); ++slot) {
    const std::uint64_t count = in.number();
    const std::uint64_t taken = has_gone ? gone_in.number() : 0;
    if (count > page.batch_.size() - end || taken > count) damaged();
    page.slot_ends_[slot] = static_cast<std::uint32_t>(end += count);
    page.gone_[slot] = static_cast<std::uint32_t>(taken);
    page.left_ += count - taken;
  }
  page.terms_.raw(in.rest());
  return page;
}

std::size_t WaiterPage::memory_bytes() const {
  return sizeof(WaiterPage) + terms_.size() + batch_.memory_bytes() + 2 * sizeof(std::uint32_t) * slots();
}

bool WaiterPage::accepts(const WaitStart& start, const Waiter& waiter) const {
  return batch_.size() < max_flowfiles && attribute_bytes_ < max_attribute_bytes_in_page &&
         batch_.load().bytes < max_content_bytes && waiter.patience == patience_ && !start.ticket && start == start_;
}

void WaiterPage::append(const Siblings& flowfiles) {
  batch_.append(flowfiles);
  const auto end = static_cast<std::uint32_t>(batch_.size());
  group_ends_.resize(batch_.groups().size());
  if (!group_ends_.empty()) group_ends_.back() = end;
  slot_ends_.push_back(end);
  gone_.push_back(0);
  left_ += flowfiles.count;
}

WaiterPlace WaiterPage::add(const Waiter& waiter, const Siblings& flowfiles) {
  terms_.text(waiter.signal.space).text(waiter.signal.id).text(waiter.counter).integer(waiter.target);
  terms_.integer(waiter.releasable).flag(waiter.own_fragments).flag(waiter.replace_attributes);
  const AttributeMemory memory = AttributeMemory::of(*flowfiles.traits);
  const bool shares = !batch_.empty() && batch_.groups().back().traits->attributes == flowfiles.traits->attributes;
  attribute_bytes_ += memory.own * flowfiles.count + (shares ? 0 : memory.shared);
  append(flowfiles);
  return {number_, static_cast<std::uint32_t>(slots() - 1)};
}

Siblings WaiterPage::flowfiles(std::uint32_t slot) const {
  if (slot >= slots()) return {};
  const std::uint32_t first = (slot == 0 ? 0 : slot_ends_[slot - 1]) + gone_[slot];
  if (first == slot_ends_[slot]) return {};
  const auto end = std::ranges::upper_bound(group_ends_, first);
  if (slot_ends_[slot] > *end) damaged();
  const Siblings& group = batch_.groups()[static_cast<std::size_t>(end - group_ends_.begin())];
  return group.part(first - (*end - group.count), slot_ends_[slot] - first);
}

std::vector<ParkedWaiter> WaiterPage::waiters(std::size_t first, std::size_t end) const {
  std::vector<ParkedWaiter> all;
  const std::string terms = Encoder(terms_).take();
  Decoder in(terms);
  for (std::uint32_t slot = 0; slot < std::min(end, slots()); ++slot) {
    Waiter waiter{.signal = {std::string(in.text()), std::string(in.text())},
                  .counter = std::string(in.text()),
                  .target = in.integer(),
                  .releasable = in.integer(),
                  .own_fragments = in.flag(),
                  .replace_attributes = in.flag(),
                  .patience = patience_};
    if (slot < first) continue;
    if (Siblings left = flowfiles(slot); left.count > 0)
      all.push_back(
          {start_.processor, std::move(waiter), std::move(left), start_.since, {number_, slot}, start_.ticket});
  }
  return all;
}

std::optional<ParkedWaiter> WaiterPage::waiter(std::uint32_t slot) const {
  std::vector<ParkedWaiter> found = waiters(slot, std::size_t{slot} + 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

Siblings WaiterPage::take(std::uint32_t slot, std::size_t count) {
  Siblings taken = flowfiles(slot);
  taken.count = std::min(taken.count, count);
  if (taken.count > 0) gone_[slot] += static_cast<std::uint32_t>(taken.count);
  left_ -= taken.count;
  return taken;
}

void WaiterPage::keep(std::uint32_t slot, const Siblings& flowfiles) {
  if (flowfiles.count > 0) return drop_gone(slot, flowfiles);
  take(slot, SIZE_MAX);
}

void WaiterPage::drop_gone(std::uint32_t replaced_slot, const Siblings& replacement) {
  WaiterPage rest(number_, start_, patience_);
  for (std::uint32_t slot = 0; slot < slots(); ++slot)
    rest.append(slot == replaced_slot ? replacement : flowfiles(slot));
  rest.terms_ = std::move(terms_);
  rest.is_listed_ = is_listed_;
  *this = std::move(rest);
}

void WaiterPage::write(Table& table) {
  Encoder out;
  out.text(start_.processor).time(start_.since).flag(start_.ticket.has_value());
  if (start_.ticket) out.uuid(*start_.ticket);
  out.integer(patience_.count()).number(batch_.size()).number(slots());
  for (std::uint32_t last = 0; const std::uint32_t end : slot_ends_) out.number(end - std::exchange(last, end));
  table.put(page_key(number_), {out.raw(Encoder(terms_).take()).take(), std::make_shared<Batch>(batch_.compacted())});
  is_written_ = true;
}

void WaiterPage::save(Table& table) {
  const std::string timer = Encoder(deadline_key(start_.since + patience_)).ordered(number_).take();
  if (empty()) {
    for (const std::string& key : {page_key(number_), gone_key(number_), timer}) table.erase(key);
    if (start_.ticket) table.erase(ticket_key(*start_.ticket));
    return;
  }
  if (left_ < batch_.size() &&
      (!is_written_ || left_ <= batch_.size() / max_unused_share || batch_.load().bytes > 2 * max_content_bytes)) {
    drop_gone(no_slot, {});
  }
  if (is_written_) {
    Encoder gone;
    gone.reserve(slots() + 8);
    gone.number(batch_.size());
    for (const std::uint32_t count : gone_) gone.number(count);
    return table.put(gone_key(number_), {gone.take()});
  }
  write(table);
  if (std::exchange(is_listed_, true)) return table.erase(gone_key(number_));
  table.put(timer, {page_key(number_)});
  if (start_.ticket) table.put(ticket_key(*start_.ticket), {page_key(number_)});
}

}  // namespace sluice::waiting
