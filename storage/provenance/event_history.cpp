#include <algorithm>
#include <map>

#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/storage/provenance/lineage_set.hpp>

namespace sluice::provenance {
namespace {

using Order = SegmentReader::Order;

/// Whether the flowfile has all the attributes, or with `for_siblings` whether any of its siblings may have.
bool has_attributes(const FlowFile& flowfile, const AttributeMap& wanted, bool for_siblings) {
  return std::ranges::all_of(wanted, [&](const auto& attribute) {
    const AttributeValue value = flowfile.get(attribute.first);
    AttributeValue::Buffer buffer;
    return (for_siblings && value.is_own) || (value && value.text(buffer) == attribute.second);
  });
}

/// Tests the flowfiles of one block for attributes. It unpacks only the columns of those names.
class AttributeFilter {
 public:
  AttributeFilter(const AttributeMap& wanted, ColumnReader& columns) : wanted_(wanted), columns_(columns) {}

  /// Whether any of them may match. If so, matches() is then about their rows.
  bool may_match(const Siblings& siblings) {
    if (wanted_.empty()) return true;
    if (siblings.traits != traits_) {
      flowfile_.emplace(columns_.with_columns(siblings.traits, wanted_), siblings.rows().front());
      traits_ = siblings.traits;
    }
    return has_attributes(*flowfile_, wanted_, true);
  }

  bool matches(const Row& row) {
    if (!flowfile_) return true;
    flowfile_->move_to(row);
    return has_attributes(*flowfile_, wanted_, false);
  }

 private:
  const AttributeMap& wanted_;
  ColumnReader& columns_;
  std::shared_ptr<const Traits> traits_;
  std::optional<FlowFile> flowfile_;  ///< with `traits_` and the wanted columns
};

/// Filters a block's events in three stages: by header, by group of siblings, and by row.
struct EventFilter {
  std::function<bool(const EventHeader&)> header;
  std::function<bool(const EventHeader&, const Siblings&)> siblings;
  std::function<bool(const EventHeader&, const Siblings&, const Row&, std::uint64_t id)> row;
  /// Returns whether to go on.
  std::function<bool(Event)> take;
  AttributeMap attributes = {};

  bool apply(Order order, const EventRange& range, const std::vector<EventGroup>& groups, ColumnReader& columns) const {
    AttributeFilter by_attributes(attributes, columns);
    const auto nth = [&](std::size_t done, std::size_t count) {
      return order == Order::oldest_first ? done : count - 1 - done;
    };
    std::size_t events_done = 0;
    for (std::size_t groups_done = 0; groups_done < groups.size(); ++groups_done) {
      const auto& [what, transitions] = groups[nth(groups_done, groups.size())];
      const bool is_wanted = header(what);
      for (std::size_t transitions_done = 0; transitions_done < transitions.size(); ++transitions_done) {
        const auto& [before, after] = transitions[nth(transitions_done, transitions.size())];
        const std::size_t count =
            is_wanted && siblings(what, after) && by_attributes.may_match(after) ? after.count : 0;
        for (std::size_t rows_done = 0; rows_done < count; ++rows_done) {
          const std::size_t index = nth(rows_done, count);
          const std::uint64_t id = range.first_id + nth(events_done + rows_done, range.count);
          if (!row(what, after, after.rows()[index], id) || !by_attributes.matches(after.rows()[index])) continue;
          if (!take({id, what, before.traits ? std::optional(columns.flowfile(before, index)) : std::nullopt,
                     columns.flowfile(after, index)}))
            return false;
        }
        events_done += after.count;
      }
    }
    return true;
  }

