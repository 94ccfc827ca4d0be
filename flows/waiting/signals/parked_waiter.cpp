#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>

namespace sluice::waiting {

ParkedWaiter ParkedWaiter::from(const StoredValue& record) {
  if (!record.batch || record.batch->empty()) throw Error("a stored waiter is damaged: it has no flowfiles");
  Decoder in(record.bytes);
  return {.processor = std::string(in.text()),
          .waiter = {.signal = {std::string(in.text()), std::string(in.text())},
                     .counter = std::string(in.text()),
                     .target = in.integer(),
                     .releasable = in.integer(),
                     .own_fragments = in.flag(),
                     .replace_attributes = in.flag(),
                     .patience = Duration(in.integer())},
          .flowfiles = record.batch->groups().front(),
          .since = in.time(),
          .ticket = in.at_end() ? std::nullopt : std::optional(in.uuid())};
}

StoredValue ParkedWaiter::record() const {
  Encoder out;
  out.text(processor).text(waiter.signal.space).text(waiter.signal.id).text(waiter.counter);
  out.integer(waiter.target).integer(waiter.releasable).flag(waiter.own_fragments).flag(waiter.replace_attributes);
  out.integer(waiter.patience.count()).time(since);
  if (ticket) out.uuid(*ticket);
  return {out.take(), std::make_shared<Batch>(flowfiles)};
}

}  // namespace sluice::waiting
