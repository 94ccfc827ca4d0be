#include <algorithm>
#include <utility>

#include <sluice/actors/processors/drivers/batch_task.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/unreachable.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

/// For a call in which no flowfile can be at fault.
void blaming_none(session::ProcessSession& session, const std::function<void()>& call) {
  try {
    session.run(call);
  } catch (...) {
    throw Outage(fault_in_flight());
  }
}

template <class Kind>
bool is_in_flight() {
  try {
    throw;
  } catch (const Kind&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

BatchDecision end_inconclusive(DriverRun& run) {
  run.must_end = true;
  run.result.is_inconclusive = true;
  return {};
}

std::exception_ptr refusal_in_flight() {
  return is_in_flight<std::exception>() ? std::current_exception()
                                        : std::make_exception_ptr(Error(message_in_flight()));
}

bool BatchFiller::begin_part(const FlowFile& first, const Load& load) {
  const bool is_first = parts_ == 0;
  const bool fits = load_.count + load.count <= most_.count && load_.bytes + load.bytes <= most_.bytes;
  if (!is_first && (parts_ == most_parts_ || !fits)) return false;
  ++parts_;  // before accepts(), which may throw because of it
  if (!is_first && writer_ != nullptr && !writer_->accepts(first, step_)) {
    --parts_;
    return false;
  }
  load_ += load;
  return true;
}

void BatchFiller::write(const FlowFile& flowfile, const Uuid& seed, std::uint64_t serial) {
  if (writer_ == nullptr) return;
  if (step_.stop_token().stop_requested()) throw Stopped();
  writer_->write(flowfile, step_);
  if (flowfiles_.empty() || flowfiles_.back().seed != seed ||
      flowfiles_.back().serial + flowfiles_.back().count != serial) {
    flowfiles_.push_back({seed, serial, 0, written_});
  }
  ++flowfiles_.back().count;
  ++written_;
}

void BatchTask::begin_run() {
  decision = {};
  index_ = {};
  for (const std::shared_ptr<const Receipt>& receipt : receipts_) index_.add(receipt);
}

BatchSink::Writer& BatchTask::writer(DriverRun& run) {
  if (!writer_) blaming_none(run.session, [&] { writer_ = sink_.make_writer(id_.text(), run.session); });
  if (!writer_) throw Outage("the processor's make_writer() returned no writer");
  return *writer_;
}

void BatchTask::fence_earlier_tasks(DriverRun& run) {
  if (!fencing_.earlier) return;
  BatchSink::Writer& fencer = writer(run);
  const std::shared_ptr<EarlierTasks> earlier = fencing_.earlier;
  const std::scoped_lock lock(earlier->mutex);
  std::erase(earlier->ids, id_);
  for (; !earlier->ids.empty(); earlier->ids.pop_back())
    blaming_none(run.session, [&] { fencer.fence(earlier->ids.back().text(), run.session); });
  fencing_.earlier.reset();
}

/// The run must end after this, since only the ledger knows whether the answer still counts.
void BatchTask::ask_about(DriverRun& run, const Receipt& receipt) {
  fence_earlier_tasks(run);
  BatchSink::Writer& asked = writer(run);
  blaming_none(run.session,
               [&] { update_.verdicts.push_back({receipt.id, asked.has_committed(receipt.bytes, run.session)}); });
}

BatchDecision BatchTask::recover(DriverRun& run, const ReceiptIndex::Cover& cover) {
  if (!cover.receipt->is_committed) {
    ask_about(run, *cover.receipt);
    return end_inconclusive(run);
  }
  if (!answers_for_ || answers_for_->id != cover.receipt->id) {
    BatchSink::Writer& restored = writer(run);
    answers_for_.reset();
    blaming_none(run.session, [&] { restored.restore(cover.receipt->bytes); });
    answers_for_ = cover.receipt;
  }
  return {cover.count, cover.receipt, cover.index};
}

BatchDecision BatchTask::write(DriverRun& run, const Load& room, const Fill& fill) {
  if (fencing_.must_store_id) {
    update_.task_id = id_;
    run.result.awaits_sync = true;
    fencing_.must_store_id = false;
    return end_inconclusive(run);
  }
  fence_earlier_tasks(run);
  // The other side may remember only the last receipt of each task. These verdicts are synced with the next receipt.
  for (const std::shared_ptr<const Receipt>& receipt : receipts_) {
    if (receipt->is_committed || receipt->task != id_) continue;
    ask_about(run, *receipt);
    return end_inconclusive(run);
  }
  const Load most{std::min(most_.count, room.count), std::min(most_.bytes, room.bytes)};
  for (;;) {
    if (std::optional<BatchDecision> decided = try_to_write(run, most, fill)) return *std::move(decided);
  }
}

std::optional<BatchDecision> BatchTask::try_to_write(DriverRun& run, const Load& most, const Fill& fill) {
  session::ProcessSession& session = run.session;
  BatchSink::Writer& batch_writer = writer(run);
  BatchFiller filler(&batch_writer, session, sizer_.limit(), most);
  const auto receipt = std::make_shared<Receipt>(Receipt{.task = id_});
  bool is_filled = false;
  answers_for_.reset();
  try {
    session.run([&] {
      batch_writer.begin(session);
      {
        const InterruptionScope interruption(session.stop_token());
        fill(filler);
      }
      is_filled = true;
      receipt->bytes = batch_writer.prepare(session);
      if (receipt->bytes.empty()) return batch_writer.commit(session);
      if (session.stop_token().stop_requested()) throw Stopped();  // an abandoned task gets no second run
    });
  } catch (...) {
    roll_back(run);
    if (is_in_flight<BatchSink::WriteAgain>()) return std::nullopt;
    if (!run.fails_if_unreachable || !is_in_flight<Unreachable>()) return note_refused(filler.parts(), !is_filled);
    // Smaller batches would only wait for the same server again.
    BatchFiller counter(nullptr, session, sizer_.limit(), most);
    session.run([&] { fill(counter); });
    return BatchDecision{.count = counter.parts(), .refusal = std::current_exception()};
  }

  SLUICE_ASSERT(filler.parts() > 0);
  receipt->flowfiles = filler.take_flowfiles();
  if (receipt->bytes.empty()) return note_committed(receipt, filler.parts());
  receipt->id = session.environment().random_uuid();
  update_.prepared = receipt;
  prepared_ = {receipt, filler.parts(), session.transit_uri(), session.stop_token()};
  run.result.awaits_sync = true;
  return end_inconclusive(run);
}

BatchDecision BatchTask::commit(DriverRun& run) {
  const Prepared batch = std::exchange(prepared_, std::nullopt).value();
  if (batch.stop.stop_requested()) {
    roll_back(run);
    update_.verdicts.push_back({batch.receipt->id, false});
    return end_inconclusive(run);
  }
  if (!batch.transit_uri.empty()) run.session.set_transit_uri(batch.transit_uri);
  try {
    run.session.run([&] { writer_->commit(run.session); });
  } catch (...) {
    roll_back(run);
    // An outage or a stop passes on from here, and leaves the receipt in doubt.
    const std::optional<BatchDecision> refused = note_refused(batch.parts, false);
    update_.verdicts.push_back({batch.receipt->id, false});
    return refused ? *refused : end_inconclusive(run);
  }
  update_.verdicts.push_back({batch.receipt->id, true});
  return note_committed(batch.receipt, batch.parts);
}

BatchDecision BatchTask::note_committed(std::shared_ptr<const Receipt> receipt, std::size_t parts) {
  sizer_.note_committed(parts);
  answers_for_ = receipt;
  return {parts, std::move(receipt)};
}

/// Call it while handling what the writer threw. Returns nothing if a smaller batch is to be tried.
std::optional<BatchDecision> BatchTask::note_refused(std::size_t parts, bool blames_last) {
  fault_in_flight();
  if (parts > 1) {
    sizer_.note_refused(parts, blames_last);
    return std::nullopt;
  }
  sizer_.note_refused_alone();
  return BatchDecision{.count = 1, .refusal = refusal_in_flight()};
}

void BatchTask::roll_back(DriverRun& run) {
  try {
    run.session.run([&] { writer_->rollback(run.session); });
  } catch (...) {
    run.session.log(LogLevel::debug, "cannot roll back: " + message_in_flight());
  }
}

void BatchTask::send(DriverRun& run, const Siblings& input, std::size_t& done, bool heeds_room,
                     const std::function<Relationship(FlowFile&)>& choose) {
  for (;;) {
    try {
      return run.session.route_each(input, done, heeds_room, choose);
    } catch (...) {
      // It gets no further try, which would write it again.
      run.session.reject(input.part(done, 1), fault_in_flight());
      ++done;
    }
  }
}

void BatchTask::route(DriverRun& run, const Siblings& input, BatchDecision& decided, std::size_t& done,
                      bool heeds_room) {
  done = 0;
  if (decided.refusal) {
    try {
      std::rethrow_exception(decided.refusal);
    } catch (const std::exception& cause) {
      return send(run, input, done, heeds_room, [&](FlowFile& flowfile) {
        try {
          return sink_.refuse(flowfile, cause, run.session);
        } catch (const Outage& outage) {
          // The other side's words may quote a secret attribute, which only the flowfile can tell.
          throw Outage(run.session.redactor().message(outage.what(), &flowfile));
        }
      });
    }
  }

  const auto note_routed = [&] {
    const std::uint64_t first = std::exchange(decided.index, decided.index + done);
    if (done == 0 || decided.receipt->bytes.empty()) return;
    std::vector<LedgerUpdate::Routed>& routed = update_.routed;
    if (routed.empty() || routed.back().receipt != decided.receipt->id || routed.back().end != first) {
      routed.push_back({decided.receipt->id, first, first});
    }
    routed.back().end = decided.index;
  };
  try {
    send(run, input, done, heeds_room,
         [&](FlowFile& flowfile) { return writer_->route(flowfile, decided.index + done, run.session); });
  } catch (...) {
    note_routed();
    throw;
  }
  note_routed();
}

void BatchTask::abandon(DriverRun& run) {
  update_.routed.clear();
  update_.prepared.reset();
  if (std::exchange(update_.task_id, std::nullopt)) fencing_.must_store_id = true;
  if (std::exchange(prepared_, std::nullopt)) roll_back(run);
}

}  // namespace sluice::processors
