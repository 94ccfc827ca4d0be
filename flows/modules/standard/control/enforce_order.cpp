#include <algorithm>
#include <map>

#include <sluice/flows/modules/standard/control/ordered_group.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using Progress = OrderedGroup::Progress;

constexpr auto group_identifier = "Group Identifier";
constexpr auto order_attribute = "Order Attribute";
constexpr auto initial_order = "Initial Order";
constexpr auto maximum_order = "Maximum Order";
constexpr auto batch_count = "Batch Count";
constexpr auto wait_timeout = "Wait Timeout";
constexpr auto inactive_timeout = "Inactive Timeout";

constexpr AttributeKey started_key = "EnforceOrder.startedAt";
constexpr AttributeKey result_key = "EnforceOrder.result";
constexpr AttributeKey detail_key = "EnforceOrder.detail";
constexpr AttributeKey expected_key = "EnforceOrder.expectedOrder";

std::int64_t parse_order(std::string_view text, std::string_view what) {
  const std::optional<std::int64_t> order = parse_integer(text);
  if (!order || !std::in_range<std::int32_t>(*order))
    throw Error("{} is {}, which is not a whole number of 32 bits", what, quote(text));
  return *order;
}

/// Nothing if the attribute is absent, or is no time that a TimePoint can hold with a timeout added.
std::optional<TimePoint> started_at(const FlowFile& flowfile) {
  constexpr std::int64_t year_2150 = 5'680'281'600'000;
  AttributeValue::Buffer buffer;
  const std::optional<std::int64_t> millis = parse_integer(flowfile.get(started_key).text(buffer));
  if (!millis || *millis < 0 || *millis > year_2150) return std::nullopt;
  return TimePoint(std::chrono::milliseconds(*millis));
}

void set_result(FlowFile& flowfile, std::string_view result, std::optional<std::int64_t> expected,
                std::string_view detail = {}) {
  flowfile.set(result_key, result);
  if (expected) flowfile.set(expected_key, DecimalText(*expected).view());
  if (!expected && flowfile.get(expected_key)) flowfile.remove(expected_key);
  if (!detail.empty()) flowfile.set(detail_key, detail);
  if (detail.empty() && flowfile.get(detail_key)) flowfile.remove(detail_key);
}

class EnforceOrder final : public Gathering {
 public:
  explicit EnforceOrder(Setup& setup)
      : group_(setup.expression(group_identifier)),
        order_(setup.text(order_attribute)),
        initial_(setup.expression(initial_order)),
        batch_count_(static_cast<std::size_t>(setup.integer(batch_count))),
        wait_timeout_(setup.duration(wait_timeout)),
        inactive_timeout_(setup.duration(inactive_timeout)),
        success_(setup.relationship("success")),
        overtook_(setup.relationship("overtook")),
        skipped_(setup.relationship("skipped")),
        failure_(setup.relationship("failure")) {
    if (setup.has(maximum_order)) maximum_ = setup.expression(maximum_order);
    if (inactive_timeout_ <= wait_timeout_)
      setup.refuse(inactive_timeout, fmt::format("it must be longer than {}", wait_timeout));
    if (const auto constant = initial_.constant()) parse_order(*constant, initial_order);
    if (const auto constant = maximum_ ? maximum_->constant() : std::nullopt) parse_order(*constant, maximum_order);
  }

  std::size_t flowfiles_per_turn() const override { return batch_count_; }

  std::size_t gather(const Siblings& input, Step& step) const override { return gather_groups(input, {}, step); }

  std::size_t gather_groups(const Siblings& input, std::span<const Siblings> following, Step& step) const override {
    const std::size_t most = std::clamp<std::size_t>(step.room(), 1, batch_count_);
    std::map<std::string, std::vector<Arrival>, std::less<>> groups;
    std::size_t taken = sort_into(groups, input, most, step);
    for (; taken < most && !following.empty(); following = following.subspan(1))
      taken += sort_into(groups, following.front(), most - taken, step);

    BinStore bins(step.state());
    for (auto& [name, arrivals] : groups) admit(digest(name), arrivals, bins, step);
    bins.save();
    return taken;
  }

