// The processor's side of a Step.

#include <algorithm>
#include <array>
#include <iterator>

#include <spdlog/logger.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/model/wait_id.hpp>
#include <sluice/flows/sdk/step_work.hpp>
#include <sluice/flows/session/trouble_list.hpp>

namespace sluice {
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

Step::Step(StepContext context) : context_(std::move(context)), work_(std::make_unique<Work>(context_)) {}
Step::~Step() = default;

FlowFile Step::create() {
  work_->singled_out = true;
  if (!work_->created) {
    const Uuid seed = context_.environment.random_uuid();
    const TimePoint now = context_.environment.now();
    AttributeChanges changes;
    changes.put("filename", ValueSource::uuid, Encoder().uuid(seed).take());
    changes.put("path", ValueSource::text, "./");
    work_->created = reseed({.attributes = AttributeLayer::stack(nullptr, changes),
                             .entered = now,
                             .lineage_started = now,
                             .term = context_.term},
                            seed);
  }
  const LineageOrigin birth{LineageOrigin::Kind::created, work_->created->seed, {}};
  std::vector<LineageOrigin>& births = work_->outcome.origins;
  if (births.empty() || births.back() != birth) births.push_back(birth);
  FlowFile flowfile(work_->created, {.serial = work_->next_serial++});
  // What is made for a flowfile descends from it.
  if (work_->at_hand != nullptr && (work_->at_hand->awaited_by || work_->at_hand->term != context_.term)) {
    auto traits = std::make_shared<Traits>(*work_->created);
    traits->awaited_by = work_->at_hand->awaited_by;
    traits->term = work_->at_hand->term;
    traits->failures = work_->at_hand->failures;
    flowfile.traits_ = std::move(traits);
  }
  return flowfile;
}

FlowFile Step::create_whole(const Split& split) {
  if (!split.outer) return create();
  const FlowFile model = create();
  const Uuid seed = context_.environment.random_uuid();
  const auto traits = reseed(*model.traits_, seed);
  traits->split = split.outer;
  traits->is_fragment = true;
  work_->outcome.origins.push_back({LineageOrigin::Kind::created, seed, {}});
  FlowFile whole(traits, {.serial = split.outer_index});
  whole.set("filename", whole.uuid().text());
  return whole;
}

void Step::join(FlowFile& bundle, const Siblings& members) {
  const auto traits = std::make_shared<Traits>(*bundle.traits_);
  bundle.traits_ = traits;
  traits->lineage_started = std::min(traits->lineage_started, members.traits->lineage_started);
  traits->term = std::min(traits->term, members.traits->term);
  if (members.traits->awaited_by) unite(traits->awaited_by, *members.traits->awaited_by);
  inherit_marks(*traits, *members.traits);
  traits->is_replayed = traits->is_replayed || members.traits->is_replayed;
  work_->outcome.joins.push_back({bundle.uuid(), members});
}

Relationship Step::await(FlowFile copy, Relationship relationship, Duration patience) {
  work_->singled_out = true;
  work_->vigil = {.id = wait_id(copy.uuid(), context_.member), .timeout = patience};
  auto traits = std::make_shared<Traits>(*copy.traits_);
  unite(traits->awaited_by, {work_->vigil.id});
  copy.traits_ = std::move(traits);
  send(copy, relationship);
  return Work::awaiting;
}

FlowFile Step::clone(const FlowFile& flowfile) {
  if (work_->clones == work_->cloners.size()) work_->cloners.emplace_back(context_.environment.random_uuid());
  FlowFile copy = flowfile;
  copy.traits_ = work_->cloners[work_->clones++].clone(flowfile.traits_, work_->outcome.origins);
  return copy;
}

void Step::send(const FlowFile& flowfile, Relationship relationship) {
  if (relationship.index >= work_->outlets.size()) throw Error("only the flowfile at hand can fail or be parked");
  // While the call may still turn out to stand for all siblings, so may this flowfile.
  if (!work_->singled_out) {
    work_->extras.emplace_back(flowfile, relationship);
    return;
  }
  for (const auto& [earlier, way] : work_->extras) place(earlier, way, nullptr);
  work_->extras.clear();
  place(flowfile, relationship, nullptr);
}

Fragments Step::split(const FlowFile& parent, Uuid id, std::uint64_t count, std::uint64_t first_index) {
  work_->singled_out = true;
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

  // What stood for a number of the parent's own must not come to stand for the fragment's.
  AttributeChanges changes;
  for (const auto& [name, value] : parent.attributes()) changes.put(name, ValueSource::text, value);
  changes.put("uuid", ValueSource::uuid, Encoder().uuid(id).take());
  FlowFile model(std::make_shared<Traits>(Traits{.attributes = AttributeLayer::stack(nullptr, std::move(changes)),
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
  model.changes_.put("fragment.index", ValueSource::serial);
  model.set("fragment.identifier", id.text());
  model.set("fragment.count", std::to_string(count));
  model.set("segment.original.filename", parent.get("filename").text());

  work_->outcome.origins.push_back({LineageOrigin::Kind::split, id, parent.uuid(), split->is_followed});
  return {std::move(split), std::move(model)};
}

std::size_t Step::send_fragments(const FlowFile& model, const Content& head,
                                 const std::shared_ptr<const ContentFile>& file, std::span<const Row> rows,
                                 Relationship relationship) {
  work_->singled_out = true;
  rows = rows.first(fitting(head.size(), rows));
  if (rows.empty()) return 0;

  FlowFile fragment = model;
  auto traits = std::make_shared<Traits>(*model.traits_);
  traits->head = head;
  traits->file = file;
  fragment.traits_ = std::move(traits);
  const Siblings alike{nullptr, std::make_shared<std::vector<Row>>(rows.begin(), rows.end()), 0, rows.size()};
  place(fragment, relationship, &alike);
  return rows.size();
}

void Step::measure_as(FlowFile& model, AttributeKey key) { model.changes_.put(key, ValueSource::measure); }

void Step::mark_original(FlowFile& parent, const Fragments& fragments) {
  auto traits = std::make_shared<Traits>(*parent.traits_);
  traits->split = fragments.split;
  traits->is_fragment = false;
  parent.traits_ = std::move(traits);
  parent.set("fragment.identifier", fragments.split->id.text());
  parent.set("fragment.count", std::to_string(fragments.split->count));
}

Relationship Step::fail(std::string reason) {
  work_->reason = std::move(reason);
  return Work::failed;
}

Relationship Step::explain(Relationship relationship, std::string reason) {
  work_->reason = std::move(reason);
  return relationship;
}

Relationship Step::penalize(Relationship relationship, std::optional<Duration> duration) {
  work_->outcome.penalties.push_back({relationship, duration});
  return relationship;
}

Relationship Step::postpone(TimePoint time) {
  work_->delay = {time, false};
  return Work::delayed;
}

Relationship Step::pause_until(TimePoint time) {
  work_->delay = {time, true};
  return Work::delayed;
}

void Step::report_trouble(std::string subject, std::string cause) {
  work_->singled_out = true;
  cause = redactor().message(cause, work_->flowfile);
  if (context_.troubles == nullptr || context_.troubles->report(std::move(subject), cause)) {
    log(LogLevel::warn, printable(cause));
  }
}

void Step::clear_trouble(std::string_view subject) {
  if (context_.troubles != nullptr) context_.troubles->clear(subject);
}

void Step::after_commit(std::function<void()> action) {
  work_->singled_out = true;
  work_->outcome.after_commit.push_back(std::move(action));
}

Relationship Step::park(Waiter waiter) {
  work_->waiter = std::move(waiter);
  return Work::parked;
}

void Step::notify(Notification notification) { work_->notifications.push_back(std::move(notification)); }

ContentWriter& Step::content() {
  work_->singled_out = true;
  return context_.content;
}

Content Step::store(std::string_view bytes) {
  content().write(bytes);
  return content().finish();
}

Table& Step::state() {
  work_->singled_out = true;
  if (!work_->state) throw Error("a processor that uses its state must say so in keeps_state()");
  return *work_->state;
}

Environment& Step::environment() {
  work_->singled_out = true;
  return context_.environment;
}

const Redactor& Step::redactor() const {
  static const Redactor usual;
  return context_.redactor ? *context_.redactor : usual;
}

bool Step::logs(LogLevel level) const { return context_.logger.should_log(to_spdlog(level)); }

void Step::log(LogLevel level, std::string_view message) {
  work_->singled_out = true;
  if (!logs(level)) return;
  context_.logger.log(to_spdlog(level), "{}: {}", context_.processor, redactor().message(message, work_->flowfile));
}

}  // namespace sluice
