// The calls of a ProcessSession that a processor makes, through Step.

#include <algorithm>
#include <array>
#include <iterator>

#include <spdlog/logger.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/ordered_effects.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/model/wait_id.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>
#include <sluice/flows/session/process_session.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice::session {
namespace {

using ValueSource = AttributeChanges::Source;

constexpr std::array<AttributeKey, 4> fragment_keys{"fragment.identifier", "fragment.index", "fragment.count",
                                                    "segment.original.filename"};

using Waits = std::vector<Uuid>;

void unite(std::shared_ptr<const Waits>& some, const Waits& more) {
  if (some && std::ranges::all_of(more, [&](const Uuid& id) { return std::ranges::binary_search(*some, id); })) return;
  // A bundle may gain one wait from each of its members, so a list that nothing else refers to grows in place.
  if (some.use_count() != 1) some = std::make_shared<Waits>(some ? *some : Waits());
  Waits& all = *std::const_pointer_cast<Waits>(some);
  if (more.size() == 1) {
    all.insert(std::ranges::lower_bound(all, more.front()), more.front());
    return;
  }
  Waits both;
  std::ranges::set_union(all, more, std::back_inserter(both));
  all = std::move(both);
}

spdlog::level::level_enum to_spdlog(LogLevel level) {
  constexpr std::array levels{spdlog::level::trace, spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

}  // namespace

FlowFile ProcessSession::create() {
  call_.singled_out = true;
  if (!created_) {
    announce_ordered_effect();  // lineages are ordered by when they began
    const Uuid seed = context_.environment.random_uuid();
    const TimePoint now = context_.environment.now();
    AttributeChanges changes;
    changes.put("filename", ValueSource::uuid, Encoder().uuid(seed).take());
    changes.put("path", ValueSource::text, "./");
    created_ = reseed({.attributes = AttributeLayer::stack(nullptr, changes),
                       .entered = now,
                       .lineage_started = now,
                       .term = context_.term},
                      seed);
  }
  const LineageOrigin origin{LineageOrigin::Kind::created, created_->seed, {}};
  std::vector<LineageOrigin>& origins = outcome_.origins;
  if (origins.empty() || origins.back() != origin) origins.push_back(origin);
  FlowFile flowfile(created_, {.serial = next_serial_++});
  // What is made for a flowfile descends from it.
  if (call_.input != nullptr && (call_.input->awaited_by || call_.input->term != context_.term)) {
    auto traits = std::make_shared<Traits>(*created_);
    traits->awaited_by = call_.input->awaited_by;
    traits->term = call_.input->term;
    traits->failures = call_.input->failures;
    flowfile.traits_ = std::move(traits);
  }
  return flowfile;
}

FlowFile ProcessSession::create_whole(const Split& split) {
  if (!split.outer) return create();
  const FlowFile model = create();
  const Uuid seed = context_.environment.random_uuid();
  const auto traits = reseed(*model.traits_, seed);
  traits->split = split.outer;
  traits->is_fragment = true;
  outcome_.origins.push_back({LineageOrigin::Kind::created, seed, {}});
  FlowFile whole(traits, {.serial = split.outer_index});
  whole.set("filename", whole.uuid().text());
  return whole;
}

void ProcessSession::inherit(FlowFile& flowfile, const Traits& ancestor) {
  const Traits& known = *flowfile.traits_;
  if (ancestor.lineage_started < known.lineage_started || ancestor.term < known.term || ancestor.awaited_by ||
      ancestor.failures || (ancestor.is_replayed && !known.is_replayed)) {
    const auto traits = std::make_shared<Traits>(known);
    flowfile.traits_ = traits;
    traits->lineage_started = std::min(traits->lineage_started, ancestor.lineage_started);
    traits->term = std::min(traits->term, ancestor.term);
    if (ancestor.awaited_by) unite(traits->awaited_by, *ancestor.awaited_by);
    inherit_marks(*traits, ancestor);
    traits->is_replayed = traits->is_replayed || ancestor.is_replayed;
  }
}

void ProcessSession::join(FlowFile& bundle, const Siblings& members) {
  inherit(bundle, *members.traits);
  outcome_.joins.push_back({bundle.uuid(), members});
}

Relationship ProcessSession::await(FlowFile copy, Relationship relationship, Duration timeout) {
  call_.singled_out = true;
  std::uint64_t depth = 1;
  if (const std::shared_ptr<const Waits>& outer = copy.traits_->awaited_by) {
    for (const Uuid& wait : *outer) depth = std::max(depth, depth_of_wait(wait) + 1);
  }
  if (depth > max_wait_depth)
    throw Error("waits for descendants may nest at most {} deep: is this one in a loop?", max_wait_depth);
  // Siblings get neighbouring ids, so that the records of their waits lie together.
  Uuid id{copy.traits_->seed.high, copy.traits_->seed.low + copy.row_.serial};
  if (has_wait_mark(id)) id.high = ~id.high;  // by chance, and it would name a member that does not exist
  call_.descendant_wait = {.id = wait_id(id, context_.member, depth), .timeout = timeout};
  auto traits = std::make_shared<Traits>(*copy.traits_);
  unite(traits->awaited_by, {call_.descendant_wait.id});
  copy.traits_ = std::move(traits);
  send(copy, relationship);
  return awaiting;
}

FlowFile ProcessSession::clone(const FlowFile& flowfile) {
  if (call_.clones == cloners_.size()) cloners_.emplace_back(context_.environment.random_uuid());
  FlowFile copy = flowfile;
  copy.traits_ = cloners_[call_.clones++].clone(flowfile.traits_, outcome_.origins);
  return copy;
}

void ProcessSession::send(const FlowFile& flowfile, Relationship relationship) {
  if (relationship.index >= outputs_.size())
    throw Error(
        "Step::send() takes one of the processor's relationships: only the flowfile that is being processed can fail "
        "or be parked");
  // While the call may still turn out to stand for all siblings, so may this flowfile.
  if (!call_.singled_out) {
    call_.pending.emplace_back(flowfile, relationship);
    return;
  }
  for (const auto& [earlier, target] : call_.pending) add_output(earlier, target, nullptr);
  call_.pending.clear();
  add_output(flowfile, relationship, nullptr);
}

Fragments ProcessSession::split(const FlowFile& parent, Uuid id, std::uint64_t count, std::uint64_t first_index) {
  call_.singled_out = true;
  auto split = std::make_shared<Split>(
      Split{std::string(context_.processor), id, count, first_index, parent.fragment_of(), parent.fragment_index()});
  split->is_followed = context_.follows_splits;
  if (split->is_followed) split->home = context_.member;
  std::size_t depth = 0;
  for (const Split* level = split.get(); level != nullptr; level = level->outer.get()) ++depth;
  if (depth > Split::max_depth)
    throw Error("splits may nest at most {} deep: is this one in a loop?", Split::max_depth);
  for (const AttributeKey key : fragment_keys) {
    if (const AttributeValue value = parent.get(key)) split->covered.emplace(key.name(), value.text());
  }

  AttributeChanges changes;
  std::shared_ptr<const AttributeLayer> shared =
      fragment_attributes_.inherit(FlowFile(parent.traits(), parent.row_), changes);
  Uuid::Text id_text;
  changes.put("uuid", ValueSource::uuid, Encoder().uuid(id).take());
  changes.put("fragment.index", ValueSource::serial);
  changes.put("fragment.identifier", ValueSource::text, id.text(id_text));
  changes.put("fragment.count", ValueSource::text, std::to_string(count));
  changes.put("segment.original.filename", ValueSource::text, parent.get("filename").text());

  FlowFile model(
      std::make_shared<Traits>(Traits{.attributes = AttributeLayer::stack(std::move(shared), std::move(changes)),
                                      .seed = id,
                                      .split = split,
                                      .is_fragment = true,
                                      .entered = context_.environment.now(),
                                      .lineage_started = parent.lineage_moment(),
                                      .awaited_by = parent.traits_->awaited_by,
                                      .term = parent.traits_->term,
                                      .failures = parent.traits_->failures,
                                      .is_replayed = parent.traits_->is_replayed}),
      {});
  outcome_.origins.push_back({LineageOrigin::Kind::split, id, parent.uuid(), split->is_followed});
  return {std::move(split), std::move(model)};
}

std::size_t ProcessSession::send_fragments(const FlowFile& model, const Content& head,
                                           const std::shared_ptr<const ContentFile>& file, std::span<const Row> rows,
                                           Relationship relationship) {
  call_.singled_out = true;
  rows = rows.first(count_that_fits(head.size(), rows));
  if (rows.empty()) return 0;

  FlowFile fragment = model;
  auto traits = std::make_shared<Traits>(*model.traits_);
  traits->head = head;
  traits->file = file;
  fragment.traits_ = std::move(traits);
  fragment.content_.reset();
  const Siblings alike{nullptr, std::make_shared<std::vector<Row>>(rows.begin(), rows.end()), 0, rows.size()};
  add_output(fragment, relationship, &alike);
  return rows.size();
}

Relationship ProcessSession::fail(std::string reason) {
  call_.reason = std::move(reason);
  return failed;
}

Relationship ProcessSession::explain(Relationship relationship, std::string reason, std::string public_part) {
  call_.reason = std::move(reason);
  call_.public_part = std::move(public_part);
  return relationship;
}

Relationship ProcessSession::penalize(Relationship relationship, std::optional<Duration> duration) {
  outcome_.penalties.push_back({relationship, duration});
  return relationship;
}

Relationship ProcessSession::postpone(TimePoint time) {
  delay_ = {time, false};
  return delayed;
}

Relationship ProcessSession::pause_until(TimePoint time) {
  delay_ = {time, true};
  return delayed;
}

void ProcessSession::report_trouble(std::string subject, std::string cause, std::string public_part) {
  call_.singled_out = true;
  announce_ordered_effect();
  report_and_log(context_.troubles, context_.logger, context_.processor, std::move(subject),
                 redactor().message(cause, call_.flowfile), std::move(public_part));
}

void ProcessSession::clear_trouble(std::string_view subject) {
  if (context_.troubles != nullptr) context_.troubles->clear(subject);
}

std::shared_ptr<InputMetrics> ProcessSession::input_metrics() {
  return context_.input_metrics ? context_.input_metrics : std::make_shared<InputMetrics>();
}

void ProcessSession::after_commit(std::function<void()> action) {
  call_.singled_out = true;
  outcome_.after_commit.push_back(std::move(action));
}

void ProcessSession::on_abort(std::function<void()> action) {
  call_.singled_out = true;
  announce_ordered_effect();
  abort_actions_.push_back(std::move(action));
}

void ProcessSession::set_transit_uri(std::string_view uri) {
  if (!outcome_.transit_uris.empty() && outcome_.transit_uris.back().uri == uri) return;
  announce_ordered_effect();  // the counts would be wrong in another thread's part of the run
  TransitUri& added = outcome_.transit_uris.emplace_back(TransitUri{redactor().message(uri, call_.flowfile)});
  for (const OutputBuffer& output : outputs_) added.sent_before.push_back(output.load().count);
}

Relationship ProcessSession::park(Waiter waiter) {
  call_.waiter = std::move(waiter);
  return parked;
}

void ProcessSession::notify(Notification notification) { call_.notifications.push_back(std::move(notification)); }

std::string_view ProcessSession::read(const FlowFile& flowfile) {
  call_.singled_out = true;
  if (flowfile.content_) return window_.read(*flowfile.content_);
  const bool is_current = flowfile.traits_.get() == call_.input && !call_.rows.empty() &&
                          flowfile.row_.offset == call_.rows.front().offset &&
                          flowfile.row_.length == call_.rows.front().length;
  return window_.read(*flowfile.traits_, is_current ? call_.rows : std::span(&flowfile.row_, 1));
}

ContentWriter& ProcessSession::content() {
  call_.singled_out = true;
  return context_.content;
}

Table& ProcessSession::state() {
  call_.singled_out = true;
  if (!state_) throw Error("a processor that uses its state must say so in keeps_state()");
  return *state_;
}

Environment& ProcessSession::environment() {
  call_.singled_out = true;
  return context_.environment;
}

const Redactor& ProcessSession::redactor() const {
  static const Redactor usual;
  return context_.redactor ? *context_.redactor : usual;
}

bool ProcessSession::logs(LogLevel level) const { return context_.logger.should_log(to_spdlog(level)); }

void ProcessSession::log(LogLevel level, std::string_view message) {
  call_.singled_out = true;
  if (!logs(level)) return;
  announce_ordered_effect();
  context_.logger.log(to_spdlog(level), "{}: {}", context_.processor, redactor().message(message, call_.flowfile));
}

}  // namespace sluice::session
