#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::commit {
namespace {

using Update = transactions::QueueProtocol::Update;

/// How long a busy flow runs ahead when no one waits for the disk. A crash repeats about this much work.
constexpr Duration commit_delay = std::chrono::milliseconds(50);

/// After this many awaited commits with shorter gaps than this, as a busy listener makes, another is expected.
constexpr std::size_t least_awaited_in_a_row = 8;
constexpr Duration longest_awaited_gap = std::chrono::milliseconds(10);

/// The pending events become one block, which a search reads as a whole.
constexpr std::size_t max_event_block_bytes = mebibytes(4).bytes;

}  // namespace

Committer::Committer(Context context)
    : context_(std::move(context)),
      encoder_(context_.actors, host::Thread::dedicated),
      disk_(context_.actors, host::Thread::dedicated),
      open_{CommitGroup(store::read_last_sequence(context_.store))},
      recorder_(std::make_unique<provenance::ProvenanceRecorder>(
          context_.store, context_.topology, context_.flow, context_.environment, context_.logger, context_.troubles)),
      pending_events_(std::make_unique<provenance::PendingEvents>()) {
  context_.committed_sequence = open_.group.last_sequence();
  // Expired events are removed by a commit, which an idle flow would not make.
  if (recorder_->log().has_excess()) self_.send(transactions::Transaction{});
}

Committer::~Committer() = default;

void Committer::observe(const transactions::Transaction& transaction) const {
  const Node& node = context_.flow.nodes[*transaction.node];
  const auto& observer = context_.observer;
  for (std::size_t index = 0; index < transaction.outcome.sent.size(); ++index) {
    const Batch& batch = transaction.outcome.sent[index];
    const Route& route = node.routes[index];
    if (!batch.empty() && route.disposition != Disposition::dead_letter)
      observer({node.name, route.relationship, batch});
  }
  for (const session::Failure& failure : transaction.outcome.failures) {
    if (!failure.relationship || node.routes[failure.relationship->index].disposition == Disposition::dead_letter)
      continue;
    observer(
        {node.name, node.routes[failure.relationship->index].relationship, Batch(failure.flowfiles), failure.reason});
  }
  for (const store::DeadLetters& letters : transaction.dead_letters) {
    observer({node.name, letters.relationship, *letters.batch, letters.reason, true});
  }
}

void Committer::update_queues(transactions::Transaction& transaction) const {
  std::vector<std::pair<const transactions::QueueState*, Update>> updates;
  const auto update_of = [&](const transactions::QueueState* queue) -> Update& {
    for (auto& [known, update] : updates) {
      if (known == queue) return update;
    }
    return updates.emplace_back(queue, Update{open_.group.last_sequence()}).second;
  };
  for (transactions::InputProgress& progress : transaction.progress) {
    if (progress.is_direct) continue;
    update_of(progress.queue).credit += progress.credit;
    if (!progress.cursor) update_of(progress.queue).finished.push_back(std::move(progress.key));
  }
  for (transactions::Delivery& delivery : transaction.returns)
    update_of(delivery.queue).entries.push_back(std::move(delivery.entry));
  for (transactions::Delivery& delivery : transaction.deliveries) {
    if (!delivery.is_direct) update_of(delivery.queue).entries.push_back(std::move(delivery.entry));
  }
  for (auto& [queue, update] : updates) {
    if (queue->actor) queue->actor.send(std::move(update));
  }
}

void Committer::add(transactions::Transaction& transaction) {
  trackers_.track(transaction);
  open_.group.add(transaction);
  open_.is_due = open_.is_due || !transaction.cluster.outbound.empty();
  const TimePoint now = context_.environment.now();
  context_.metrics.count(transaction, now);
  if (context_.observer && transaction.node) observe(transaction);
  if (context_.flow.settings.provenance.enabled) pending_events_->add(transaction, context_.environment.time_of_day());
  update_queues(transaction);
  context_.concurrency_gate.update(transaction.node);
}

void Committer::on(transactions::Transaction transaction) {
  // A direct delivery is not stored, so no commit may begin between a transaction and its followers.
  std::vector<transactions::Transaction> followers = std::move(transaction.followers);
  add(transaction);
  for (transactions::Transaction& follower : followers) add(follower);
  if (pending_events_->memory_bytes() > std::min(context_.max_pending_bytes / 2, max_event_block_bytes))
    record_events();

  if (transaction.on_accepted) unaccepted_.push_back(std::move(transaction.on_accepted));
  if (transaction.on_committed) return on(AwaitCommit{std::move(transaction.on_committed), transaction.is_urgent});
  commit_if_due();
}