  /// Waiting flowfiles stay parked at the end of a run with `--once`, since the missing one may come in the next.
  void notice(const Notice& /*notice*/, Step& /*step*/) const override {}

  std::optional<TimePoint> tend(Step& step, bool is_drained) const override {
    BinStore bins(step.state());
    const std::optional<TimePoint> due = work_off(bins, step, is_drained);
    bins.save();
    return due;
  }

 private:
  struct Arrival {
    const Siblings* siblings;
    std::size_t index;
    std::int64_t order;

    FlowFile flowfile() const { return (*siblings)[index]; }
  };

  /// Returns how many it took, of which it has failed those with no group or order.
  std::size_t sort_into(std::map<std::string, std::vector<Arrival>, std::less<>>& groups, const Siblings& input,
                        std::size_t most, Step& step) const {
    const std::size_t count = std::min(input.count, most);
    const Pooled<std::string> name_buffer;
    AttributeValue::Buffer order_buffer;
    FlowFile flowfile = input[0];
    for (std::size_t index = 0; index < count; ++index) {
      flowfile.move_to(input.rows()[index]);
      try {
        const std::string_view name = group_.text(flowfile, *name_buffer);
        if (trim(name).empty()) throw Error("its {} is empty", group_identifier);
        const std::int64_t order = parse_order(flowfile.get(order_).text(order_buffer), order_.name());
        auto group = groups.find(name);
        if (group == groups.end()) group = groups.try_emplace(std::string(name)).first;
        group->second.push_back({&input, index, order});
      } catch (const Error& error) {
        fail(flowfile, error, step);
      }
    }
    return count;
  }

  void fail(FlowFile flowfile, const Error& error, Step& step) const {
    set_result(flowfile, "failure", std::nullopt, error.what());
    step.send_failed(flowfile, failure_, error.what());
  }

  /// The first flowfile of a group decides its initial and maximum order. Returns false if it has failed this one.
  bool fits_group(const Arrival& arrival, OrderedGroup& group, Step& step) const {
    try {
      if (!group.progress) {
        group.progress = Progress{.next = parse_order(initial_.text(arrival.flowfile()), initial_order),
                                  .moved = step.environment().now()};
      }
      std::optional<std::int64_t>& last = group.progress->last;
      if (!maximum_) last.reset();
      if (maximum_ && !last) last = parse_order(maximum_->text(arrival.flowfile()), maximum_order);
      if (last && arrival.order > *last)
        throw Error("its order, {}, is above the group's {} of {}", arrival.order, maximum_order, *last);
      return true;
    } catch (const Error& error) {
      fail(arrival.flowfile(), error, step);
      return false;
    }
  }

  void admit(Uuid id, std::vector<Arrival>& arrivals, BinStore& bins, Step& step) const {
    OrderedGroup group(step.state(), bins, id);
    std::size_t valid = 0;
    for (const Arrival& arrival : arrivals) {
      if (fits_group(arrival, group, step)) arrivals[valid++] = arrival;
    }
    arrivals.resize(valid);
    if (!group.progress) return;
    Progress& progress = *group.progress;
    std::ranges::stable_sort(arrivals, {}, &Arrival::order);

    const TimePoint now = step.environment().now();
    const DecimalText now_text(epoch_millis(now));
    for (const Arrival& arrival : arrivals) {
      const bool has_backlog = !release(group, progress, arrival.order, now, step);
      FlowFile flowfile = arrival.flowfile();
      if (!started_at(flowfile)) flowfile.set(started_key, now_text.view());
      if (!has_backlog && is_due(arrival.order, progress)) {
        send(flowfile, arrival.order, progress, now, step);
      } else {
        set_result(flowfile, "wait", progress.next);
        group.park(flowfile, arrival.order, started_at(flowfile).value_or(now));
      }
    }
    release_and_save(id, group, step);
  }

  static bool is_due(std::int64_t order, const Progress& progress) {
    return order <= std::max(progress.next, progress.timed_out);
  }

  void send(FlowFile& flowfile, std::int64_t order, Progress& progress, TimePoint now, Step& step) const {
    if (order < progress.next) {
      set_result(flowfile, "skipped", progress.next,
                 fmt::format("its order is {}, and the group has got to {}", order, progress.next));
      return step.send(flowfile, skipped_);
    }
    const bool overtakes = order > progress.next;
    set_result(flowfile, overtakes ? "overtook" : "success", overtakes ? std::optional(progress.next) : std::nullopt);
    step.send(flowfile, overtakes ? overtook_ : success_);
    progress.next = order == progress.last ? order : order + 1;
    progress.moved = now;
  }

