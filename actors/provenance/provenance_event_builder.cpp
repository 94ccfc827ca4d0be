#include <algorithm>
#include <set>
#include <tuple>

#include <sluice/actors/provenance/input_index.hpp>
#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {
namespace {

bool has_new_content(const Passing& passing) {
  const auto& [before, after] = passing;
  const bool has_same_rows = before.rows().data() == after.rows().data();
  if (has_same_rows && before.traits->file == after.traits->file && before.traits->head == after.traits->head) {
    return false;
  }
  return before[0].content() != after[0].content();
}

bool has_new_attributes(const Passing& passing) {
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

class Chronicler::Telling {
 public:
  Telling(const Chronicler& chronicler, const Transaction& transaction, TimePoint time, std::vector<EventRun>& runs)
      : chronicler_(chronicler), transaction_(transaction), outcome_(transaction.outcome), time_(time), runs_(runs) {
    for (const Progress& progress : transaction.progress) taken_.add(progress.taken);
    for (const auto& [place, batch] : transaction.unparked) taken_.add(batch);
    for (const Birth& birth : outcome_.births) births_.emplace(birth.seed, birth);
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
    const PlaceName* queue = nullptr;  ///< where new flowfiles go

    bool operator==(const Scene&) const = default;
  };

  /// `came_in` says that the flowfiles were the processor's input, and so can be given to it again.
  void add(EventKind kind, const Scene& scene, Passing passing, const Kin& kin, bool came_in) {
    if (const std::tuple heading(kind, scene, kin, came_in); heading != heading_) {
      heading_ = heading;
      const auto type = chronicler_.types_.find(scene.processor);
      Occasion occasion{kind,
                        time_,
                        std::string(scene.processor),
                        type != chronicler_.types_.end() ? type->second : std::string(),
                        std::string(scene.relationship),
                        std::string(scene.details),
                        kin};
      if (scene.queue != nullptr) occasion.replay_into = *scene.queue;
      if (came_in) occasion.replay_into = {PlaceName::Kind::inbox, occasion.processor};
      runs_.push_back({std::move(occasion)});
    }
    runs_.back().passings.push_back(std::move(passing));
  }

  void add(EventKind kind, const Scene& scene, Passing passing, const Kin& kin = {}) {
    const bool came_in = passing.before.traits != nullptr;
    add(kind, scene, std::move(passing), kin, came_in);
  }

  void tell_run(const Role& role) {
    for (const Join& join : outcome_.joins) {
      add(EventKind::join, {role.name}, {join.members, join.members}, {Kin::Kind::bundle, join.bundle});
      bundles_.insert(join.bundle);
    }
    for (const Arrival& arrival : outcome_.arrivals) pass(role, {role.name}, arrival.flowfiles);
    for (const Vigil& vigil : outcome_.vigils) pass(role, {role.name}, vigil.flowfile);
    for (const Batch& batch : transaction_.withheld) {
      for (const Siblings& group : batch.groups()) pass(role, {role.name}, group);
    }
    for (std::size_t index = 0; index < outcome_.sent.size(); ++index) {
      const Way& way = role.ways[index];
      const Scene scene{role.name, way.relationship, {}, way.queue ? &*way.queue : nullptr};
      for (const Siblings& group : outcome_.sent[index].groups()) pass(role, scene, group);
    }
    for (const Failure& failure : outcome_.failures) {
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
    taken_.match(siblings, [&](Passing passing) {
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

  void begin(const Role& role, const Scene& scene, Passing passing) {
    const auto found = births_.find(passing.after.traits->seed);
    const Birth birth = found != births_.end() ? found->second : Birth{Birth::Kind::created};
    if (birth.kind == Birth::Kind::split) {
      add(EventKind::fork, scene, std::move(passing), {Kin::Kind::parent, birth.parent});
    } else if (birth.kind == Birth::Kind::cloned) {
      cloned_by_processor_.insert(birth.seed);
      add(EventKind::clone, scene, std::move(passing), {Kin::Kind::original, birth.parent});
    } else {
      const bool is_from_outside = role.form == Form::source || role.form == Form::sink;
      add(is_from_outside ? EventKind::receive : EventKind::create, scene, std::move(passing));
    }
  }

  void tell_crossings() {
    for (const Crossing& crossing : transaction_.crossings) {
      const Scene scene{crossing.processor, {}, crossing.details};
      for (const Siblings& group : crossing.batch.groups()) {
        add(crossing.is_sent ? EventKind::send : EventKind::receive, scene,
            {crossing.is_sent ? group : Siblings{}, group}, {}, true);
      }
    }
  }

  void tell_deliveries() {
    // A waiter whose signal is there already is released by the transaction that brings it.
    Antecedents parked;
    for (const auto& [place, batch] : transaction_.unparked) parked.add(batch);
    for (const Arrival& arrival : outcome_.arrivals) parked.add(arrival.flowfiles);

    for (const Exhumation& exhumation : transaction_.exhumations) {
      const DeadLetters& letters = exhumation.taken;
      const Scene scene{letters.processor, {}, exhumation.is_replay ? "from the dead letters" : "purged"};
      for (const Siblings& group : letters.batch->groups()) {
        add(exhumation.is_replay ? EventKind::replay : EventKind::drop, scene, {group, group});
      }
    }
    for (const Delivery& delivery : transaction_.deliveries) {
      if (delivery.is_retry || delivery.is_relayed) continue;
      const PlaceName& queue = delivery.queue->name;
      const std::string& released_to = delivery.parcel.relationship;
      for (const Siblings& group : delivery.parcel.batch->groups()) {
        const auto birth = births_.find(group.traits->seed);
        if (!transaction_.node && birth != births_.end()) {
          tell_entry(birth->second, *delivery.queue, group);
        } else if (queue.kind == PlaceName::Kind::inbox && !released_to.empty()) {
          parked.match(group, [&](Passing passing) {
            if (!passing.before.traits || !has_new_attributes(passing)) return;
            add(EventKind::attributes_modified, {queue.name, {}, "released"}, std::move(passing));
          });
        } else if (birth != births_.end()) {
          tell_fan_out(birth->second, queue, group);
        } else if (!transaction_.node && transaction_.exhumations.empty()) {
          add(EventKind::route, {consumer_of(*delivery.queue), {}, "moved to its queue by hand"}, {group, group});
        }
      }
    }
  }

  /// Flowfiles that a program has handed in, or copies of past ones.
  void tell_entry(const Birth& birth, const Place& queue, const Siblings& group) {
    const Scene scene{consumer_of(queue), {}, {}, &queue.name};
    if (birth.kind != Birth::Kind::cloned) return add(EventKind::receive, scene, {{}, group});
    add(EventKind::replay, scene, {{}, group}, {Kin::Kind::original, birth.parent});
  }

  void tell_fan_out(const Birth& birth, const PlaceName& queue, const Siblings& group) {
    if (birth.kind != Birth::Kind::cloned || cloned_by_processor_.contains(birth.seed)) return;
    add(EventKind::clone, {chronicler_.roles_[*transaction_.node].name, {}, queue.name, &queue}, {{}, group},
        {Kin::Kind::original, birth.parent});
  }

  std::string_view consumer_of(const Place& queue) const {
    return queue.station ? std::string_view(chronicler_.roles_[*queue.station].name) : std::string_view();
  }

  void tell_ends() {
    const auto end = [&](EventKind kind, const Scene& scene, const Batch& batch) {
      for (const Siblings& group : batch.groups()) {
        taken_.match(group, [&](Passing passing) {
          // Only the event that begins a flowfile's life has nothing before it.
          const bool came_in = passing.before.traits != nullptr;
          if (!came_in) passing.before = passing.after;
          add(kind, scene, std::move(passing), {}, came_in);
        });
      }
    };
    for (const auto& [kind, processor, relationship, batch] : transaction_.endings) {
      if (kind == Ending::Kind::terminated) end(EventKind::drop, {processor, relationship}, batch);
      if (kind == Ending::Kind::expired) end(EventKind::expire, {processor}, batch);
      if (kind == Ending::Kind::purged) end(EventKind::drop, {processor, {}, "purged"}, batch);
    }
    for (const DeadLetters& letters : transaction_.dead_letters) {
      end(EventKind::dead_letter, {letters.processor, letters.relationship, letters.reason}, *letters.batch);
    }
  }

  const Chronicler& chronicler_;
  const Transaction& transaction_;
  const Outcome& outcome_;
  const TimePoint time_;
  std::vector<EventRun>& runs_;
  std::optional<std::tuple<EventKind, Scene, Kin, bool>> heading_;  ///< of the last run

  Antecedents taken_;
  std::map<Uuid, Birth> births_;
  std::set<Uuid> cloned_by_processor_;
  std::set<Uuid> bundles_;
};

Chronicler::Chronicler(const Topology& topology) {
  for (const Topology::Station& station : topology.stations) {
    types_.emplace(station.name, station.type);
    Role& role = roles_.emplace_back(Role{station.name});
    if (station.is_source) role.form = station.generates ? Form::generator : Form::source;
    if (station.is_sink) role.form = Form::sink;
  }
}

Chronicler::Chronicler(const Topology& topology, const Flow& flow) : Chronicler(topology) {
  for (std::size_t index = 0; index < roles_.size(); ++index) {
    const Node& node = flow.nodes[index];
    Role& role = roles_[index];
    for (const Route& route : node.routes) {
      Way& way = role.ways.emplace_back(Way{route.relationship});
      if (route.connections.empty()) continue;
      way.queue = {PlaceName::Kind::connection, flow.connections[route.connections.front()].name};
    }
  }
}

bool Chronicler::concerns(const Transaction& transaction) {
  return !transaction.deliveries.empty() || !transaction.endings.empty() || !transaction.dead_letters.empty() ||
         !transaction.exhumations.empty() || !transaction.parked.empty() || !transaction.outcome.joins.empty() ||
         !transaction.crossings.empty();
}

std::size_t Chronicler::memory_bytes(const Transaction& transaction) {
  // What comes out shares most of its memory with what went in.
  std::size_t taken = 0;
  for (const Progress& progress : transaction.progress) taken += progress.taken.memory_bytes();
  for (const auto& [place, batch] : transaction.unparked) taken += batch.memory_bytes();
  std::size_t given = 0;
  for (const Delivery& delivery : transaction.deliveries) given += delivery.parcel.batch->memory_bytes();
  for (const Batch& batch : transaction.withheld) given += batch.memory_bytes();
  for (const Ending& ending : transaction.endings) given += ending.batch.memory_bytes();
  for (const DeadLetters& letters : transaction.dead_letters) given += letters.batch->memory_bytes();
  return sizeof(Transaction) + std::max(taken, given);
}

void Chronicler::tell(const Transaction& transaction, TimePoint time, std::vector<EventRun>& runs) const {
  Telling(*this, transaction, time, runs).tell();
}

}  // namespace sluice