void Committer::on(AwaitCommit request) {
  if (!open_.group.is_empty()) {
    open_.waiting.push_back(std::move(request.on_committed));
    open_.is_due = open_.is_due || request.is_urgent;
  } else if (!writing_.empty()) {
    writing_.back().waiting.push_back(std::move(request.on_committed));
  } else {
    request.on_committed();
  }
  commit_if_due();
}

bool Committer::expects_awaited_commit() const {
  return awaited_in_a_row_ >= least_awaited_in_a_row &&
         context_.environment.now() - last_awaited_at_ < longest_awaited_gap;
}

void Committer::on(host::Stalled) {
  // A commit that no one waits for would make the next one wait for the disk, and that can take this work along.
  if (open_.group.is_empty() || !open_.waiting.empty() || !expects_awaited_commit()) {
    open_.is_due = true;
  } else if (!put_off_) {
    put_off_.emplace(context_.actors.activity());
    self_.send_after(longest_awaited_gap, PutOff{});
  }
  commit_if_due();
}

void Committer::on(PutOff) {
  put_off_.reset();
  on(host::Stalled{});
}

void Committer::on(host::Due) {
  has_timer_ = false;
  on(host::Stalled{});
}

bool Committer::is_full() const { return queued_bytes_ + open_.group.memory_bytes() > context_.max_pending_bytes; }

void Committer::begin_commit() {
  open_.group.seal();
  // On a busy machine a stream has a longer gap now and then, and one such gap does not end it.
  if (writing_.empty() && context_.environment.now() - last_awaited_at_ >= longest_awaited_gap) awaited_in_a_row_ /= 2;
  open_.is_awaited = open_.is_due && !open_.waiting.empty();
  if (open_.is_awaited) {
    open_.group.set_awaited();
    awaited_in_a_row_ = std::min(awaited_in_a_row_ + 1, 4 * least_awaited_in_a_row);
  }
  record_events();
  if (!writing_.empty()) queued_bytes_ = open_.group.memory_bytes();
  writing_.push_back(std::exchange(open_, {CommitGroup(open_.group.last_sequence())}));
  encoder_.address().send([this, group = &writing_.back().group] {
    group->encode();
    // If a commit throws, no further message is delivered. So the next group is never written without it.
    disk_.address().send([this, group] {
      context_.metrics.begin_commit(context_.environment.now());
      group->commit(recorder_->log());
      context_.metrics.count_commit(context_.environment.now());
      self_.send(host::Committed{});
    });
  });
}

void Committer::commit_if_due() {
  if (open_.group.is_empty()) {
    open_.is_due = false;
  } else if ((writing_.empty() && open_.is_due) || (writing_.size() < 2 && is_full())) {
    // A group that is only due stays open while the disk is busy, since what it has yet to use up is never written.
    begin_commit();
  } else if (!open_.is_due && !has_timer_) {
    has_timer_ = true;
    self_.send_after(commit_delay, host::Due{});
  }

  if (is_full() || unrecorded_bytes_ > context_.max_pending_bytes) return;
  for (const auto& accept : unaccepted_) accept();
  unaccepted_.clear();
}

void Committer::record_events() {
  if (pending_events_->empty()) return;
  unrecorded_bytes_ += pending_events_->memory_bytes();
  encoder_.address().send([this, events = std::exchange(*pending_events_, {})]() mutable {
    const Recorded recorded{events.memory_bytes()};
    provenance::EncodedBlock block = recorder_->encode(std::exchange(events, {}));
    disk_.address().send([this, recorded, block = std::move(block)]() mutable {
      recorder_->log().append(std::exchange(block, {}));
      self_.send(recorded);
    });
  });
}

void Committer::on(Recorded recorded) {
  SLUICE_ASSERT(recorded.memory_bytes <= unrecorded_bytes_);
  unrecorded_bytes_ -= recorded.memory_bytes;
  commit_if_due();
}

void Committer::on(host::Committed) {
  // Groups are synced one at a time, in order and without a gap.
  SLUICE_ASSERT(!writing_.empty() && writing_.front().group.first_sequence() == context_.committed_sequence + 1);
  const Commit done = std::move(writing_.front());
  writing_.pop_front();
  queued_bytes_ = 0;
  // Until commits are put off, those that no one waits for lie in between. On a slow disk they must not count as gaps.
  if (done.is_awaited || awaited_in_a_row_ < least_awaited_in_a_row) last_awaited_at_ = context_.environment.now();
  context_.committed_sequence = done.group.last_sequence();
  if (!done.group.outbound_counts().empty()) context_.on_outbound_committed(done.group.outbound_counts());
  for (const auto& notify : done.waiting) notify();
  commit_if_due();
}

}  // namespace sluice::commit
