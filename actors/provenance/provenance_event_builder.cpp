#include <algorithm>
#include <set>
#include <tuple>

#include <sluice/actors/provenance/input_index.hpp>
#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::provenance {
namespace {

bool has_new_content(const Transition& passing) {
  const auto& [before, after] = passing;
  const bool has_same_rows = before.rows().data() == after.rows().data();
  if (has_same_rows && before.traits->file == after.traits->file && before.traits->head == after.traits->head) {
    return false;
  }
  return before[0].content() != after[0].content();
}

bool has_new_attributes(const Transition& passing) {
  const AttributeLayer* before = passing.before.traits->attributes.get();
  const AttributeLayer* after = passing.after.traits->attributes.get();
  if (before == after) return false;
  // Flowfiles that were read back from the disk have layers of their own, changed or not.
  return (after != nullptr && after->below.get() == before) ||
         passing.before[0].attributes() != passing.after[0].attributes();
}

/// Any other relationship is a choice that the processor has made.
bool is_straight_on(std::string_view relationship) {
  return equals_ignoring_case(relationship, "success") || equals_ignoring_case(relationship, "original");
}

}  // namespace

class ProvenanceEventBuilder::Telling {
 public:
  Telling(const ProvenanceEventBuilder& chronicler, const transactions::Transaction& transaction, TimePoint time,
          std::vector<EventGroup>& runs)
      : chronicler_(chronicler), transaction_(transaction), outcome_(transaction.outcome), time_(time), runs_(runs) {
    for (const transactions::InputProgress& progress : transaction.progress) taken_.add(progress.taken);
    for (const auto& [place, batch] : transaction.unparked) taken_.add(batch);
    for (const LineageOrigin& birth : outcome_.origins) births_.emplace(birth.seed, birth);
  }

  void tell() {
    if (transaction_.node) tell_run(chronicler_.roles_[*transaction_.node]);
    tell_crossings();
    tell_deliveries();
    tell_ends();
  }

 private:
  /// What the next events have in common.
  struct Scene {
    std::string_view processor;
    std::string_view relationship;
    std::string_view details;
    const QueueName* queue = nullptr;  ///< where new flowfiles go

    bool operator==(const Scene&) const = default;
  };

  /// `came_in` says that the flowfiles were the processor's input, and so can be given to it again.
  void add(EventKind kind, const Scene& scene, Transition passing, const Relative& kin, bool came_in) {
    if (const std::tuple heading(kind, scene, kin, came_in); heading != heading_) {
      heading_ = heading;
      const auto type = chronicler_.types_.find(scene.processor);
      EventHeader occasion{kind,
                           time_,
                           std::string(scene.processor),
                           type != chronicler_.types_.end() ? type->second : std::string(),
                           std::string(scene.relationship),
                           std::string(scene.details),
                           kin};
      if (scene.queue != nullptr) occasion.replay_into = *scene.queue;
      if (came_in) occasion.replay_into = {QueueName::Kind::inbox, occasion.processor};
      runs_.push_back({std::move(occasion)});
    }
    runs_.back().transitions.push_back(std::move(passing));
  }

  void add(EventKind kind, const Scene& scene, Transition passing, const Relative& kin = {}) {
    const bool came_in = passing.before.traits != nullptr;
    add(kind, scene, std::move(passing), kin, came_in);
  }

  void tell_run(const Role& role) {
    for (const session::Join& join : outcome_.joins) {
      add(EventKind::join, {role.name}, {join.members, join.members}, {Relative::Kind::bundle, join.bundle});
      bundles_.insert(join.bundle);
    }
    for (const Arrival& arrival : outcome_.arrivals) pass(role, {role.name}, arrival.flowfiles);
    for (const session::DescendantWait& vigil : outcome_.descendant_waits) pass(role, {role.name}, vigil.flowfile);
    for (const Batch& batch : transaction_.cluster.withheld) {
      for (const Siblings& group : batch.groups()) pass(role, {role.name}, group);
    }
    for (std::size_t index = 0; index < outcome_.sent.size(); ++index) {
      const Way& way = role.ways[index];
      const Scene scene{role.name, way.relationship, {}, way.queue ? &*way.queue : nullptr};
      for (const Siblings& group : outcome_.sent[index].groups()) pass(role, scene, group);
    }
    for (const session::Failure& failure : outcome_.failures) {
      if (!failure.relationship) continue;
      const Way& way = role.ways[failure.relationship->index];
      pass(role, {role.name, way.relationship, failure.reason, way.queue ? &*way.queue : nullptr}, failure.flowfiles);
    }
  }

