#include <algorithm>
#include <set>
#include <tuple>

#include <sluice/actors/provenance/change_detector.hpp>
#include <sluice/actors/provenance/input_index.hpp>
#include <sluice/actors/provenance/provenance_event_builder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::provenance {
namespace {

/// The flowfiles from `first` up to, but without, `end`. If those are all, it moves them out of the transition.
Transition take_part(Transition& transition, std::size_t first, std::size_t end) {
  if (end - first == transition.after.count) return std::move(transition);
  return {transition.before.part(first, end - first), transition.after.part(first, end - first)};
}

/// Any other relationship is a decision of the processor, and so a ROUTE event.
bool is_default_route(std::string_view relationship) {
  return equals_ignoring_case(relationship, "success") || equals_ignoring_case(relationship, "original");
}

}  // namespace

class ProvenanceEventBuilder::Pass {
 public:
  Pass(const ProvenanceEventBuilder& builder, const transactions::Transaction& transaction, TimePoint time,
       std::vector<EventGroup>& groups)
      : builder_(builder), transaction_(transaction), outcome_(transaction.outcome), time_(time), groups_(groups) {
    for (const transactions::InputProgress& progress : transaction.progress) taken_.add(progress.taken);
    for (const auto& [queue, batch] : transaction.unparked) taken_.add(batch);
    for (const LineageOrigin& origin : outcome_.origins) origins_.emplace(origin.seed, origin);
  }

  void build() {
    if (transaction_.node) add_run(builder_.nodes_[*transaction_.node]);
    add_transfers();
    add_deliveries();
    add_drops();
  }

 private:
  /// What the next events have in common.
  struct Context {
    std::string_view processor;
    std::string_view relationship;
    std::string_view details;
    const QueueName* queue = nullptr;  ///< where new flowfiles go
    bool has_transit_uri = false;      ///< as its `details`

    bool operator==(const Context&) const = default;
  };

  /// For each kind, one more than the index of the group that add_change() may still add to, or else zero.
  using OpenGroups = std::array<std::size_t, event_kind_names.size()>;
  using Key = std::tuple<EventKind, Context, Relative, bool>;

  /// `was_input` says that the flowfiles were the processor's input, so a replay can queue them for it again.
  void add(EventKind kind, const Context& context, Transition transition, const Relative& relative, bool was_input) {
    if (const Key key(kind, context, relative, was_input); key != last_key_) {
      last_key_ = key;
      open_groups_ = {};
      const auto type = builder_.types_.find(context.processor);
      EventHeader header{kind,
                         time_,
                         std::string(context.processor),
                         type != builder_.types_.end() ? type->second : std::string(),
                         std::string(context.relationship),
                         std::string(context.details),
                         relative};
      if (context.queue != nullptr) header.replay_into = *context.queue;
      if (was_input) header.replay_into = {QueueName::Kind::inbox, header.processor};
      groups_.push_back({std::move(header)});
    }
    groups_.back().transitions.push_back(std::move(transition));
  }

  void add(EventKind kind, const Context& context, Transition transition, const Relative& relative = {}) {
    const bool was_input = transition.before.traits != nullptr;
    add(kind, context, std::move(transition), relative, was_input);
  }

  /// For what a processor did to its input. Flowfiles with different kinds of event may take turns in one output, and
  /// their order among each other means nothing, so each kind gets one group.
  void add_change(EventKind kind, const Context& context, Transition transition) {
    const auto slot = static_cast<std::size_t>(kind);
    const bool is_open = last_key_ && std::get<Context>(*last_key_) == context;
    if (is_open && open_groups_[slot] > 0)
      return groups_[open_groups_[slot] - 1].transitions.push_back(std::move(transition));
    const OpenGroups earlier = is_open ? open_groups_ : OpenGroups{};
    add(kind, context, std::move(transition));
    open_groups_ = earlier;
    open_groups_[slot] = groups_.size();
  }

  /// For those of the flowfiles from `first` up to `limit` that have new attributes.
  void add_attribute_changes(const Context& context, Transition& transition, std::size_t first, std::size_t limit) {
    while (first < limit) {
      const ChangeRun run = attributes_.changes(transition, first, limit);
      if (run.has_changed) add_change(EventKind::attributes_modified, context, take_part(transition, first, run.end));
      first = run.end;
    }
  }

