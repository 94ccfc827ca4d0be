#include <algorithm>
#include <utility>

#include <sluice/actors/processors/drivers/receipt_ledger.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::processors {
namespace {

constexpr char receipt_letter = 'r';
constexpr char task_letter = 't';

StoredValue to_record(const Receipt& receipt) {
  Encoder out;
  out.uuid(receipt.task).text(receipt.bytes).flag(receipt.is_committed).number(receipt.flowfiles.size());
  const Uuid* seed = nullptr;
  for (const Receipt::Run& run : receipt.flowfiles) {
    const bool has_new_seed = seed == nullptr || *seed != run.seed;
    out.flag(has_new_seed);
    if (has_new_seed) out.uuid(run.seed);
    out.number(run.serial).number(run.count).number(run.index);
    seed = &run.seed;
  }
  return {out.take()};
}

Receipt to_receipt(const Uuid& id, std::string_view record) {
  Decoder in(record);
  Receipt receipt{id, in.uuid(), std::string(in.text()), in.flag()};
  Uuid seed;
  for (std::size_t left = in.count(); left > 0; --left) {
    if (in.flag()) seed = in.uuid();
    receipt.flowfiles.push_back({seed, in.number(), in.number(), in.number()});
  }
  return receipt;
}

void remove_routed(std::vector<Receipt::Run>& runs, const LedgerUpdate::Routed& routed) {
  std::vector<Receipt::Run> kept;
  for (const Receipt::Run& run : runs) {
    const std::uint64_t end = run.index + run.count;
    const auto keep = [&](std::uint64_t from, std::uint64_t to) {
      if (from < to) kept.push_back({run.seed, run.serial + (from - run.index), to - from, from});
    };
    keep(run.index, std::min(end, routed.first));
    keep(std::max(run.index, routed.end), end);
  }
  runs = std::move(kept);
}

}  // namespace

void ReceiptIndex::add(const std::shared_ptr<const Receipt>& receipt) {
  for (const Receipt::Run& run : receipt->flowfiles) runs_[{run.seed, run.serial}] = {receipt, run.index, run.count};
}

std::optional<ReceiptIndex::Cover> ReceiptIndex::find(const Uuid& seed, std::uint64_t serial) const {
  const auto after = runs_.upper_bound({seed, serial});
  if (after == runs_.begin()) return std::nullopt;
  const auto& [start, run] = *std::prev(after);
  const std::uint64_t skipped = serial - start.second;
  if (start.first != seed || skipped >= run.count) return std::nullopt;
  return Cover{run.receipt, run.index + skipped, run.count - skipped};
}

ReceiptLedger::ReceiptLedger(const store::Store& store, std::string prefix) : prefix_(std::move(prefix)) {
  store.scan(prefix_, {}, [&](std::string_view key, const StoredValue& record) {
    Decoder name(key.substr(prefix_.size() + 1));
    if (key[prefix_.size()] == task_letter) {
      tasks_[name.ordered()].stored_id = Decoder(record.bytes).uuid();
    } else {
      const Uuid id = name.uuid();
      receipts_[id] = std::make_shared<Receipt>(to_receipt(id, record.bytes));
    }
    return true;
  });
}

std::string ReceiptLedger::receipt_key(const Uuid& id) const {
  return Encoder(prefix_ + receipt_letter).uuid(id).take();
}

Uuid ReceiptLedger::name_task(std::size_t number, const Uuid& fresh) {
  TaskSlot& slot = tasks_[number];
  slot.prepared.reset();
  return std::exchange(slot.is_named, true) ? fresh : slot.stored_id.value_or(fresh);
}

std::vector<Uuid> ReceiptLedger::stored_ids() const {
  std::vector<Uuid> ids;
  for (const auto& [number, slot] : tasks_) {
    if (slot.stored_id) ids.push_back(*slot.stored_id);
  }
  return ids;
}

void ReceiptLedger::store_id(std::size_t task, const Uuid& id, store::Changes& changes) {
  if (std::exchange(tasks_[task].stored_id, id) == id) return;
  changes[Encoder(prefix_ + task_letter).ordered(task).take()] = StoredValue{Encoder().uuid(id).take()};
}

std::vector<std::shared_ptr<const Receipt>> ReceiptLedger::snapshot() const {
  std::vector<std::shared_ptr<const Receipt>> all;
  for (const auto& entry : receipts_) {
    const auto is_its_task = [&](const auto& task) { return task.second.prepared == entry.first; };
    if (std::ranges::none_of(tasks_, is_its_task)) all.push_back(entry.second);
  }
  return all;
}

void ReceiptLedger::apply(std::size_t task, const LedgerUpdate& update, store::Changes& changes) {
  // Runs that are under way share the receipts, so these are copies.
  std::map<Uuid, Receipt> changed;
  const auto edit = [&](const Uuid& id) -> Receipt* {
    const auto known = receipts_.find(id);
    return known != receipts_.end() ? &changed.try_emplace(id, *known->second).first->second : nullptr;
  };
  for (const LedgerUpdate::Verdict& verdict : update.verdicts) {
    Receipt* receipt = edit(verdict.receipt);
    if (receipt == nullptr || receipt->is_committed) continue;
    receipt->is_committed = verdict.has_committed;
    if (!verdict.has_committed) receipt->flowfiles.clear();
  }
  for (const LedgerUpdate::Routed& routed : update.routed) {
    if (Receipt* receipt = edit(routed.receipt)) remove_routed(receipt->flowfiles, routed);
  }
  for (auto& [id, receipt] : changed) {
    if (receipt.flowfiles.empty()) {
      changes[receipt_key(id)] = std::nullopt;
      receipts_.erase(id);
    } else {
      changes[receipt_key(id)] = to_record(receipt);
      receipts_[id] = std::make_shared<Receipt>(std::move(receipt));
    }
  }

  TaskSlot& slot = tasks_[task];
  slot.prepared.reset();
  if (update.task_id) store_id(task, *update.task_id, changes);
  if (!update.prepared) return;
  const Receipt& added = *update.prepared;
  slot.prepared = added.id;
  receipts_[added.id] = update.prepared;
  changes[receipt_key(added.id)] = to_record(added);
  store_id(task, added.task, changes);
}

void ReceiptLedger::clear(store::Changes& changes) {
  for (const auto& [id, receipt] : receipts_) changes[receipt_key(id)] = std::nullopt;
  receipts_.clear();
}

}  // namespace sluice::processors
