#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/storage/store/topology.hpp>

namespace sluice::store {
namespace {

constexpr const char* topology_key = "y";

waiting::WaitRules rules_of(const Flow& flow, std::size_t node, const SignalClaim& claim) {
  waiting::WaitRules rules{claim};
  for (const Route& route : flow.nodes[node].routes) {
    if (route.relationship == "wait") rules.parks = route.disposition == Disposition::parked;
    if (route.relationship != "expired") continue;
    rules.expired_return = route.disposition == Disposition::dead_letter;
    for (const std::size_t connection : route.connections) {
      if (flow.reachable_from(flow.connections[connection].to)[node]) rules.expired_return = true;
    }
  }
  return rules;
}

void encode(Encoder& out, const waiting::WaitRules& rules) {
  const SignalClaim& claim = rules.claim;
  out.text(claim.space).text(claim.identifier).flag(claim.counter.has_value());
  if (claim.counter) out.text(*claim.counter);
  out.flag(claim.own_fragments).flag(claim.is_identifier_fixed).flag(claim.may_be_gate);
  out.flag(rules.parks).flag(rules.expired_return);
}

waiting::WaitRules decode_rules(Decoder& in) {
  return {{std::string(in.text()), std::string(in.text()),
           in.flag() ? std::optional(std::string(in.text())) : std::nullopt, in.flag(), in.flag(), in.flag()},
          in.flag(),
          in.flag()};
}

}  // namespace

Topology Topology::of(const Flow& flow, const std::vector<std::unique_ptr<Processor>>& processors) {
  Topology topology{flow.name, {}, flow.connections, flow.settings.secret_attributes};
  for (std::size_t index = 0; index < flow.nodes.size(); ++index) {
    const Node& node = flow.nodes[index];
    const session::ProcessorProfile profile = session::profile_of(*processors[index]);
    // A Triggered processor counts as one that gathers, since the flowfiles that it holds lie in a bin.
    topology.processors.push_back(
        {node.name, node.setup.spec().type, node.disabled, profile.is_source, profile.generates, profile.is_sink,
         profile.gathers || profile.is_triggered, profile.reassembles, profile.awaits_descendants,
         profile.signal_claim ? std::optional(rules_of(flow, index, *profile.signal_claim)) : std::nullopt});
    ProcessorInfo& info = topology.processors.back();
    for (const Route& route : node.routes) info.relationships.push_back(route.relationship);
    for (const std::string& name : profile.ignored_failures) {
      for (std::string& label : relationships_named(flow, index, name))
        info.ignored_failures.push_back(std::move(label));
    }
    info.primary_only = node.primary_only;
    info.uses_cache = profile.uses_cache;
    info.node_attribute = profile.node_attribute;
    info.consumes = profile.consumes;
    info.has_cluster_state =
        node.primary_only && profile.keeps_state && !info.consumes && !profile.shares_state && !profile.gathers;
  }
  return topology;
}

Topology Topology::read(const Store& store) {
  Topology topology;
  const std::optional<StoredValue> record = store.get(topology_key);
  if (!record) return topology;

  Decoder in(record->bytes);
  topology.name = in.text();
  for (std::size_t left = in.count(); left > 0; --left) {
    topology.processors.push_back({std::string(in.text()), std::string(in.text()), in.flag(), in.flag(), in.flag(),
                                   in.flag(), in.flag(), in.flag(), in.flag(),
                                   in.flag() ? std::optional(decode_rules(in)) : std::nullopt});
  }
  for (std::size_t left = in.count(); left > 0; --left) {
    Connection connection{std::string(in.text()), in.number(), in.number(), in.number(), {in.number()}};
    for (std::size_t more = in.count(); more > 0; --more) {
      connection.prioritizers.push_back(static_cast<Prioritizer>(in.number()));
    }
    if (in.flag()) connection.expire_after = Duration(in.integer());
    topology.connections.push_back(std::move(connection));
  }
  for (std::size_t left = in.at_end() ? 0 : in.count(); left > 0; --left)
    topology.secret_attributes.emplace_back(in.text());
  return topology;
}

void Topology::write(const Store& store, Changes& changes) const {
  Encoder out;
  out.text(name).number(processors.size());
  for (const ProcessorInfo& info : processors) {
    out.text(info.name).text(info.type).flag(info.disabled).flag(info.is_source);
    out.flag(info.generates).flag(info.is_sink).flag(info.gathers);
    out.flag(info.reassembles).flag(info.awaits_descendants).flag(info.wait.has_value());
    if (info.wait) encode(out, *info.wait);
  }
  out.number(connections.size());
  for (const Connection& connection : connections) {
    out.text(connection.name).number(connection.from).number(connection.to);
    out.number(connection.max_count).number(connection.max_size.bytes).number(connection.prioritizers.size());
    for (const Prioritizer prioritizer : connection.prioritizers) out.number(static_cast<std::uint64_t>(prioritizer));
    out.flag(connection.expire_after.has_value());
    if (connection.expire_after) out.integer(connection.expire_after->count());
  }
  if (!secret_attributes.empty()) out.number(secret_attributes.size());
  for (const std::string& attribute : secret_attributes) out.text(attribute);
  StoredValue record{out.take()};
  if (store.get(topology_key).value_or(StoredValue{}).bytes != record.bytes) changes[topology_key] = std::move(record);
}

std::vector<bool> Topology::follows_splits() const {
  std::vector<bool> reassembles;
  reassembles.reserve(processors.size());
  for (const ProcessorInfo& info : processors) reassembles.push_back(info.reassembles);
  return shape().leading_to(reassembles);
}

session::Reachability Topology::shape() const {
  session::Reachability::Edges edges;
  for (const Connection& connection : connections) edges.emplace_back(connection.from, connection.to);
  return {processors.size(), edges};
}

}  // namespace sluice::store