  void add_run(const NodeInfo& node_info) {
    for (const session::Join& join : outcome_.joins) {
      add(EventKind::join, {node_info.name}, {join.members, join.members}, {Relative::Kind::bundle, join.bundle});
      bundles_.insert(join.bundle);
    }
    for (const Arrival& arrival : outcome_.arrivals) add_for_output(node_info, {node_info.name}, arrival.flowfiles);
    for (const session::DescendantWait& wait : outcome_.descendant_waits)
      add_for_output(node_info, {node_info.name}, wait.flowfile);
    for (const Batch& batch : transaction_.cluster.withheld) {
      for (const Siblings& group : batch.groups()) add_for_output(node_info, {node_info.name}, group);
    }
    for (std::size_t index = 0; index < outcome_.sent.size(); ++index) {
      const Output& output = node_info.outputs[index];
      const Context context{node_info.name, output.relationship, {}, output.queue ? &*output.queue : nullptr};
      add_for_sent(node_info, context, index);
    }
    for (const session::Failure& failure : outcome_.failures) {
      if (!failure.relationship) continue;
      const Output& output = node_info.outputs[failure.relationship->index];
      add_for_output(node_info,
                     {node_info.name, output.relationship, failure.reason, output.queue ? &*output.queue : nullptr},
                     failure.flowfiles);
    }
  }

  /// For all that went to one relationship, each with its transit URI if it has one.
  void add_for_sent(const NodeInfo& node_info, Context context, std::size_t relationship) {
    auto next = outcome_.transit_uris.begin();
    std::uint64_t position = 0;
    for (Siblings rest : outcome_.sent[relationship].groups()) {
      while (rest.count > 0) {
        for (; next != outcome_.transit_uris.end() && next->sent_before[relationship] <= position; ++next) {
          context.details = next->uri;
          context.has_transit_uri = !next->uri.empty();
        }
        std::size_t count = rest.count;
        if (next != outcome_.transit_uris.end()) count = std::min(count, next->sent_before[relationship] - position);
        add_for_output(node_info, context, rest.part(0, count));
        rest = rest.part(count, rest.count - count);
        position += count;
      }
    }
  }

  /// Gives each flowfile the one event that says most about it, or none if it passed through unchanged.
  void add_for_output(const NodeInfo& node_info, const Context& context, const Siblings& siblings) {
    // A bundle may have been stored in the merge's state for a while, but its JOIN is dated when it leaves.
    if (!bundles_.empty() && siblings.count == 1 && bundles_.contains(siblings[0].uuid())) {
      return add(EventKind::join, context, {{}, siblings});
    }
    taken_.match(siblings, [&](Transition transition) {
      if (!transition.before.traits) return add_new(node_info, context, std::move(transition));
      const bool is_outside = node_info.form == Form::sink || context.has_transit_uri;
      const bool is_routed = !context.relationship.empty() && !is_default_route(context.relationship);
      for (std::size_t first = 0, count = transition.after.count; first < count;) {
        const auto [has_new_content, end] = content_changes(transition, first);
        if (has_new_content) {
          add_change(is_outside ? EventKind::fetch : EventKind::content_modified, context,
                     take_part(transition, first, end));
        } else if (is_routed || is_outside) {
          add_change(is_routed ? EventKind::route : EventKind::send, context, take_part(transition, first, end));
        } else {
          add_attribute_changes(context, transition, first, end);
        }
        first = end;
      }
    });
  }

  void add_new(const NodeInfo& node_info, const Context& context, Transition transition) {
    const auto found = origins_.find(transition.after.traits->seed);
    const LineageOrigin origin = found != origins_.end() ? found->second : LineageOrigin{LineageOrigin::Kind::created};
    if (origin.kind == LineageOrigin::Kind::split) {
      add(EventKind::fork, context, std::move(transition), {Relative::Kind::parent, origin.parent});
    } else if (origin.kind == LineageOrigin::Kind::cloned) {
      cloned_by_processor_.insert(origin.seed);
      add(EventKind::clone, context, std::move(transition), {Relative::Kind::original, origin.parent});
    } else {
      const bool is_from_outside =
          node_info.form == Form::source || node_info.form == Form::sink || context.has_transit_uri;
      add(is_from_outside ? EventKind::receive : EventKind::create, context, std::move(transition));
    }
  }

  void add_transfers() {
    for (const transactions::NodeTransfer& transfer : transaction_.cluster.transfers) {
      const Context context{transfer.processor, {}, transfer.details};
      for (const Siblings& group : transfer.batch.groups()) {
        add(transfer.is_sent ? EventKind::send : EventKind::receive, context,
            {transfer.is_sent ? group : Siblings{}, group}, {}, true);
      }
    }
  }

