#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include <sluice/config/checks/connections.hpp>
#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/queue_settings.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/script_checks.hpp>

namespace sluice::checks {
namespace {

/// For each node, its neighbours in one direction.
using Neighbours = std::vector<std::vector<std::size_t>>;

/// Which nodes a walk from `open` gets to, when it does not go on from `end`.
std::vector<bool> walk(const Neighbours& neighbours, std::vector<std::size_t> open, std::size_t end) {
  std::vector<bool> reached(neighbours.size());
  while (!open.empty()) {
    const std::size_t node = open.back();
    open.pop_back();
    if (!reached[node] && node != end) open.insert(open.end(), neighbours[node].begin(), neighbours[node].end());
    reached[node] = true;
  }
  return reached;
}

bool takes_input(const config::NodeDraft& draft) {
  return draft.form != config::NodeDraft::Form::source && draft.form != config::NodeDraft::Form::unknown;
}

bool is_wait(const config::NodeDraft& draft, const Route& route) {
  using enum config::NodeDraft::Form;
  return route.relationship == "wait" && (draft.form == parking || draft.form == gathering || draft.form == unknown);
}

/// Whether the type says that flowfiles go there when they have failed, or the flow says so by trying them again.
bool means_failure(const Node& node, const std::string& relationship) {
  const auto& declared = node.setup.spec().relationships;
  const auto found = std::ranges::find(declared, relationship, &RelationshipSpec::name);
  return (found != declared.end() && found->is_failure) ||
         std::ranges::count(node.retry.relationships, relationship) > 0;
}

class ConnectionReader {
 public:
  ConnectionReader(config::ConfigReader& reader, std::vector<config::NodeDraft> drafts, bool allow_loose_ends)
      : reader_(reader),
        drafts_(std::move(drafts)),
        allow_loose_ends_(allow_loose_ends),
        next_(drafts_.size()),
        previous_(drafts_.size()),
        has_broken_input_(drafts_.size()),
        has_broken_output_(drafts_.size()) {
    for (config::NodeDraft& draft : drafts_) {
      names_.push_back(draft.part->name);
      const bool is_flows_input =
          draft.part->kind == config::FlattenedFlow::Kind::input && draft.part->scope->parent == nullptr;
      has_entry_ = has_entry_ || is_flows_input || !takes_input(draft);
      if (!draft.node) continue;
      for (const std::string& name : draft.node->setup.relationships()) draft.node->routes.push_back({name});
    }
  }

  void read_connection(const config::FlattenedFlow::Link& link) {
    const config::ConfigReader::GroupGuard in_group(reader_, *link.scope);
    const auto& [place, scope, from, to] = link;
    const Json& json = *place;
    Connection connection{.from = from.value_or(0), .to = to.value_or(0)};
    config::read_queue_settings(reader_, json, connection);

    if (to && drafts_[*to].form == config::NodeDraft::Form::source) {
      reader_.error(*json.find("to"), fmt::format("{} is a source, and takes no input", title(*to)));
    }
    if (from && to) {
      next_[*from].push_back(*to);
      previous_[*to].push_back(*from);
    } else if (to) {
      has_broken_input_[*to] = true;
    }

    auto relationships = read_on(json);
    if (!from) return;
    const Json only_way_out("success");
    if (json.find("on") == nullptr && drafts_[*from].part->is_port()) {
      relationships.push_back(&only_way_out);
    } else if (json.find("on") == nullptr) {
      reader_.error(json, "a connection needs the key \"on\"");
    }
    if (relationships.empty() || !to) has_broken_output_[*from] = true;
    for (const Json* name : relationships) {
      Route* route = find_route(*from, *name);
      if (route == nullptr || !to) continue;
      if (!route->connections.empty() && route->connections.back() == connections_.size()) {
        reader_.error(*name, fmt::format("\"on\" names {} twice", quote(name->text)));
      }
      route->connections.push_back(connections_.size());
    }
    connections_.push_back(connection);
  }

  std::vector<std::string> finish(Flow& flow) {
    for (std::size_t index = 0; index < drafts_.size(); ++index) {
      const config::ConfigReader::GroupGuard in_group(reader_, *drafts_[index].part->scope);
      read_retried(index);
      decide_fates(index);
    }
    for (config::NodeDraft& draft : drafts_) {
      if (draft.node) flow.nodes.push_back(std::move(*draft.node));
    }
    keep_used_connections(flow);
    return std::move(loose_ends_);
  }

 private:
  std::string title(std::size_t node) const { return drafts_[node].part->title(); }

  std::vector<const Json*> read_on(const Json& object) {
    const Json* on = object.find("on");
    if (on != nullptr && on->kind == Json::Kind::array && on->items.empty()) {
      reader_.error(*on, "\"on\" names no relationship");
    }
    return reader_.strings(on);
  }

