// Every node as `sluice_node_*`, and the totals as `sluice_cluster_*`. No series of this node alone has either prefix,
// so that no sum over one name counts a flowfile twice.

#include <sluice/tools/api/metrics.hpp>

namespace sluice::api {
namespace {

using Path = std::initializer_list<std::string_view>;

/// Null if it is not there, as a node of another release may leave it out.
const Json& at(const Json& json, Path path) {
  static const Json nothing;
  const Json* found = &json;
  for (const std::string_view key : path) {
    found = found->find(key);
    if (found == nullptr) return nothing;
  }
  return *found;
}

int flag(bool is_set) { return is_set ? 1 : 0; }

/// Of one node or, with no name, of all.
class Figures {
 public:
  Figures(PrometheusText& out, std::string_view node) : out_(out), node_(node) {}

  void add_all(const Json& statistics) {
    add("flowfiles", "Flowfiles that are queued or parked.", {}, at(statistics, {"remaining"}));
    add_exchange(at(statistics, {"exchange"}));
    for (const Json& processor : at(statistics, {"processors"}).items) add_processor(processor);
    for (const Json& queue : at(statistics, {"queues"}).items) {
      const Labels labels{{"queue", at(queue, {"name"}).text}};
      add("queue_flowfiles", "Flowfiles in the queue.", labels, at(queue, {"queued", "count"}));
      add("queue_bytes", "Content bytes in the queue.", labels, at(queue, {"queued", "bytes"}));
    }
  }

 private:
  void add_exchange(const Json& it) {
    count("sent_flowfiles", "Flowfiles sent to other nodes.", {}, at(it, {"flowfiles_sent"}));
    count("received_flowfiles", "Flowfiles received from other nodes.", {}, at(it, {"flowfiles_received"}));
    count("sent_messages", "Messages sent to other nodes.", {}, at(it, {"messages_sent"}));
    count("received_messages", "Messages received from other nodes.", {}, at(it, {"messages_received"}));
    count("sent_bytes", "Bytes sent to other nodes.", {}, at(it, {"bytes_sent"}));
    count("received_bytes", "Bytes received from other nodes.", {}, at(it, {"bytes_received"}));
    add("unconfirmed_transfers", "Transfers that their receiver has yet to confirm.", {}, at(it, {"unconfirmed"}));
  }

  void add_processor(const Json& it) {
    const Labels labels{{"processor", at(it, {"name"}).text}, {"type", at(it, {"type"}).text}};
    count("processor_in_flowfiles", "Flowfiles that the processor has taken.", labels,
          at(it, {"total", "in", "count"}));
    count("processor_out_flowfiles", "Flowfiles that the processor has sent.", labels,
          at(it, {"total", "out", "count"}));
    count("processor_busy_seconds", "Time that the processor has been running.", labels,
          at(it, {"total", "busy_seconds"}));
    count("processor_dead_letters", "Dead letters that the processor has made.", labels,
          at(it, {"total", "dead_letters"}));
    add("processor_parked_flowfiles", "Flowfiles that are parked in the processor, or in its bins.", labels,
        at(it, {"parked"}));
  }

  /// A sum of counters falls when a node is away, which Prometheus would take for a restart. So it is a gauge.
  void count(const std::string& name, std::string_view help, const Labels& labels, const Json& value) {
    add(node_.empty() ? name : name + "_total", help, labels, value);
  }

  void add(const std::string& name, std::string_view help, Labels labels, const Json& value) {
    if (value.kind != Json::Kind::number) return;
    if (!node_.empty()) labels.insert(labels.begin(), {"node", node_});
    out_.add((node_.empty() ? "sluice_cluster_" : "sluice_node_") + name, help, labels, value.text);
  }

  PrometheusText& out_;
  std::string_view node_;
};

}  // namespace

void add_cluster_metrics(PrometheusText& out, const Json& cluster) {
  const std::vector<Json>& nodes = at(cluster, {"nodes"}).items;
  int answering = 0;
  for (const Json& node : nodes) {
    const std::string& name = at(node, {"name"}).text;
    const std::string& state = at(node, {"state"}).text;
    const Labels labels{{"node", name}};
    out.add("sluice_node_connected", "0 if this node gets no heartbeats from that node.", labels,
            flag(state != "disconnected"));
    out.add("sluice_node_draining", "1 while the node offloads its work.", labels, flag(state == "draining"));
    out.add("sluice_node_primary", "1 if it is the primary.", labels, flag(at(node, {"primary"}).text == "true"));
    out.add("sluice_node_flow_version", "The version of the flow that it runs.", labels,
            at(node, {"flow_version"}).text);
    const Json& statistics = at(node, {"statistics"});
    if (statistics.kind == Json::Kind::null) continue;
    ++answering;
    out.add("sluice_node_healthy", "0 while its /health fails.", labels,
            flag(at(statistics, {"troubles"}).items.empty()));
    Figures(out, name).add_all(statistics);
  }
  out.add("sluice_cluster_nodes", "Nodes that have not left.", {}, nodes.size());
  out.add("sluice_cluster_answering_nodes", "Nodes that are included in the totals.", {}, answering);
  Figures(out, "").add_all(at(cluster, {"totals"}));
}

}  // namespace sluice::api