  void add_deliveries() {
    // A waiter whose signal is there already is released by the transaction that brings it.
    InputIndex parked;
    for (const auto& [queue, batch] : transaction_.unparked) parked.add(batch);
    for (const Arrival& arrival : outcome_.arrivals) parked.add(arrival.flowfiles);

    for (const transactions::DeadLetterRemoval& removal : transaction_.dead_letter_removals) {
      const store::DeadLetters& letters = removal.taken;
      const Context context{letters.processor, {}, removal.is_replay ? "from the dead letters" : "purged"};
      for (const Siblings& group : letters.batch->groups()) {
        add(removal.is_replay ? EventKind::replay : EventKind::drop, context, {group, group});
      }
    }
    for (const transactions::Delivery& delivery : transaction_.deliveries) {
      if (delivery.is_retry || delivery.is_relayed) continue;
      const QueueName& queue = delivery.queue->name;
      const std::string& released_to = delivery.entry.relationship;
      for (const Siblings& group : delivery.entry.batch->groups()) {
        const auto origin = origins_.find(group.traits->seed);
        if (!transaction_.node && origin != origins_.end()) {
          add_direct_input(origin->second, *delivery.queue, group);
        } else if (queue.kind == QueueName::Kind::inbox && !released_to.empty()) {
          parked.match(group, [&](Transition transition) {
            if (transition.before.traits)
              add_attribute_changes({queue.name, {}, "released"}, transition, 0, transition.after.count);
          });
        } else if (origin != origins_.end()) {
          add_fan_out(origin->second, queue, group);
        } else if (!transaction_.node && transaction_.dead_letter_removals.empty()) {
          add(EventKind::route, {consumer_of(*delivery.queue), {}, "moved to its queue by hand"}, {group, group});
        }
      }
    }
  }

  /// For flowfiles from Engine::send(), and for replays of past events.
  void add_direct_input(const LineageOrigin& origin, const transactions::QueueState& queue, const Siblings& group) {
    const Context context{consumer_of(queue), {}, {}, &queue.name};
    if (origin.kind != LineageOrigin::Kind::cloned) return add(EventKind::receive, context, {{}, group});
    add(EventKind::replay, context, {{}, group}, {Relative::Kind::original, origin.parent});
  }

  void add_fan_out(const LineageOrigin& origin, const QueueName& queue, const Siblings& group) {
    if (origin.kind != LineageOrigin::Kind::cloned || cloned_by_processor_.contains(origin.seed)) return;
    add(EventKind::clone, {builder_.nodes_[*transaction_.node].name, {}, queue.name, &queue}, {{}, group},
        {Relative::Kind::original, origin.parent});
  }

  std::string_view consumer_of(const transactions::QueueState& queue) const {
    return queue.processor ? std::string_view(builder_.nodes_[*queue.processor].name) : std::string_view();
  }

  void add_drops() {
    const auto end = [&](EventKind kind, const Context& context, const Batch& batch) {
      for (const Siblings& group : batch.groups()) {
        taken_.match(group, [&](Transition transition) {
          // Only the event that begins a flowfile's life has nothing before it.
          const bool was_input = transition.before.traits != nullptr;
          if (!was_input) transition.before = transition.after;
          add(kind, context, std::move(transition), {}, was_input);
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

  const ProvenanceEventBuilder& builder_;
  const transactions::Transaction& transaction_;
  const session::Outcome& outcome_;
  const TimePoint time_;
  std::vector<EventGroup>& groups_;
  std::optional<Key> last_key_;  ///< of the last group
  OpenGroups open_groups_{};

  InputIndex taken_;
  AttributeChangeDetector attributes_;
  std::map<Uuid, LineageOrigin> origins_;
  std::set<Uuid> cloned_by_processor_;
  std::set<Uuid> bundles_;
};

ProvenanceEventBuilder::ProvenanceEventBuilder(const store::Topology& topology) {
  for (const store::Topology::ProcessorInfo& info : topology.processors) {
    types_.emplace(info.name, info.type);
    NodeInfo& node_info = nodes_.emplace_back(NodeInfo{info.name});
    if (info.is_source) node_info.form = info.generates ? Form::generator : Form::source;
    if (info.is_sink) node_info.form = Form::sink;
  }
}

ProvenanceEventBuilder::ProvenanceEventBuilder(const store::Topology& topology, const Flow& flow)
    : ProvenanceEventBuilder(topology) {
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const Node& node = flow.nodes[index];
    NodeInfo& node_info = nodes_[index];
    for (const Route& route : node.routes) {
      Output& output = node_info.outputs.emplace_back(Output{route.relationship});
      if (route.connections.empty()) continue;
      output.queue = {QueueName::Kind::connection, flow.connections[route.connections.front()].name};
    }
  }
}

bool ProvenanceEventBuilder::has_events(const transactions::Transaction& transaction) {
  return !transaction.deliveries.empty() || !transaction.drops.empty() || !transaction.dead_letters.empty() ||
         !transaction.dead_letter_removals.empty() || !transaction.parked.empty() ||
         !transaction.outcome.joins.empty() || !transaction.cluster.transfers.empty();
}

void ProvenanceEventBuilder::build(const transactions::Transaction& transaction, TimePoint time,
                                   std::vector<EventGroup>& groups) const {
  Pass(*this, transaction, time, groups).build();
}

}  // namespace sluice::provenance