  /// Each flowfile gets the one event that says most, or none if it only went by.
  void pass(const Role& role, const Scene& scene, const Siblings& siblings) {
    // A bundle may have rested in the merge's state, but it begins when it leaves, with the last of its members.
    if (!bundles_.empty() && siblings.count == 1 && bundles_.contains(siblings[0].uuid())) {
      return add(EventKind::join, scene, {{}, siblings});
    }
    taken_.match(siblings, [&](Transition passing) {
      if (!passing.before.traits) return begin(role, scene, std::move(passing));
      const bool is_outside = role.form == Form::sink;
      if (has_new_content(passing)) {
        add(is_outside ? EventKind::fetch : EventKind::content_modified, scene, std::move(passing));
      } else if (!scene.relationship.empty() && !is_straight_on(scene.relationship)) {
        add(EventKind::route, scene, std::move(passing));
      } else if (is_outside) {
        add(EventKind::send, scene, std::move(passing));
      } else if (has_new_attributes(passing)) {
        add(EventKind::attributes_modified, scene, std::move(passing));
      }
    });
  }

  void begin(const Role& role, const Scene& scene, Transition passing) {
    const auto found = births_.find(passing.after.traits->seed);
    const LineageOrigin birth = found != births_.end() ? found->second : LineageOrigin{LineageOrigin::Kind::created};
    if (birth.kind == LineageOrigin::Kind::split) {
      add(EventKind::fork, scene, std::move(passing), {Relative::Kind::parent, birth.parent});
    } else if (birth.kind == LineageOrigin::Kind::cloned) {
      cloned_by_processor_.insert(birth.seed);
      add(EventKind::clone, scene, std::move(passing), {Relative::Kind::original, birth.parent});
    } else {
      const bool is_from_outside = role.form == Form::source || role.form == Form::sink;
      add(is_from_outside ? EventKind::receive : EventKind::create, scene, std::move(passing));
    }
  }

  void tell_crossings() {
    for (const transactions::NodeTransfer& crossing : transaction_.cluster.transfers) {
      const Scene scene{crossing.processor, {}, crossing.details};
      for (const Siblings& group : crossing.batch.groups()) {
        add(crossing.is_sent ? EventKind::send : EventKind::receive, scene,
            {crossing.is_sent ? group : Siblings{}, group}, {}, true);
      }
    }
  }

  void tell_deliveries() {
    // A waiter whose signal is there already is released by the transaction that brings it.
    InputIndex parked;
    for (const auto& [place, batch] : transaction_.unparked) parked.add(batch);
    for (const Arrival& arrival : outcome_.arrivals) parked.add(arrival.flowfiles);

    for (const transactions::DeadLetterRemoval& exhumation : transaction_.dead_letter_removals) {
      const store::DeadLetters& letters = exhumation.taken;
      const Scene scene{letters.processor, {}, exhumation.is_replay ? "from the dead letters" : "purged"};
      for (const Siblings& group : letters.batch->groups()) {
        add(exhumation.is_replay ? EventKind::replay : EventKind::drop, scene, {group, group});
      }
    }
    for (const transactions::Delivery& delivery : transaction_.deliveries) {
      if (delivery.is_retry || delivery.is_relayed) continue;
      const QueueName& queue = delivery.queue->name;
      const std::string& released_to = delivery.entry.relationship;
      for (const Siblings& group : delivery.entry.batch->groups()) {
        const auto birth = births_.find(group.traits->seed);
        if (!transaction_.node && birth != births_.end()) {
          tell_entry(birth->second, *delivery.queue, group);
        } else if (queue.kind == QueueName::Kind::inbox && !released_to.empty()) {
          parked.match(group, [&](Transition passing) {
            if (!passing.before.traits || !has_new_attributes(passing)) return;
            add(EventKind::attributes_modified, {queue.name, {}, "released"}, std::move(passing));
          });
        } else if (birth != births_.end()) {
          tell_fan_out(birth->second, queue, group);
        } else if (!transaction_.node && transaction_.dead_letter_removals.empty()) {
          add(EventKind::route, {consumer_of(*delivery.queue), {}, "moved to its queue by hand"}, {group, group});
        }
      }
    }
  }

  /// Flowfiles that a program has handed in, or copies of past ones.
  void tell_entry(const LineageOrigin& birth, const transactions::QueueState& queue, const Siblings& group) {
    const Scene scene{consumer_of(queue), {}, {}, &queue.name};
    if (birth.kind != LineageOrigin::Kind::cloned) return add(EventKind::receive, scene, {{}, group});
    add(EventKind::replay, scene, {{}, group}, {Relative::Kind::original, birth.parent});
  }

