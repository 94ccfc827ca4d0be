#include <algorithm>
#include <iterator>

#include <spdlog/logger.h>

#include <sluice/actors/engine/engine_supervisor.hpp>
#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/data_directory.hpp>

namespace sluice::engine {
namespace {

constexpr Duration first_pause = std::chrono::milliseconds(20);
constexpr Duration longest_pause = std::chrono::seconds(10);

/// A failure after this much time of work is a new matter.
constexpr Duration good_spell = std::chrono::minutes(1);

/// Unless its sources run, the engine gives up after this many in a row: someone is waiting for its end.
constexpr std::size_t max_failures = 6;

/// A disk that has not answered for this long counts as failed.
constexpr Duration longest_commit = std::chrono::minutes(1);

/// A call that takes longer, such as one of a program, is likely to hang.
constexpr Duration longest_call = std::chrono::minutes(15);

constexpr Duration patience_with_a_change = std::chrono::seconds(1);

}  // namespace

EngineSupervisor::EngineSupervisor(Flow flow, const EngineOptions& options, Environment& environment,
                                   metrics::BulletinLog& journal)
    : flow_(std::move(flow)),
      system_(options.actor_system, options.simulation, flow_.settings.threads),
      stage_(system_, {}),
      membership_(options.cluster != nullptr ? std::make_unique<cluster::Membership>(*options.cluster, *this)
                                             : nullptr),
      company_{flow_,
               renamed_,
               options,
               environment,
               journal,
               meters_,
               system_,
               membership_.get(),
               [this](std::uint64_t ticket) {
                 settled_ticket_ = std::max<std::uint64_t>(settled_ticket_, ticket);
                 stage_.wake_waiters();
               },
               [this] {
                 has_rested_ = true;
                 stage_.wake_waiters();
               },
               [this](const std::string& reason) {
                 has_failed_ = true;
                 ++failed_troupes_;
                 self_.send(Failed{reason});
                 stage_.wake_waiters();
               }} {}

void EngineSupervisor::start() {
  check_services(flow_, nullptr, company_.environment);
  Processors processors = make_processors(flow_);
  for (std::size_t node = 0; node < processors.size(); ++node) {
    check_processor(flow_.nodes[node], *processors[node], company_);
    if (flow_.nodes[node].disabled) stopped_.insert(flow_.nodes[node].name);
  }
  const std::lock_guard lock(mutex_);
  open(std::move(processors));
  identity_ = store::data_directory_identity(company_.environment.files(), company_.options.data_directory);
}

EngineSupervisor::~EngineSupervisor() { stop(true); }

void EngineSupervisor::open(Processors processors) {
  has_failed_ = false;
  opened_ = company_.environment.now();
  troupe_ = std::make_shared<FlowInstance>(company_, std::move(processors), stopped_);
  is_out_of_step_ = false;
  if (request_.ticket > settled_ticket_) troupe_->idle_detector().send(request_);
}

void EngineSupervisor::on(const Failed& failed) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  reason_ = failed.reason;
  if (company_.environment.now() - opened_ > good_spell) failures_ = 0;
  troupe_->begin_closing([self = self_] { self.send(Closed{}); });
}

void EngineSupervisor::on(Closed) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  meters_.detach();
  closed_ = std::exchange(troupe_, nullptr);
  if (closed_.use_count() == 1) closed_.reset();
  if (unsynced_inputs_.exchange(0) > 0) has_dropped_inputs_ = true;
  is_reopening_ ? self_.send(host::Due{}) : try_again();
}

void EngineSupervisor::try_again() {
  if (++failures_ >= max_failures && company_.options.sources != Sources::run) {
    has_given_up_ = true;
    return stage_.wake_waiters();
  }
  const Duration pause = std::min(first_pause * (1U << std::min<std::size_t>(failures_ - 1, 16)), longest_pause);
  company_.bulletin_log.logger().error("{}; going back to the last commit in {}", printable(reason_), to_text(pause));
  self_.send_after(pause, host::Due{});
}

void EngineSupervisor::on(host::Due) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  if (closed_.use_count() > 1) return self_.send_after(first_pause, host::Due{});
  closed_.reset();
  try {
    if (!is_reopening_) meters_.count_restart();
    check_data_directory();
    open(make_processors(flow_));
  } catch (const std::exception& error) {
    has_failed_ = true;
    reason_ = error.what();
    try_again();
  }
  is_reopening_ = false;
  stage_.wake_waiters();
}

