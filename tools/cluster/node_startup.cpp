#include <spdlog/logger.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/cluster/node_startup.hpp>
#include <sluice/tools/cluster/standby.hpp>

namespace sluice::cluster_tools {
namespace {

constexpr Duration retry_delay = std::chrono::seconds(1);

command::ClusterOptions checked(command::ClusterOptions cluster_options) {
  coordination::ClusterAddress::parse(cluster_options.cluster);
  wire::check_node_name(cluster_options.node);
  check_addresses(cluster_options);
  cluster_options.credentials = credentials_path(cluster_options.credentials);
  wire::CredentialsDirectory(cluster_options.credentials).verify(cluster_options.node);
  return cluster_options;
}

}  // namespace

NodeStartup::NodeStartup(const command::RunArguments& arguments, command::StopSignals& signals,
                         std::shared_ptr<spdlog::logger> logger)
    : arguments_(arguments),
      signals_(signals),
      logger_(std::move(logger)),
      options_(checked(arguments.cluster)),
      location_{options_.cluster, options_.credentials, options_.is_network_private},
      address_(location_.address(options_.node)) {}

/// This comes before the data directory is opened, since that migrates it, and an older version then refuses it.
void NodeStartup::check_may_join() {
  const coordination::ClusterRegistry registry = observer_->registry();
  if (!registry.exists()) return;
  const coordination::ClusterSnapshot snapshot = registry.snapshot();
  check_not_revoked(wire::CredentialsDirectory(options_.credentials).verify(options_.node), snapshot.member_list);
  snapshot.member_list.check_upgradable(options_.node, snapshot.live);
}

std::optional<NodeStartup::Joined> NodeStartup::join(const Start& start) {
  for (std::string last_logged; !signals_.requested(); signals_.requested(retry_delay)) {
    try {
      observer_.emplace(address_, [this] { return signals_.requested(); });
      check_may_join();
      return options_.is_standby ? stand_by(start) : join_now(start);
    } catch (const Outage& outage) {
      if (std::exchange(last_logged, outage.what()) != outage.what() && !signals_.requested())
        logger_->warn("cannot join the cluster yet, and will keep trying: {}", printable(outage.what()));
    }
    signals_.take_reload();
  }
  return std::nullopt;
}

std::optional<NodeStartup::Joined> NodeStartup::stand_by(const Start& start) {
  for (std::string last_logged;
       await_takeover(*observer_, options_.node, arguments_.data_directory, signals_, *logger_);) {
    try {
      check_may_join();
      Joined joined = join_now(start);
      logger_->info("this standby has taken over as {}", options_.node);
      return joined;
    } catch (const Revoked&) {
      throw;
    } catch (const Exception& error) {
      if (std::exchange(last_logged, error.what()) != error.what())
        logger_->warn("cannot take over as {} just now: {}", options_.node, printable(error.what()));
    }
    signals_.take_reload();
    signals_.requested(retry_delay);
  }
  return std::nullopt;
}

NodeStartup::Joined NodeStartup::join_now(const Start& start) {
  std::optional<operate::SharedFlow::Latest> latest = read_flow(observer_->registry());
  if (!latest) {
    try {
      return create_with_own_flow(start);
    } catch (const operate::Conflict&) {
      latest = read_flow(observer_->registry());
      if (!latest) throw;
    }
  }
  has_locked_ = false;
  try {
    Joined joined = start_with(*latest, start);
    log_if_file_differs(joined);
    return joined;
  } catch (const Exception& error) {
    // Once the directory is locked, the flow is not to blame.
    const std::optional<operate::SharedFlow::Latest> earlier =
        has_locked_ ? std::nullopt : last_run_before(latest->number);
    if (!earlier) throw;
    try {
      return start_with(*earlier, start);
    } catch (const Outage&) {
      throw;
    } catch (const Exception&) {
      throw Error(error.what());
    }
  }
}

NodeStartup::Joined NodeStartup::create_with_own_flow(const Start& start) {
  if (arguments_.flow.path.empty())
    throw Error("the cluster {} has no flow yet: give its first node a FLOW", address_.text());
  const operate::Revision own = operate::Revision::load(arguments_.flow);
  throw_errors(own.checked.problems);
  return start_with({1, {std::chrono::system_clock::now(), operate::Principal::local().user, "start", own.texts}},
                    start, true);
}

NodeStartup::Joined NodeStartup::start_with(const operate::SharedFlow::Latest& flow, const Start& start,
                                            bool publishes) {
  Joined joined{.revision = operate::Revision::load(arguments_.flow, flow.version.texts)};
  const CheckedFlow& checked = joined.revision.checked;
  try {
    throw_errors(checked.problems);
  } catch (const Exception& error) {
    throw Error("version {} of the cluster's flow cannot run on this node:\n{}", flow.number, error.what());
  }
  joined.revision.number_in_cluster(flow.number);

  // The first flow is published only when its processors have passed their checks, or no node could ever start.
  const auto on_locked = [&] {
    has_locked_ = true;
    if (publishes) publish_flow(observer_->registry(), flow.number, flow.version);
  };
  joined.node = std::make_unique<ClusterMember>(
      ClusterMember::Options{address_, options_, arguments_.data_directory, checked.flow->settings.cluster, flow.number,
                             logger_, on_locked, [this] { return signals_.requested(); }});
  const bool was_forgotten = is_forgotten_directory();
  try {
    start(*checked.flow, joined.node.get());
  } catch (const Exception&) {
    joined.node.reset();
    if (was_forgotten) free_name();
    throw;
  }
  command::print_problems(checked.problems);
  record(joined, flow.version);
  return joined;
}

bool NodeStartup::is_forgotten_directory() {
  if (!observer_->registry().exists()) return false;
  const coordination::ClusterSnapshot snapshot = observer_->registry().snapshot();
  FileSystem files;
  const std::optional<std::string> directory = store::data_directory_identity(files, arguments_.data_directory);
  bool is_forgotten = false;
  for (const auto& [id, entry] : snapshot.member_list.members) {
    if (entry.directory == directory) is_forgotten = entry.departure && snapshot.drain_records.at(id).empty();
  }
  return is_forgotten;
}

/// The engine refuses a forgotten node's work only after the directory has become a new member. That member has
/// nothing, and would keep the name from the new directory that the operator is told to use.
void NodeStartup::free_name() {
  try {
    FileSystem files;
    observer_->registry().forget(options_.node,
                                 store::data_directory_identity(files, arguments_.data_directory).value_or(""));
  } catch (const Exception& error) {
    logger_->debug("the name {} was not freed: {}", options_.node, error.what());
  }
}

std::optional<operate::SharedFlow::Latest> NodeStartup::last_run_before(std::uint64_t number) {
  const operate::Versions versions(operate::ControlDirectory(arguments_.data_directory),
                                   observer_->registry().snapshot().member_list.cluster);
  const std::vector<std::uint64_t> numbers = versions.numbers();
  if (numbers.empty() || numbers.front() >= number) return std::nullopt;
  return operate::SharedFlow::Latest{numbers.front(), versions.read(numbers.front()).value_or(operate::Version{})};
}

void NodeStartup::log_if_file_differs(const Joined& joined) const {
  const std::string& path = arguments_.flow.path;
  if (path.empty()) {
    logger_->info("taking the cluster's flow, version {}", joined.revision.number);
  } else if (!joined.revision.matches_disk(arguments_.flow)) {
    logger_->warn(
        "taking the cluster's flow, version {}, in place of {}, which differs and stays as it is; "
        "`sluice cluster publish` would make it the cluster's",
        joined.revision.number, printable(path));
  }
}

void NodeStartup::record(const Joined& joined, const operate::Version& version) const {
  try {
    location_.save_in(arguments_.data_directory);
    const operate::ControlDirectory directory(arguments_.data_directory);
    const operate::Versions versions(directory, joined.node->flow().identity());
    if (versions.read(joined.revision.number)) return;
    versions.write(joined.revision.number, version);
    operate::AuditLog(directory).add(operate::Principal::local(), {"join", address_.name, joined.revision.number});
  } catch (const std::exception& error) {
    logger_->error("the start cannot be recorded: {}", printable(error.what()));
  }
}

}  // namespace sluice::cluster_tools