  void tell_fan_out(const LineageOrigin& birth, const QueueName& queue, const Siblings& group) {
    if (birth.kind != LineageOrigin::Kind::cloned || cloned_by_processor_.contains(birth.seed)) return;
    add(EventKind::clone, {chronicler_.roles_[*transaction_.node].name, {}, queue.name, &queue}, {{}, group},
        {Relative::Kind::original, birth.parent});
  }

  std::string_view consumer_of(const transactions::QueueState& queue) const {
    return queue.processor ? std::string_view(chronicler_.roles_[*queue.processor].name) : std::string_view();
  }

  void tell_ends() {
    const auto end = [&](EventKind kind, const Scene& scene, const Batch& batch) {
      for (const Siblings& group : batch.groups()) {
        taken_.match(group, [&](Transition passing) {
          // Only the event that begins a flowfile's life has nothing before it.
          const bool came_in = passing.before.traits != nullptr;
          if (!came_in) passing.before = passing.after;
          add(kind, scene, std::move(passing), {}, came_in);
        });
      }
    };
    for (const auto& [kind, processor, relationship, batch] : transaction_.drops) {
      if (kind == transactions::Drop::Kind::terminated) end(EventKind::drop, {processor, relationship}, batch);
      if (kind == transactions::Drop::Kind::expired) end(EventKind::expire, {processor}, batch);
      if (kind == transactions::Drop::Kind::purged) end(EventKind::drop, {processor, {}, "purged"}, batch);
    }
    for (const store::DeadLetters& letters : transaction_.dead_letters) {
      end(EventKind::dead_letter, {letters.processor, letters.relationship, letters.reason}, *letters.batch);
    }
  }

  const ProvenanceEventBuilder& chronicler_;
  const transactions::Transaction& transaction_;
  const session::Outcome& outcome_;
  const TimePoint time_;
  std::vector<EventGroup>& runs_;
  std::optional<std::tuple<EventKind, Scene, Relative, bool>> heading_;  ///< of the last run

  InputIndex taken_;
  std::map<Uuid, LineageOrigin> births_;
  std::set<Uuid> cloned_by_processor_;
  std::set<Uuid> bundles_;
};

ProvenanceEventBuilder::ProvenanceEventBuilder(const store::Topology& topology) {
  for (const store::Topology::ProcessorInfo& station : topology.processors) {
    types_.emplace(station.name, station.type);
    Role& role = roles_.emplace_back(Role{station.name});
    if (station.is_source) role.form = station.generates ? Form::generator : Form::source;
    if (station.is_sink) role.form = Form::sink;
  }
}

ProvenanceEventBuilder::ProvenanceEventBuilder(const store::Topology& topology, const Flow& flow)
    : ProvenanceEventBuilder(topology) {
  for (std::size_t index = 0; index < roles_.size(); ++index) {
    const Node& node = flow.nodes[index];
    Role& role = roles_[index];
    for (const Route& route : node.routes) {
      Way& way = role.ways.emplace_back(Way{route.relationship});
      if (route.connections.empty()) continue;
      way.queue = {QueueName::Kind::connection, flow.connections[route.connections.front()].name};
    }
  }
}

bool ProvenanceEventBuilder::has_events(const transactions::Transaction& transaction) {
  return !transaction.deliveries.empty() || !transaction.drops.empty() || !transaction.dead_letters.empty() ||
         !transaction.dead_letter_removals.empty() || !transaction.parked.empty() ||
         !transaction.outcome.joins.empty() || !transaction.cluster.transfers.empty();
}

std::size_t ProvenanceEventBuilder::memory_bytes(const transactions::Transaction& transaction) {
  // What comes out shares most of its memory with what went in.
  std::size_t taken = 0;
  for (const transactions::InputProgress& progress : transaction.progress) taken += progress.taken.memory_bytes();
  for (const auto& [place, batch] : transaction.unparked) taken += batch.memory_bytes();
  std::size_t given = 0;
  for (const transactions::Delivery& delivery : transaction.deliveries) given += delivery.entry.batch->memory_bytes();
  for (const Batch& batch : transaction.cluster.withheld) given += batch.memory_bytes();
  for (const transactions::Drop& ending : transaction.drops) given += ending.batch.memory_bytes();
  for (const store::DeadLetters& letters : transaction.dead_letters) given += letters.batch->memory_bytes();
  return sizeof(transactions::Transaction) + std::max(taken, given);
}

void ProvenanceEventBuilder::build(const transactions::Transaction& transaction, TimePoint time,
                                   std::vector<EventGroup>& runs) const {
  Telling(*this, transaction, time, runs).tell();
}

}  // namespace sluice::provenance