  auto visitor(Order order) const {
    return [this, order](const EventRange& range, const std::vector<EventGroup>& groups, ColumnReader& columns) {
      return apply(order, range, groups, columns);
    };
  }
};

}  // namespace

EventHistory::EventHistory(const store::Store& store, Environment& environment)
    : state_(EventLogState::read(store)),
      oldest_(environment.time_of_day() - state_.settings.max_age),
      blocks_(store, environment.files()) {}

FoundEvents EventHistory::search(const EventQuery& query) {
  const TimePoint since = std::max(query.since, oldest_);
  std::uint64_t kinds = query.kinds.empty() ? UINT64_MAX : 0;
  for (const EventKind kind : query.kinds) kinds |= 1U << static_cast<unsigned>(kind);
  LineageSet subject;
  if (query.uuid) subject.add(*query.uuid);

  FoundEvents found;
  const EventFilter filter{[&](const EventHeader& header) {
                             return header.time >= since && header.time <= query.until &&
                                    (query.kinds.empty() || query.kinds.contains(header.kind)) &&
                                    (!query.processor || header.processor == *query.processor);
                           },
                           [&](const EventHeader&, const Siblings& siblings) {
                             return !query.uuid || subject.may_have(siblings.traits->seed);
                           },
                           [&](const EventHeader&, const Siblings& siblings, const Row& row, std::uint64_t id) {
                             return id < query.below_id &&
                                    (!query.uuid || subject.has(siblings.traits->seed, row.serial));
                           },
                           [&](Event event) {
                             found.has_more = found.events.size() == query.limit;
                             if (!found.has_more) found.events.push_back(std::move(event));
                             return !found.has_more;
                           },
                           query.attributes};
  blocks_.walk(
      Order::newest_first,
      {[&](const EventRange& range) {
         return range.latest >= since && range.earliest <= query.until && range.first_id < query.below_id;
       },
       [&](const BlockIndex& index) { return (index.kinds & kinds) != 0 && (!query.uuid || subject.may_be_in(index)); },
       filter.visitor(Order::newest_first)});
  std::ranges::reverse(found.events);
  return found;
}

std::optional<Event> EventHistory::event(std::uint64_t id) {
  FoundEvents found = search({.below_id = id + 1, .limit = 1});
  if (found.events.empty() || found.events.front().id != id) return std::nullopt;
  return std::move(found.events.front());
}

FoundEvents EventHistory::lineage(const Uuid& uuid, std::size_t limit) {
  FoundEvents found;
  std::map<std::uint64_t, Event> events;
  std::size_t room = 0;
  const auto keep = [&](Event event) {
    if (room == 0) {
      found.has_more = true;
      return false;
    }
    const std::uint64_t id = event.id;
    if (events.insert(std::pair(id, std::move(event))).second) --room;
    return true;
  };
  const auto is_retained = [&](const EventHeader& header) { return header.time >= oldest_; };

  // A parent's events come before its child's first, so one walk back finds all ancestors.
  LineageSet subject;
  subject.add(uuid);
  LineageSet ancestors = subject;
  LineageSet descendants;
  std::uint64_t first_id = 0;
  const auto went_into_ancestor = [&](const EventHeader& header) {
    return header.relative.kind == Relative::Kind::bundle && ancestors.has(header.relative.id);
  };
  const EventFilter back{is_retained,
                         [&](const EventHeader& header, const Siblings& siblings) {
                           return went_into_ancestor(header) || ancestors.may_have(siblings.traits->seed);
                         },
                         [&](const EventHeader& header, const Siblings& siblings, const Row& row, std::uint64_t) {
                           if (went_into_ancestor(header)) ancestors.add(siblings.traits->seed, row.serial);
                           return ancestors.has(siblings.traits->seed, row.serial);
                         },
                         [&](Event event) {
                           const Relative& relative = event.header.relative;
                           const Uuid seed = event.after.traits()->seed;
                           const std::uint64_t serial = event.after.row().serial;
                           if (subject.has(seed, serial)) {
                             descendants.add(seed, serial);
                             first_id = event.id;
                           }
                           if (relative.kind == Relative::Kind::parent) ancestors.add(relative.id);
                           if (relative.kind == Relative::Kind::original) ancestors.add(relative.id, serial);
                           // A flowfile has no events before its first, except that the members of a merged flowfile
                           // join it earlier.
                           if (!event.before && event.header.kind != EventKind::join) ancestors.remove(seed, serial);
                           return keep(std::move(event)) && !ancestors.empty();
                         }};
  room = limit;
  blocks_.walk(Order::newest_first, {[&](const EventRange& range) { return range.latest >= oldest_; },
                                     [&](const BlockIndex& index) { return ancestors.may_be_in(index); },
                                     back.visitor(Order::newest_first)});

  // The subject may have left no event but those of its children.
  descendants.add(uuid);
  const auto was_split_from_descendant = [&](const EventHeader& header) {
    return header.relative.kind == Relative::Kind::parent && descendants.has(header.relative.id);
  };
  const EventFilter forward{
      is_retained,
      [&](const EventHeader& header, const Siblings& siblings) {
        return was_split_from_descendant(header) || descendants.may_have(siblings.traits->seed) ||
               (header.relative.kind == Relative::Kind::original && descendants.may_have(header.relative.id));
      },
      [&](const EventHeader& header, const Siblings& siblings, const Row& row, std::uint64_t) {
        if (was_split_from_descendant(header) ||
            (header.relative.kind == Relative::Kind::original && descendants.has(header.relative.id, row.serial))) {
          descendants.add(siblings.traits->seed, row.serial);
        }
        return descendants.has(siblings.traits->seed, row.serial);
      },
      [&](Event event) {
        if (const std::optional<Uuid> bundle = event.bundle()) descendants.add(*bundle);
        return keep(std::move(event));
      }};
  // Only a first event shows that no child came before it.
  if (first_id != 0 && (!events.contains(first_id) || events.at(first_id).before)) first_id = 0;
  room = limit;
  blocks_.walk(
      Order::oldest_first,
      {[&](const EventRange& range) { return range.latest >= oldest_ && range.first_id + range.count > first_id; },
       [&](const BlockIndex& index) { return descendants.may_be_in(index); }, forward.visitor(Order::oldest_first)});

  for (auto& [id, event] : events) found.events.push_back(std::move(event));
  return found;
}

}  // namespace sluice::provenance