  /// Sends the waiters whose turn has come, up to the order `highest`. Returns false if some are left for lack of room.
  bool release(OrderedGroup& group, Progress& progress, std::int64_t highest, TimePoint now, Step& step) const {
    while (std::optional<OrderedGroup::Waiter> waiter = group.first_waiter()) {
      if (waiter->order > highest || !is_due(waiter->order, progress)) break;
      if (step.room() == 0) return false;
      group.remove_first_waiter(started_at(waiter->flowfile).value_or(now));
      send(waiter->flowfile, waiter->order, progress, now, step);
    }
    return true;
  }

  /// Returns false if it has left a backlog.
  bool release_and_save(Uuid id, OrderedGroup& group, Step& step) const {
    const bool is_done = !group.progress || release(group, *group.progress, INT64_MAX, step.environment().now(), step);
    if (!is_done) step.state().put(Encoder(OrderedGroup::backlog_prefix).uuid(id).take(), {});
    group.save();
    return is_done;
  }

  /// Does what is due, and returns when more will be.
  std::optional<TimePoint> work_off(BinStore& bins, Step& step, bool is_drained) const {
    Table& state = step.state();
    const TimePoint now = step.environment().now();
    std::size_t done = 0;
    const auto must_yield = [&] { return step.room() == 0 || (done++ > 0 && step.is_overdue()); };

    constexpr std::string_view backlogs = OrderedGroup::backlog_prefix;
    for (auto key = state.first(backlogs); key; key = state.next(backlogs, *key)) {
      if (must_yield()) return now;
      state.erase(*key);
      const Uuid id = Decoder(std::string_view(*key).substr(backlogs.size())).uuid();
      OrderedGroup group(state, bins, id);
      if (!release_and_save(id, group, step)) return now;
    }

    // After a stop or under back pressure, the missing flowfile may be in the queue although the wait has timed out. So
    // timeouts give way to input, but to no more than would take another `Wait Timeout`.
    if (is_drained || !busy_since_) busy_since_ = now;
    const bool heeds_timeouts = is_drained || now - busy_since_.value_or(now) >= wait_timeout_;
    std::optional<TimePoint> due;
    constexpr std::string_view waiters = OrderedGroup::waiter_prefix;
    for (auto key = state.first(waiters); key && !due; key = state.next(waiters, *key)) {
      const OrderedGroup::WaiterKey waiter(*key);
      if (waiter.started + wait_timeout_ > now || !heeds_timeouts) {
        due = std::max(waiter.started + wait_timeout_, now + std::chrono::milliseconds(1));
        continue;
      }
      if (must_yield()) return now;
      state.erase(*key);
      OrderedGroup group(state, bins, waiter.group);
      if (const std::optional<std::int64_t> order = group.order_of(waiter); order && group.progress)
        group.progress->timed_out = std::max(group.progress->timed_out, *order);
      if (!release_and_save(waiter.group, group, step)) return now;
    }

    constexpr std::string_view checks = OrderedGroup::inactivity_prefix;
    for (auto key = state.first(checks); key && heeds_timeouts; key = state.next(checks, *key)) {
      Decoder in(std::string_view(*key).substr(checks.size()));
      if (const TimePoint check_at = in.ordered_time() + inactive_timeout_; check_at > now) {
        due = std::min(due.value_or(check_at), check_at);
        break;
      }
      if (must_yield()) return now;
      state.erase(*key);
      OrderedGroup group(state, bins, in.uuid());
      forget_if_inactive(group, now);
    }

    while (const std::optional<Bin> closed = bins.front()) {
      if (must_yield()) return now;
      remove_part_of(*closed, bins, step);
    }
    return due;
  }

  void forget_if_inactive(OrderedGroup& group, TimePoint now) const {
    if (!group.progress) return;
    const TimePoint active = group.first_waiter() ? now : group.progress->moved;
    if (active + inactive_timeout_ > now) return group.check_inactivity_from(active);
    group.progress.reset();
    group.save();
  }