void EngineSupervisor::check_data_directory() const {
  const std::string& directory = company_.options.data_directory;
  if (store::data_directory_identity(company_.environment.files(), directory) != identity_) {
    throw Error("the data directory {} has gone, or is another now: put it back", directory);
  }
}

std::shared_ptr<FlowInstance> EngineSupervisor::instance() {
  const std::lock_guard lock(mutex_);
  if (!troupe_) throw Outage("the engine is not running: {}", reason_);
  return troupe_;
}

std::shared_ptr<FlowInstance> EngineSupervisor::troupe_in_step() {
  std::shared_ptr<FlowInstance> running = instance();
  if (is_out_of_step_) throw Outage("the engine is just starting again");
  return running;
}

void EngineSupervisor::accept(const std::function<transactions::Transaction(FlowInstance&)>& make) {
  const std::lock_guard changing(changing_);
  const std::lock_guard lock(mutex_);
  if (!troupe_ || is_out_of_step_) throw Outage("the engine is not running: {}", reason_);
  if (is_stopped_) throw Stopped();
  transactions::Transaction transaction = make(*troupe_);
  ++unsynced_inputs_;
  transaction.on_committed = [this] { --unsynced_inputs_; };
  transaction.is_urgent = false;
  troupe_->runtime().submit(std::move(transaction));
}

void EngineSupervisor::notify(Notification notification) {
  const auto is_committed = std::make_shared<std::atomic<bool>>(false);
  std::uint64_t failed_before = 0;
  {
    // The change may be waiting for the very task that calls this.
    const std::unique_lock changing(changing_, patience_with_a_change);
    if (!changing) throw Outage("the signal was not stored, because the flow is being changed: send it again");
    const std::lock_guard lock(mutex_);
    if (is_stopped_) throw Stopped();
    failed_before = failed_troupes_;
    if (!troupe_ || is_out_of_step_ || has_failed_) throw Outage("the engine is not running: {}", reason_);
    transactions::Transaction transaction{.on_committed = [this, is_committed] {
      *is_committed = true;
      stage_.wake_waiters();
    }};
    transaction.outcome.signal_updates.push_back(
        {.sum = std::move(notification), .term = membership_ ? membership_->term() : Term{}});
    troupe_->runtime().submit(std::move(transaction), true);
  }
  stage_.wait_until([&] { return *is_committed || failed_troupes_ != failed_before; }, std::nullopt);
  if (!*is_committed) throw Outage("the signal may not have been stored: a commit failed, or the engine has stopped");
}

bool EngineSupervisor::settle(bool flush, std::optional<Duration> timeout) {
  std::uint64_t ticket = 0;
  {
    const std::lock_guard lock(mutex_);
    request_ = {request_.ticket + 1, flush};
    ticket = request_.ticket;
    if (troupe_) troupe_->idle_detector().send(request_);
  }
  const bool is_over = stage_.wait_until([&] { return settled_ticket_ >= ticket || has_given_up_; }, timeout);

  const std::lock_guard lock(mutex_);
  if (has_given_up_) throw Error(reason_);
  if (std::exchange(has_dropped_inputs_, false)) {
    throw Error("flowfiles that were sent since the flow last settled may not have been stored: {}", reason_);
  }
  if (!is_over) return false;
  if (settled_ticket_ < ticket) throw Stopped();
  failures_ = 0;
  return true;
}

bool EngineSupervisor::free_space(std::optional<Duration> timeout) {
  std::shared_ptr<content::ContentStore> content;
  {
    const std::lock_guard lock(mutex_);
    if (!troupe_ || is_stopped_) return true;
    content = troupe_->runtime().store.content().shared_from_this();
  }
  if (company_.options.simulation != nullptr)
    return stage_.wait_until([&] { return content->await_swept({}); }, timeout);
  return content->await_swept(timeout.value_or(std::chrono::hours(1)));
}

std::size_t EngineSupervisor::node_named(std::string_view name) const {
  const std::optional<std::size_t> node = flow_.find(name);
  if (!node) throw Error("the flow has no processor named '{}'", name);
  return *node;
}

void EngineSupervisor::set_running(std::string_view processor, bool running) {
  const std::lock_guard changing(changing_);
  const std::lock_guard lock(mutex_);
  const std::size_t node = node_named(processor);
  if (running) stopped_.erase(std::string(processor));
  if (!running) stopped_.emplace(processor);
  if (troupe_ && !is_out_of_step_)
    troupe_->processor(node).address().send(processors::ProcessorActor::SetRunning{running});
}

