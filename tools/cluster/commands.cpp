#include <algorithm>
#include <memory>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/certificate_commands.hpp>
#include <sluice/tools/cluster/cluster_flow.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/cluster/cluster_status.hpp>
#include <sluice/tools/cluster/commands.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cluster_tools {
namespace {

using coordination::ClusterObserver;
using coordination::ClusterRegistry;
using coordination::ClusterSnapshot;

constexpr Duration retry_delay = std::chrono::seconds(1);

ClusterLocation location_of(const ClusterArguments& arguments) {
  if (!arguments.cluster.empty())
    return {arguments.cluster, credentials_path(arguments.credentials), arguments.is_network_private};
  ClusterLocation saved = ClusterLocation::load_from(arguments.data_directory);
  if (!arguments.credentials.empty()) saved.credentials = arguments.credentials;
  if (arguments.is_network_private) saved.is_network_private = true;
  return saved;
}

void print(const ClusterArguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}\n", arguments.json ? to_indented_text(json) : text);
}

/// Returns the snapshot in which the member has left and its session has ended.
ClusterSnapshot await_departure(ClusterObserver& observer, MemberId member, const std::string& name) {
  for (std::string last_logged;;) {
    std::string waits_for;
    std::optional<Duration> pause;
    try {
      const ClusterRegistry registry = observer.registry();
      ClusterSnapshot snapshot = registry.snapshot();
      if (snapshot.member_list.members.at(member).departure && !snapshot.live.contains(member)) return snapshot;
      for (const ClusterStatus::Node& node : ClusterStatus::of({}, snapshot, registry.reports(snapshot)).nodes) {
        if (node.id == member) waits_for = node.waits_for;
      }
    } catch (const Outage&) {
      waits_for = "ZooKeeper";
      pause = retry_delay;
    }
    if (!waits_for.empty() && std::exchange(last_logged, waits_for) != waits_for)
      fmt::print(stderr, "{} waits for {}\n", name, printable(waits_for));
    observer.await_change(pause);
  }
}

void print_departure(const ClusterArguments& arguments, const ClusterSnapshot& snapshot, MemberId member) {
  const std::string& drain_target =
      snapshot.member_list.members.at(snapshot.member_list.members.at(member).departure->drain_target).name;
  const bool is_forgotten = snapshot.drain_records.at(member).empty();
  print(
      arguments,
      Json::object({{"node", arguments.node}, {"state", "left"}, {"heir", drain_target}, {"forgotten", is_forgotten}}),
      is_forgotten
          ? fmt::format("{} is forgotten, with all that it held; {} takes its place", arguments.node, drain_target)
          : fmt::format("{} has left the cluster, and {} has its work", arguments.node, drain_target));
}

}  // namespace

command::ExitCode init_command(const ClusterArguments& arguments) {
  return cluster_init_command(credentials_path(arguments.credentials), arguments.nodes, arguments.json);
}

command::ExitCode renew_command(const ClusterArguments& arguments) {
  return cluster_renew_command(credentials_path(arguments.credentials), arguments.node, arguments.json);
}

command::ExitCode revoke_command(const ClusterArguments& arguments) {
  wire::check_node_name(arguments.node);
  const ClusterLocation location = location_of(arguments);
  std::vector<std::string> serials;
  for (const wire::Certificate& certificate : wire::CredentialsDirectory(location.credentials).issued(arguments.node))
    serials.push_back(certificate.serial);
  if (serials.empty())
    throw Error("the authority in {} has signed nothing for {}", location.credentials, arguments.node);
  if (arguments.superseded) serials.pop_back();
  ClusterObserver(location.address()).registry().revoke(serials);
  print(arguments, Json::object({{"node", arguments.node}, {"revoked", Json::array_of(serials, std::identity())}}),
        fmt::format("revoked {} of {}", command::counted(serials.size(), "certificate"), arguments.node));
  return command::ExitCode::fine;
}

command::ExitCode status_command(const ClusterArguments& arguments) {
  const coordination::ClusterAddress address = location_of(arguments).address();
  ClusterObserver observer(address);
  const ClusterRegistry registry = observer.registry();
  const ClusterSnapshot snapshot = registry.snapshot();
  const ClusterStatus status = ClusterStatus::of(address.name, snapshot, registry.reports(snapshot));
  fmt::print("{}", arguments.json ? to_indented_text(status.json()) + "\n" : status.text());
  return std::ranges::count(status.nodes, ClusterStatus::State::disconnected, &ClusterStatus::Node::state) > 0
             ? command::ExitCode::failed
             : command::ExitCode::fine;
}

