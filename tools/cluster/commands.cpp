#include <algorithm>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/certificate_commands.hpp>
#include <sluice/tools/cluster/cluster_flow.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/cluster/cluster_status.hpp>
#include <sluice/tools/cluster/commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::clustering {
namespace {

using coordination::Lookout;
using coordination::Registry;
using coordination::Survey;

constexpr Duration retry_delay = std::chrono::seconds(1);

Whereabouts whereabouts_of(const Arguments& arguments) {
  if (!arguments.cluster.empty())
    return {arguments.cluster, credentials_path(arguments.credentials), arguments.is_network_private};
  Whereabouts noted = Whereabouts::noted_in(arguments.data_directory);
  if (!arguments.credentials.empty()) noted.credentials = arguments.credentials;
  if (arguments.is_network_private) noted.is_network_private = true;
  return noted;
}

void print(const Arguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}\n", arguments.json ? to_indented_text(json) : text);
}

/// Returns the survey in which the member has left and its session has ended.
Survey await_departure(Lookout& lookout, MemberId member, const std::string& name) {
  for (std::string said;;) {
    std::string waits_for;
    std::optional<Duration> pause;
    try {
      const Registry registry = lookout.registry();
      Survey survey = registry.survey();
      if (survey.roster.members.at(member).departure && !survey.live.contains(member)) return survey;
      for (const Overview::Node& node : Overview::of({}, survey, registry.reports(survey)).nodes) {
        if (node.id == member) waits_for = node.waits_for;
      }
    } catch (const Outage&) {
      waits_for = "ZooKeeper";
      pause = retry_delay;
    }
    if (!waits_for.empty() && std::exchange(said, waits_for) != waits_for)
      fmt::print(stderr, "{} waits for {}\n", name, printable(waits_for));
    lookout.await_news(pause);
  }
}

void print_departure(const Arguments& arguments, const Survey& survey, MemberId member) {
  const std::string& heir = survey.roster.members.at(survey.roster.members.at(member).departure->heir).name;
  const bool is_forgotten = survey.testaments.at(member).empty();
  print(arguments,
        Json::object({{"node", arguments.node}, {"state", "left"}, {"heir", heir}, {"forgotten", is_forgotten}}),
        is_forgotten ? fmt::format("{} is forgotten, with all that it held; {} takes its place", arguments.node, heir)
                     : fmt::format("{} has left the cluster, and {} has its work", arguments.node, heir));
}

}  // namespace

ExitCode init_command(const Arguments& arguments) {
  return cluster_init_command(credentials_path(arguments.credentials), arguments.nodes, arguments.json);
}

ExitCode renew_command(const Arguments& arguments) {
  return cluster_renew_command(credentials_path(arguments.credentials), arguments.node, arguments.json);
}

ExitCode revoke_command(const Arguments& arguments) {
  check_node_name(arguments.node);
  const Whereabouts whereabouts = whereabouts_of(arguments);
  std::vector<std::string> serials;
  for (const Certificate& certificate : CredentialsDirectory(whereabouts.credentials).issued(arguments.node))
    serials.push_back(certificate.serial);
  if (serials.empty())
    throw Error("the authority in {} has signed nothing for {}", whereabouts.credentials, arguments.node);
  if (arguments.superseded) serials.pop_back();
  Lookout(whereabouts.address()).registry().revoke(serials);
  print(arguments, Json::object({{"node", arguments.node}, {"revoked", Json::array_of(serials, std::identity())}}),
        fmt::format("revoked {} of {}", counted(serials.size(), "certificate"), arguments.node));
  return ExitCode::fine;
}

ExitCode status_command(const Arguments& arguments) {
  const coordination::ClusterAddress address = whereabouts_of(arguments).address();
  Lookout lookout(address);
  const Registry registry = lookout.registry();
  const Survey survey = registry.survey();
  const Overview overview = Overview::of(address.name, survey, registry.reports(survey));
  fmt::print("{}", arguments.json ? to_indented_text(overview.json()) + "\n" : overview.text());
  return std::ranges::count(overview.nodes, Overview::State::disconnected, &Overview::Node::state) > 0
             ? ExitCode::failed
             : ExitCode::fine;
}

ExitCode drain_command(const Arguments& arguments) {
  Lookout lookout(whereabouts_of(arguments).address());
  const MemberId member = lookout.registry().start_drain(arguments.node);
  if (arguments.no_wait) {
    const Survey survey = lookout.registry().survey();
    const coordination::Roster::Entry& entry = survey.roster.members.at(member);
    if (entry.drains_to && !entry.departure) {
      const std::string& heir = survey.roster.members.at(*entry.drains_to).name;
      print(arguments, Json::object({{"node", arguments.node}, {"state", "draining"}, {"heir", heir}}),
            fmt::format("{} drains to {}; `sluice cluster status` shows how far it is", arguments.node, heir));
      return ExitCode::fine;
    }
  }
  const Survey survey = await_departure(lookout, member, arguments.node);
  print_departure(arguments, survey, member);
  return survey.testaments.at(member).empty() ? ExitCode::failed : ExitCode::fine;
}

ExitCode forget_command(const Arguments& arguments) {
  Lookout lookout(whereabouts_of(arguments).address());
  const MemberId member = lookout.registry().forget(arguments.node);
  print_departure(arguments, await_departure(lookout, member, arguments.node), member);
  return ExitCode::fine;
}

ExitCode flow_command(const Arguments& arguments) {
  const coordination::ClusterAddress address = whereabouts_of(arguments).address();
  const std::optional<SharedFlow::Latest> latest = read_flow(Lookout(address).registry());
  if (!latest) throw Error("the cluster {} has no flow: check the name, or start its first node", address.text());
  Json group_files = Json::object();
  for (const auto& [name, text] : latest->version.texts) {
    if (!name.empty()) group_files.add(name, text);
  }
  const std::string& text = latest->version.texts.at("");
  const Json json = Json::object({{"version", latest->number}, {"text", text}, {"group_files", group_files}});
  fmt::print("{}", arguments.json ? to_indented_text(json) + "\n" : text);
  return ExitCode::fine;
}

ExitCode publish_command(const Arguments& arguments) {
  if (arguments.flow.path.empty()) throw Error("FLOW: the path is empty");
  const Revision revision = Revision::load(arguments.flow);
  print_problems(revision.checked.problems);
  if (!revision.checked.flow) return ExitCode::not_started;

  Lookout lookout(whereabouts_of(arguments).address());
  const Registry registry = lookout.registry();
  registry.survey();
  SharedFlow::Latest latest = read_flow(registry).value_or(SharedFlow::Latest{});
  const bool is_new = latest.version.texts != revision.texts;
  if (is_new)
    publish_flow(registry, ++latest.number,
                 {std::chrono::system_clock::now(), Agent::local().user, "publish", revision.texts});
  print(arguments, Json::object({{"version", latest.number}, {"changed", is_new}}),
        fmt::format("{} is version {} of the cluster's flow{}", printable(arguments.flow.path), latest.number,
                    is_new ? "" : " already"));
  return ExitCode::fine;
}

}  // namespace sluice::clustering