  void read_retried(std::size_t index) {
    config::NodeDraft& draft = drafts_[index];
    const Json* retry = draft.part->json->find("retry");
    if (retry == nullptr || !draft.node) return;
    if (draft.form != config::NodeDraft::Form::other && draft.form != config::NodeDraft::Form::unknown) {
      reader_.error(*retry,
                    fmt::format("{} {}, so it has nothing to try again; remove \"retry\"", title(index),
                                draft.form == config::NodeDraft::Form::source ? "is a source" : "parks its flowfiles"));
      return;
    }
    auto& retried = draft.node->retry.relationships;
    for (const Json* name : read_on(*retry)) {
      if (find_route(index, *name) != nullptr && std::ranges::count(retried, name->text) == 0)
        retried.push_back(name->text);
    }
  }

  Route* find_route(std::size_t index, const Json& name) {
    config::NodeDraft& draft = drafts_[index];
    if (!draft.node) return nullptr;
    const auto route = std::ranges::find(draft.node->routes, name.text, &Route::relationship);
    if (route != draft.node->routes.end()) return &*route;
    if (draft.is_placeholder || has_open_relationships(draft.node->setup)) {
      draft.node->setup.relationship(name.text);
      return &draft.node->routes.emplace_back(Route{name.text});
    }
    if (draft.relationships_known) {
      const auto& known = draft.node->setup.relationships();
      reader_.error(name, fmt::format("{} has no relationship {}; {}", title(index), quote(name.text),
                                      suggest(name.text, {known.begin(), known.end()})));
      if (misspelling_of(name.text, {known.begin(), known.end()})) has_broken_output_[index] = true;
    }
    return nullptr;
  }

  void decide_fates(std::size_t index) {
    config::NodeDraft& draft = drafts_[index];
    for (const Json* name : reader_.strings(draft.part->json->find("terminate"))) {
      Route* route = find_route(index, *name);
      if (route == nullptr) continue;
      route->disposition = Disposition::terminated;
      if (!route->connections.empty()) {
        reader_.error(*name, fmt::format("{}: {} is both connected and terminated; keep one of the two", title(index),
                                         quote(name->text)));
      }
    }
    if (!draft.node) return;

    if (draft.part->is_port()) return decide_fate_of_port(index);
    for (Route& route : draft.node->routes) {
      if (route.disposition == Disposition::terminated || !route.connections.empty()) continue;
      route.disposition = is_wait(draft, route) ? Disposition::parked : fate_of_loose_end(index, route.relationship);
      loose_ends_.push_back(draft.node->name + "." + route.relationship);
    }
    for (Route& route : draft.node->routes) {
      if (route.disposition == Disposition::parked && draft.is_placeholder) route.disposition = Disposition::terminated;
      if (route.disposition == Disposition::connected && is_wait(draft, route)) park_if_looped(index, route);
    }

    const bool is_fed = !previous_[index].empty() || has_broken_input_[index] || allow_loose_ends_;
    if (is_fed || !takes_input(draft) || draft.node->disabled) return;
    // A flow with no source at all is meant to be fed by a test or by another flow.
    reader_.report(*draft.part->json,
                   {.is_error = false,
                    .message = fmt::format("{} has no input: no connection leads to it", title(index)),
                    .unfinished = has_entry_ ? title(index) : ""});
  }

  void decide_fate_of_port(std::size_t index) {
    const config::FlattenedFlow::Component& port = *drafts_[index].part;
    Node& node = *drafts_[index].node;
    Route& route = node.routes.front();
    if (!route.connections.empty()) {
      if (port.is_terminated)
        reader_.error(*port.json, title(index) + " is both connected and terminated; keep one of the two");
      return;
    }
    route.disposition = Disposition::terminated;
    if (port.is_terminated) return;
    loose_ends_.push_back(node.name + "." + route.relationship);
    if (node.disabled || allow_loose_ends_ || has_broken_output_[index]) return;
    if (port.kind == config::FlattenedFlow::Kind::input) {
      reader_.error(*port.json, title(index) + " leads nowhere; connect it");
    } else if (port.scope->parent != nullptr) {
      reader_.error(*port.json, title(index) + " leads nowhere; connect it, or list it in its group's \"terminate\"");
    } else {
      reader_.warn(
          *port.json,
          title(index) + " has no group around it, so its flowfiles stay queued unless an application takes them");
      node.disabled = true;
    }
  }