command::ExitCode drain_command(const ClusterArguments& arguments) {
  ClusterObserver observer(location_of(arguments).address());
  const MemberId member = observer.registry().start_drain(arguments.node);
  if (arguments.no_wait) {
    const ClusterSnapshot snapshot = observer.registry().snapshot();
    const coordination::MemberList::Entry& entry = snapshot.member_list.members.at(member);
    if (entry.drains_to && !entry.departure) {
      const std::string& drain_target = snapshot.member_list.members.at(*entry.drains_to).name;
      print(arguments, Json::object({{"node", arguments.node}, {"state", "draining"}, {"heir", drain_target}}),
            fmt::format("{} drains to {}; `sluice cluster status` shows how far it is", arguments.node, drain_target));
      return command::ExitCode::fine;
    }
  }
  const ClusterSnapshot snapshot = await_departure(observer, member, arguments.node);
  print_departure(arguments, snapshot, member);
  return snapshot.drain_records.at(member).empty() ? command::ExitCode::failed : command::ExitCode::fine;
}

command::ExitCode forget_command(const ClusterArguments& arguments) {
  ClusterObserver observer(location_of(arguments).address());
  const MemberId member = observer.registry().forget(arguments.node);
  print_departure(arguments, await_departure(observer, member, arguments.node), member);
  return command::ExitCode::fine;
}

command::ExitCode flow_command(const ClusterArguments& arguments) {
  const coordination::ClusterAddress address = location_of(arguments).address();
  const std::optional<operate::SharedFlow::Latest> latest = read_flow(ClusterObserver(address).registry());
  if (!latest) throw Error("the cluster {} has no flow: check the name, or start its first node", address.text());
  Json group_files = Json::object();
  for (const auto& [name, text] : latest->version.texts) {
    if (!name.empty()) group_files.add(name, text);
  }
  const std::string& text = latest->version.texts.at("");
  const Json json = Json::object({{"version", latest->number}, {"text", text}, {"group_files", group_files}});
  fmt::print("{}", arguments.json ? to_indented_text(json) + "\n" : text);
  return command::ExitCode::fine;
}

command::ExitCode publish_command(const ClusterArguments& arguments) {
  if (arguments.flow.path.empty()) throw Error("FLOW: the path is empty");
  const operate::Revision revision = operate::Revision::load(arguments.flow);
  command::print_problems(revision.checked.problems);
  if (!revision.checked.flow) return command::ExitCode::not_started;

  ClusterObserver observer(location_of(arguments).address());
  const ClusterRegistry registry = observer.registry();
  registry.snapshot();
  operate::SharedFlow::Latest latest = read_flow(registry).value_or(operate::SharedFlow::Latest{});
  const bool is_new = latest.version.texts != revision.texts;
  if (is_new)
    publish_flow(registry, ++latest.number,
                 {std::chrono::system_clock::now(), operate::Principal::local().user, "publish", revision.texts});
  print(arguments, Json::object({{"version", latest.number}, {"changed", is_new}}),
        fmt::format("{} is version {} of the cluster's flow{}", printable(arguments.flow.path), latest.number,
                    is_new ? "" : " already"));
  return command::ExitCode::fine;
}

void add_cluster_commands(command::Command sluice) {
  using command::Command;
  using Perform = command::ExitCode (*)(const ClusterArguments&);
  const auto arguments = std::make_shared<ClusterArguments>();
  const Command cluster = sluice.subcommand("cluster", "Set up, show or change a cluster");
  cluster.require_subcommands(1, 1);

  const auto add = [&](const char* name, const char* help, Perform perform) {
    const Command added = cluster.subcommand(name, help);
    command::add_path(added, "--certs", "DIR", arguments->credentials,
                      "The cluster's certificates (default: ./sluice-cluster)");
    command::add_json(added, arguments->json);
    added.on_run([arguments, perform] { return perform(*arguments); });
    return added;
  };
  const auto add_online = [&](const char* name, const char* help, Perform perform) {
    const Command added = add(name, help, perform);
    command::add_path(added, "--cluster", "HOSTS/NAME", arguments->cluster, "The cluster, as for `run`");
    added.flag("--private-network", arguments->is_network_private, "Connect to ZooKeeper without TLS, as for `run`");
    command::add_path(added, "--data", "DIR", arguments->data_directory,
                      "Instead of --cluster, the data directory of one of its nodes (default: ./sluice-data)");
    return added;
  };

  add("init", "Create the certificate authority, and certificates for nodes", init_command)
      .option("NODE", arguments->nodes, "The nodes' names (default: node1 node2 node3)");
  const Command renew = add("renew", "Give a node a new key and certificate", renew_command);
  const Command revoke = add_online("revoke", "Revoke a node's certificates", revoke_command);
  revoke.flag("--superseded", arguments->superseded, "Only those from before its last renewal");
  add_online("status", "Show the nodes", status_command);
  const Command drain = add_online("drain", "Offload a node's work to another node, and remove it", drain_command);
  drain.flag("--no-wait", arguments->no_wait, "Return once the request is recorded");
  const Command forget = add_online("forget", "Remove a node whose disk is lost", forget_command);
  for (const Command each : {renew, revoke, drain, forget})
    each.option("NODE", arguments->node, "The node's name").required();
  add_online("flow", "Print the cluster's flow file", flow_command);
  command::add_flow(add_online("publish", "Make a file the cluster's next flow", publish_command), arguments->flow);
}

}  // namespace sluice::cluster_tools
