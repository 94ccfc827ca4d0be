#include <algorithm>

#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/storage/store/cluster_records.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::admin {
namespace {

using Kind = QueueName::Kind;

std::string suggest_among(std::string_view name, const std::vector<std::string>& valid) {
  return valid.empty() ? "there is none" : suggest(name, Names(valid.begin(), valid.end()));
}

}  // namespace

std::string_view kind_name(Kind kind) {
  switch (kind) {
    case Kind::connection:
      return "connection";
    case Kind::inbox:
      return "inbox";
    case Kind::parked:
      return "parked";
    case Kind::outbound:
      return "outbound";
    case Kind::transit:
      break;
  }
  return "transit";
}

std::string label(const QueueName& queue) {
  if (queue.kind == Kind::transit) return std::string(kind_name(queue.kind));
  return queue.kind == Kind::connection ? queue.name : fmt::format("{}:{}", kind_name(queue.kind), queue.name);
}

std::string without_spaces(std::string_view text) {
  std::string tight(text);
  std::erase(tight, ' ');
  return tight;
}

std::vector<const transactions::QueueState*> StoredFlow::listed_queues() const {
  std::vector<const transactions::QueueState*> listed;
  listed.reserve(topology_.connections.size());
  for (const Connection& connection : topology_.connections) {
    listed.push_back(&queues_.at(Kind::connection, connection.name));
  }
  for (const auto& [name, queue] : queues_.all()) {
    if (queue.connection == nullptr && queue.count > 0) listed.push_back(&queue);
  }
  return listed;
}

const transactions::QueueState* StoredFlow::find(std::string_view wanted) const {
  const std::string tight = without_spaces(wanted);
  std::vector<const transactions::QueueState*> near;
  for (const auto& [name, queue] : queues_.all()) {
    if (label(name) == wanted) return &queue;
    if (without_spaces(label(name)) == tight) near.push_back(&queue);
  }
  return near.size() == 1 ? near.front() : nullptr;
}

const transactions::QueueState& StoredFlow::queue(std::string_view wanted) const {
  if (const transactions::QueueState* found = find(wanted)) return *found;
  std::vector<std::string> all;
  std::vector<std::string> of_processor;
  for (const transactions::QueueState* queue : listed_queues()) {
    all.push_back(label(queue->name));
    if (processor_of(*queue) == wanted) of_processor.push_back(all.back());
  }
  throw Error("there is no queue {}; {}", quote(wanted),
              suggest_among(wanted, of_processor.empty() ? all : of_processor));
}

const transactions::QueueState& StoredFlow::destination(std::string_view wanted) const {
  const transactions::QueueState* found = find(wanted);
  if (found == nullptr) found = find(label({Kind::inbox, std::string(wanted)}));
  if (found == nullptr) {
    std::vector<std::string> valid;
    for (const store::Topology::ProcessorInfo& info : topology_.processors) {
      if (!info.is_source) valid.push_back(info.name);
    }
    for (const Connection& connection : topology_.connections) valid.push_back(connection.name);
    throw Error("the flow that last ran here has no queue or processor {}; {}", quote(wanted),
                suggest_among(wanted, valid));
  }
  if (found->name.kind == Kind::parked) {
    throw Error("only a processor parks flowfiles: send them to {} instead", quote(found->name.name));
  }
  if (!found->processor) throw Error("the flow no longer has {}, so nothing would take them from there", quote(wanted));
  if (is_gone(*found)) throw Error("{} is a source, and takes no input", quote(found->name.name));
  return *found;
}

bool StoredFlow::is_gone(const transactions::QueueState& queue) const {
  if (!queue.processor) return queue.name.kind != Kind::transit;
  const store::Topology::ProcessorInfo& info = topology_.processors[*queue.processor];
  if (queue.name.kind != Kind::parked) return info.is_source;
  // In a cluster, others hold flowfiles until another node answers.
  return !queues_.all().contains(store::transit_queue()) && !info.wait && !info.gathers && !info.awaits_descendants;
}

std::string StoredFlow::processor_of(const transactions::QueueState& queue) const {
  if (queue.processor) return topology_.processors[*queue.processor].name;
  if (queue.name.kind != Kind::connection && queue.name.kind != Kind::outbound) return queue.name.name;

  // See Connection::name.
  constexpr std::string_view arrow = " -> ";
  std::string name = queue.name.name.substr(queue.name.name.rfind(arrow) + arrow.size());
  const std::size_t open = name.rfind(" (");
  if (open != std::string::npos && name.ends_with(')') &&
      parse_integer(name.substr(open + 2, name.size() - open - 3))) {
    name.erase(open);
  }
  return name;
}

std::vector<std::string> StoredFlow::bin_states(const std::string& processor) const {
  // The key of a state hides the type, and the topology forgets a processor that has gone.
  static const std::vector<std::string> merges = [] {
    std::vector<std::string> types;
    const Catalog catalog = Catalog::built_in();
    for (const auto& [type, spec] : catalog.specs()) {
      if (spec->keeps_bins) types.push_back(type);
    }
    return types;
  }();
  std::vector<std::string> prefixes{store::groups_prefix(processor)};
  for (const std::string& type : merges) prefixes.push_back(store::state_prefix(processor, type));
  return prefixes;
}

}  // namespace sluice::admin