  Disposition fate_of_loose_end(std::size_t index, const std::string& relationship) {
    if (equals_ignoring_case(relationship, "failure") || equals_ignoring_case(relationship, "expired")) {
      return Disposition::dead_letter;
    }
    if (allow_loose_ends_ || has_broken_output_[index]) return Disposition::terminated;
    config::NodeDraft& draft = drafts_[index];
    if (means_failure(*draft.node, relationship)) return Disposition::dead_letter;
    const std::string message =
        fmt::format("{}: the relationship {} leads nowhere; connect it, or list it in \"terminate\"", title(index),
                    quote(relationship));
    const bool is_tolerated = config::may_be_invalid(*draft.part);
    reader_.report(*draft.part->json, {.is_error = !is_tolerated, .message = message, .unfinished = title(index)});
    if (is_tolerated && !draft.is_placeholder) draft.become_placeholder(message);
    return Disposition::terminated;
  }

  void park_if_looped(std::size_t index, Route& wait) {
    std::vector<std::size_t> targets;
    targets.reserve(wait.connections.size());
    for (const std::size_t connection : wait.connections) targets.push_back(connections_[connection].to);
    const std::vector<bool> after = walk(next_, targets, index);
    if (!after[index] && drafts_[index].form == config::NodeDraft::Form::gathering) {
      reader_.error(*drafts_[index].part->json,
                    title(index) + " parks its waiting flowfiles, so nothing takes \"wait\"; leave it unconnected");
    }
    if (!after[index]) return;
    wait.disposition = Disposition::parked;
    wait.connections.clear();

    std::vector<bool> skipped = walk(previous_, previous_[index], index);
    for (const std::size_t target : targets) skipped[target] = true;
    std::string names;
    for (std::size_t other = 0; other < drafts_.size() && names.size() < 500; ++other) {
      const auto& node = drafts_[other].node;
      if (other == index || !after[other] || !skipped[other] ||
          (node && node->setup.spec().type == config::funnel_type))
        continue;
      names += (names.empty() ? "" : ", ") + quote(names_[other]);
    }
    if (!names.empty()) {
      reader_.warn(*drafts_[index].part->json,
                   fmt::format("{}: \"wait\" leads back to it, so waiting flowfiles are parked and do not pass {}",
                               title(index), names));
    }
  }

  /// Leaves out the connections that only a `wait` loop used, since waiting flowfiles never enter them. Names the rest.
  void keep_used_connections(Flow& flow) {
    std::vector<std::optional<std::size_t>> places(connections_.size());
    std::vector<std::set<std::string>> relationships(connections_.size());
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> parallels;
    for (const Node& node : flow.nodes) {
      for (const Route& route : node.routes) {
        for (const std::size_t index : route.connections) {
          if (!std::exchange(places[index], 0)) ++parallels[{connections_[index].from, connections_[index].to}];
          relationships[index].insert(route.relationship);
        }
      }
    }
    std::unordered_map<std::string, std::size_t> repeats;
    std::set<std::string> taken;
    for (std::size_t index = 0; index < connections_.size(); ++index) {
      if (!places[index]) continue;
      places[index] = flow.connections.size();
      Connection& connection = flow.connections.emplace_back(connections_[index]);
      std::string ends = fmt::format("{} -> {}", names_[connection.from], names_[connection.to]);
      // Parallel connections are not told apart by their order, or reordering them would swap their queued flowfiles.
      if (parallels[{connection.from, connection.to}] > 1)
        ends += fmt::format(" ({})", fmt::join(relationships[index], ", "));
      // A processor's own name may end in " (2)".
      do {
        const std::size_t repeat = ++repeats[ends];
        connection.name = repeat == 1 ? ends : fmt::format("{} ({})", ends, repeat);
      } while (!taken.insert(connection.name).second);
    }
    for (Node& node : flow.nodes) {
      for (Route& route : node.routes) {
        for (std::size_t& connection : route.connections) connection = *places[connection];
      }
    }
  }

  config::ConfigReader& reader_;
  std::vector<config::NodeDraft> drafts_;
  bool allow_loose_ends_;
  bool has_entry_ = false;  ///< whether a source or one of the flow's own inputs may bring flowfiles
  Names names_;
  std::vector<Connection> connections_;
  Neighbours next_;
  Neighbours previous_;
  /// Nodes with a connection that has an error. If they lack an input or output, that error is the likely cause, so the
  /// lack is not reported.
  std::vector<bool> has_broken_input_;
  std::vector<bool> has_broken_output_;
  std::vector<std::string> loose_ends_;
};

}  // namespace

std::vector<std::string> read_connections(config::ConfigReader& reader, const config::FlattenedFlow& flattened,
                                          std::vector<config::NodeDraft> drafts, bool allow_loose_ends, Flow& flow) {
  ConnectionReader connections(reader, std::move(drafts), allow_loose_ends);
  for (const config::FlattenedFlow::Link& link : flattened.links) connections.read_connection(link);
  return connections.finish(flow);
}

}  // namespace sluice::checks