  /// A closed bin is empty, unless a purge of it was cut short.
  static void remove_part_of(const Bin& closed, BinStore& bins, Step& step) {
    BinMembers members = bins.members(closed);
    const std::optional<MemberRecord> record = closed.load.count > 0 ? members.first() : std::nullopt;
    if (!record) return bins.pop_front();
    members.remove(*record, record->flowfiles.size());
    for (const Siblings& flowfiles : record->flowfiles.groups()) step.fail_all(flowfiles, closed.failure_reason);
  }

  Expression group_;
  AttributeName order_;
  Expression initial_;
  std::optional<Expression> maximum_;
  std::size_t batch_count_;
  Duration wait_timeout_;
  Duration inactive_timeout_;
  Relationship success_;
  Relationship overtook_;
  Relationship skipped_;
  Relationship failure_;
  mutable std::optional<TimePoint> busy_since_;  ///< when no input was waiting, or else when the processor started
};

}  // namespace

Spec enforce_order_spec() {
  using enum PropertyType;
  return {
      .type = "EnforceOrder",
      .summary = "Sends on the flowfiles of each group in the order of a number, and holds those that come early.",
      .details =
          "A flowfile that comes early is parked until its turn. Parked flowfiles and each group's progress are "
          "committed together, so both survive a crash, and a run with `--once` leaves them for the next, with the "
          "exit code 1.\n\n"
          "When a flowfile has waited for `Wait Timeout`, the group gives up on the missing ones before it. That "
          "flowfile and all waiting ones below it leave in order: to `overtook` after a gap, and else to `success`. "
          "While input is queued, which may hold the missing one, timeouts are put off by up to another `Wait "
          "Timeout`.\n\nIn a cluster each node orders its own flowfiles, so balance the connection by the group's "
          "attribute.",
      .properties = {{.name = group_identifier,
                      .summary = "Each group is ordered by itself.",
                      .default_value = "${filename}",
                      .expressions = Expressions::flowfile},
                     {.name = order_attribute,
                      .summary = "The name of the attribute with the order, a whole number of 32 bits.",
                      .required = true},
                     {.name = initial_order,
                      .summary = "The order that a group starts with. It is read from the group's first flowfile.",
                      .default_value = "0",
                      .expressions = Expressions::flowfile},
                     {.name = maximum_order,
                      .summary = "A higher order fails, and a repeat of this one goes to `success` too. It is read "
                                 "from the group's first flowfile.",
                      .expressions = Expressions::flowfile},
                     {.name = batch_count,
                      .summary = "The most flowfiles that are sorted in memory at a time.",
                      .type = integer,
                      .default_value = "1000",
                      .minimum = 1},
                     {wait_timeout, "How long a flowfile waits for the ones before it.", duration, "10 min"},
                     {inactive_timeout,
                      "A group that has not moved for this long, and has no waiting flowfile, starts again from its "
                      "`Initial Order`.",
                      duration, "30 min"}},
      .relationships = {{"success", "Flowfiles whose turn it is."},
                        {"wait",
                         "Nothing takes it, since waiting flowfiles are parked. Leave it unconnected, or loop "
                         "it back as in NiFi."},
                        {"overtook", "Flowfiles that go on after a timeout, although one before them is missing."},
                        {"skipped", "Flowfiles whose turn has passed: repeats, and those that were overtaken."},
                        {"failure", "The group is empty, or an order is no number or is above the maximum."}},
      .writes = {{"EnforceOrder.result", "The relationship that it took."},
                 {"EnforceOrder.startedAt", "When it first came, in milliseconds since 1970. One that it has is kept."},
                 {"EnforceOrder.expectedOrder", "For `overtook` and `skipped`: the order whose turn it was."},
                 {"EnforceOrder.detail", "For `skipped` and `failure`: the reason."}},
      .example = R"({"Group Identifier": "${fragment.identifier}", "Order Attribute": "fragment.index",
                     "Initial Order": 1})",
      .create = construct<EnforceOrder>,
      .keeps_bins = true,
      .nifi = {.old_keys = {{"group-id", group_identifier}}},
  };
}

}  // namespace sluice::standard_module
