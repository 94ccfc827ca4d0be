#include <algorithm>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/certificate_commands.hpp>
#include <sluice/tools/cluster/cluster_flow.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/cluster/cluster_status.hpp>
#include <sluice/tools/cluster/commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cluster_tools {
namespace {

using coordination::ClusterObserver;
using coordination::ClusterRegistry;
using coordination::ClusterSnapshot;

constexpr Duration retry_delay = std::chrono::seconds(1);

ClusterLocation whereabouts_of(const ClusterArguments& arguments) {
  if (!arguments.cluster.empty())
    return {arguments.cluster, credentials_path(arguments.credentials), arguments.is_network_private};
  ClusterLocation noted = ClusterLocation::load_from(arguments.data_directory);
  if (!arguments.credentials.empty()) noted.credentials = arguments.credentials;
  if (arguments.is_network_private) noted.is_network_private = true;
  return noted;
}

void print(const ClusterArguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}\n", arguments.json ? to_indented_text(json) : text);
}

/// Returns the survey in which the member has left and its session has ended.
ClusterSnapshot await_departure(ClusterObserver& lookout, MemberId member, const std::string& name) {
  for (std::string said;;) {
    std::string waits_for;
    std::optional<Duration> pause;
    try {
      const ClusterRegistry registry = lookout.registry();
      ClusterSnapshot survey = registry.snapshot();
      if (survey.member_list.members.at(member).departure && !survey.live.contains(member)) return survey;
      for (const ClusterStatus::Node& node : ClusterStatus::of({}, survey, registry.reports(survey)).nodes) {
        if (node.id == member) waits_for = node.waits_for;
      }
    } catch (const Outage&) {
      waits_for = "ZooKeeper";
      pause = retry_delay;
    }
    if (!waits_for.empty() && std::exchange(said, waits_for) != waits_for)
      fmt::print(stderr, "{} waits for {}\n", name, printable(waits_for));
    lookout.await_change(pause);
  }
}

void print_departure(const ClusterArguments& arguments, const ClusterSnapshot& survey, MemberId member) {
  const std::string& heir =
      survey.member_list.members.at(survey.member_list.members.at(member).departure->drain_target).name;
  const bool is_forgotten = survey.drain_records.at(member).empty();
  print(arguments,
        Json::object({{"node", arguments.node}, {"state", "left"}, {"heir", heir}, {"forgotten", is_forgotten}}),
        is_forgotten ? fmt::format("{} is forgotten, with all that it held; {} takes its place", arguments.node, heir)
                     : fmt::format("{} has left the cluster, and {} has its work", arguments.node, heir));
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
  const ClusterLocation whereabouts = whereabouts_of(arguments);
  std::vector<std::string> serials;
  for (const wire::Certificate& certificate :
       wire::CredentialsDirectory(whereabouts.credentials).issued(arguments.node))
    serials.push_back(certificate.serial);
  if (serials.empty())
    throw Error("the authority in {} has signed nothing for {}", whereabouts.credentials, arguments.node);
  if (arguments.superseded) serials.pop_back();
  ClusterObserver(whereabouts.address()).registry().revoke(serials);
  print(arguments, Json::object({{"node", arguments.node}, {"revoked", Json::array_of(serials, std::identity())}}),
        fmt::format("revoked {} of {}", command::counted(serials.size(), "certificate"), arguments.node));
  return command::ExitCode::fine;
}

command::ExitCode status_command(const ClusterArguments& arguments) {
  const coordination::ClusterAddress address = whereabouts_of(arguments).address();
  ClusterObserver lookout(address);
  const ClusterRegistry registry = lookout.registry();
  const ClusterSnapshot survey = registry.snapshot();
  const ClusterStatus overview = ClusterStatus::of(address.name, survey, registry.reports(survey));
  fmt::print("{}", arguments.json ? to_indented_text(overview.json()) + "\n" : overview.text());
  return std::ranges::count(overview.nodes, ClusterStatus::State::disconnected, &ClusterStatus::Node::state) > 0
             ? command::ExitCode::failed
             : command::ExitCode::fine;
}

command::ExitCode drain_command(const ClusterArguments& arguments) {
  ClusterObserver lookout(whereabouts_of(arguments).address());
  const MemberId member = lookout.registry().start_drain(arguments.node);
  if (arguments.no_wait) {
    const ClusterSnapshot survey = lookout.registry().snapshot();
    const coordination::MemberList::Entry& entry = survey.member_list.members.at(member);
    if (entry.drains_to && !entry.departure) {
      const std::string& heir = survey.member_list.members.at(*entry.drains_to).name;
      print(arguments, Json::object({{"node", arguments.node}, {"state", "draining"}, {"heir", heir}}),
            fmt::format("{} drains to {}; `sluice cluster status` shows how far it is", arguments.node, heir));
      return command::ExitCode::fine;
    }
  }
  const ClusterSnapshot survey = await_departure(lookout, member, arguments.node);
  print_departure(arguments, survey, member);
  return survey.drain_records.at(member).empty() ? command::ExitCode::failed : command::ExitCode::fine;
}

command::ExitCode forget_command(const ClusterArguments& arguments) {
  ClusterObserver lookout(whereabouts_of(arguments).address());
  const MemberId member = lookout.registry().forget(arguments.node);
  print_departure(arguments, await_departure(lookout, member, arguments.node), member);
  return command::ExitCode::fine;
}

command::ExitCode flow_command(const ClusterArguments& arguments) {
  const coordination::ClusterAddress address = whereabouts_of(arguments).address();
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

  ClusterObserver lookout(whereabouts_of(arguments).address());
  const ClusterRegistry registry = lookout.registry();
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

}  // namespace sluice::cluster_tools