void EngineSupervisor::run_once(std::string_view processor) {
  const std::lock_guard changing(changing_);
  const std::shared_ptr<FlowInstance> running = troupe_in_step();
  const std::size_t node = node_named(processor);
  if (!stopped_.contains(processor)) throw Error("{} is running: stop it first", quote(processor));
  const session::ProcessorProfile& profile = running->processor(node).profile();
  if (profile.is_listener) throw Error("{} listens, and takes no turns", quote(processor));
  if (!profile.is_source && std::ranges::none_of(running->runtime().queues.all(), [&](const auto& entry) {
        return entry.second.processor == node && entry.second.actor && entry.second.count > 0;
      })) {
    throw Error("nothing is queued for {}", quote(processor));
  }
  running->processor(node).address().send(processors::ProcessorActor::RunOnce{});
}

void EngineSupervisor::terminate(std::string_view processor) {
  const std::lock_guard changing(changing_);
  const std::lock_guard lock(mutex_);
  const std::size_t node = node_named(processor);
  stopped_.emplace(processor);
  if (!troupe_ || is_out_of_step_) return;
  troupe_->processor(node).interrupt();
  troupe_->processor(node).address().send(processors::ProcessorActor::Terminate{});
}

Statistics EngineSupervisor::statistics() {
  const std::lock_guard lock(mutex_);
  return with_actor_state(meters_.snapshot(company_.environment.now()));
}

Statistics EngineSupervisor::health() {
  const std::lock_guard lock(mutex_);
  return with_actor_state(meters_.health());
}

/// Adds what only the running actors know. The caller holds `mutex_`.
Statistics EngineSupervisor::with_actor_state(Statistics statistics) {
  for (ProcessorStatistics& processor : statistics.processors) {
    processor.is_running = !stopped_.contains(processor.name);
    if (troupe_) troupe_->describe(processor);
  }
  if (troupe_) {
    statistics.deepest_mailbox = troupe_->runtime().actors.deepest_mailbox();
    statistics.troubles = troupe_->runtime().troubles.causes();
  }
  return statistics;
}

std::vector<Trouble> EngineSupervisor::troubles(const Statistics& now) {
  if (is_stopping_) return {{.summary = "the engine is stopping"}};
  if (const std::lock_guard lock(mutex_); has_failed_) {
    return {{.summary = "the engine has failed, and keeps trying: " + reason_}};
  }
  if (is_reopening_) return {{.summary = "the engine is starting again, with new settings"}};
  std::vector<Trouble> troubles;
  try {
    check_data_directory();
    if (instance()->runtime().store.is_low_on_space({})) {
      troubles.push_back({.summary = "the disk or its budget is full, so no input is taken"});
    }
  } catch (const Exception& error) {
    troubles.push_back({.summary = error.what()});
  }
  if (now.committing_since && company_.environment.now() - *now.committing_since > longest_commit) {
    troubles.push_back({.summary = "the disk has not finished a commit since " + utc_text(*now.committing_since)});
  }
  for (const ProcessorStatistics& processor : now.processors) {
    if (!processor.at_work_since || company_.environment.now() - *processor.at_work_since <= longest_call) continue;
    troubles.push_back({processor.name, fmt::format("{} has been in one call for over {}", quote(processor.name),
                                                    to_text(longest_call))});
  }
  std::ranges::move(troubles_in(now), std::back_inserter(troubles));
  return troubles;
}

std::optional<std::string> EngineSupervisor::failure() {
  const std::lock_guard lock(mutex_);
  if (!has_given_up_ && !(is_stopped_ && has_failed_)) return std::nullopt;
  const std::optional<std::string> latest = troupe_ ? troupe_->runtime().actors.failure() : std::nullopt;
  return latest.value_or(reason_);
}

void EngineSupervisor::stop(bool commit) {
  is_stopping_ = true;
  stage_.wake_waiters();
  const std::lock_guard stopping(stopping_);
  std::uint64_t ticket = 0;
  {
    // Not for longer, since a task that is waited for below may be calling the engine.
    const std::lock_guard changing(changing_);
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_stopped_, true)) return;
    ticket = ++request_.ticket;
  }
  // From here on the troupe is not replaced.
  if (troupe_ && commit && !is_out_of_step_) {
    troupe_->request_stop();
    troupe_->idle_detector().send(IdleDetector::Settle{ticket, false});
    stage_.wait_until([&] { return settled_ticket_ >= ticket || has_failed_; }, std::nullopt);
  }
  if (troupe_) troupe_->close();
  stage_.close();
}

}  // namespace sluice::engine
