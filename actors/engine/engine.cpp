#include <spdlog/logger.h>

#include <sluice/actors/admin/parked_flowfiles.hpp>
#include <sluice/actors/engine/caller_errors.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/engine/engine_supervisor.hpp>
#include <sluice/actors/engine/ports/application_ports.hpp>
#include <sluice/actors/engine/ports/input_listener.hpp>
#include <sluice/actors/host/simulation.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice {
namespace {

/// For the input ports to store what they have accepted. Only one that is held up takes it all.
constexpr Duration last_call = std::chrono::seconds(1);

/// It outlives every engine, as the content of a handover may.
Environment& real_environment() {
  static auto* const environment = new SystemEnvironment;
  return *environment;
}

}  // namespace

struct Engine::Parts {
  Parts(Engine& engine, Flow flow, EngineOptions engine_options)
      : options(std::move(engine_options)),
        ports(engine, options),
        keeper(ports.bind(std::move(flow)), options, environment, journal) {}

  void stop(bool commit) {
    ports.shut(commit ? last_call : Duration{});
    keeper.stop(commit);
    if (const std::size_t sends = ports.close(); sends > 0 && commit) {
      journal.logger().error("the engine stopped with no room for {} of the application's sends", sends);
    }
  }

  const EngineOptions options;
  engine::ApplicationPorts ports;
  Environment& environment = options.environment != nullptr  ? *options.environment
                             : options.simulation != nullptr ? options.simulation->environment()
                                                             : real_environment();
  metrics::BulletinLog journal{options.logger};
  engine::EngineSupervisor keeper;
};

Engine::Engine(Flow flow, EngineOptions options) try
    : parts_(std::make_unique<Parts>(*this, std::move(flow), std::move(options))) {
  // Not before, since an output may call the engine at once.
  parts_->keeper.start();
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

Engine::~Engine() { stop(); }

InputPort& Engine::input(std::string_view port) { return parts_->ports.input(port); }

void Engine::send(std::string_view processor, const std::vector<Input>& inputs) try {
  const std::string name(processor);
  parts_->keeper.accept([&](engine::FlowInstance& troupe) {
    if (!troupe.runtime().flow.find(name)) throw Error("the flow has no processor named '{}'", name);
    transactions::QueueState& inbox = troupe.runtime().queues.at(QueueName::Kind::inbox, name);
    if (!inbox.actor) throw Error("'{}' is a source, and takes no input", name);

    const std::vector<std::string> ways{"in"};
    session::ProcessSession step(troupe.runtime().with_cluster_identity(
        {name, ways, parts_->environment, troupe.input_content(), nullptr, parts_->journal.logger()}));
    for (const Input& input : inputs) engine::send_input(input, step, {});
    troupe.input_content().flush();

    transactions::Transaction transaction{.outcome = step.finish()};
    const Batch all = transaction.outcome.sent.front();
    for (std::size_t first = 0; first < all.size(); first += runtime::max_batch.count) {
      transaction.deliver(inbox, all.part(first, runtime::max_batch.count));
    }
    return transaction;
  });
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::notify(Notification notification) try {
  if (trim(notification.signal.id).empty()) throw Error("a signal needs an identifier");
  if (!std::in_range<std::int32_t>(notification.delta)) throw Error("a signal's delta must fit in 32 bits");
  if (notification.counter.empty()) notification.counter = "default";
  notification.attributes.erase("uuid");
  parts_->keeper.notify(std::move(notification));
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::settle(std::optional<Duration> timeout) try {
  return parts_->keeper.settle(false, timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::drain(std::optional<Duration> timeout) try {
  return parts_->keeper.settle(true, timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::free_space(std::optional<Duration> timeout) try {
  return parts_->keeper.free_space(timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::set_running(std::string_view processor, bool running) try {
  parts_->keeper.set_running(processor, running);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::run_once(std::string_view processor) try { parts_->keeper.run_once(processor); } catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::terminate(std::string_view processor) try {
  parts_->keeper.terminate(processor);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

Reloaded Engine::reload(Flow flow) try {
  return parts_->keeper.reload(parts_->ports.bind(std::move(flow)));
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

cluster::ClusterNode* Engine::cluster_node() { return parts_->keeper.cluster_node(); }

Statistics Engine::statistics() const { return parts_->keeper.statistics(); }
std::vector<Bulletin> Engine::bulletins() const { return parts_->journal.bulletins(); }
std::optional<std::string> Engine::failure() const { return parts_->keeper.failure(); }

std::vector<Trouble> Engine::troubles_with_causes(const Statistics& now) const { return parts_->keeper.troubles(now); }
std::vector<Trouble> Engine::troubles_with_causes() const { return troubles_with_causes(parts_->keeper.health()); }

std::vector<std::string> Engine::troubles() const {
  std::vector<std::string> texts;
  for (const Trouble& trouble : troubles_with_causes()) texts.push_back(trouble.public_text());
  return texts;
}

std::optional<TrafficHistory> Engine::history(std::string_view name, Duration span) const {
  return parts_->keeper.metrics().history(name, span, parts_->environment.now());
}

std::shared_ptr<store::Store> Engine::store_to_read() const try {
  const std::shared_ptr<engine::FlowInstance> troupe = parts_->keeper.instance();
  return {troupe, &troupe->runtime().store};
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

std::shared_ptr<store::Store> Engine::store_to_repair(std::string_view processor) try {
  return parts_->keeper.store_to_repair(processor);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

std::vector<DeadLetter> Engine::dead_letters() const try {
  std::vector<DeadLetter> all;
  const std::shared_ptr<const store::Store> store = store_to_read();
  store::read_dead_letters(*store, 0, [&](std::uint64_t, const store::DeadLetters& letters) {
    store->pin(*letters.batch);
    for (FlowFile& flowfile : letters.batch->flowfiles()) {
      all.push_back({letters.processor, letters.relationship, letters.reason, letters.time, std::move(flowfile)});
    }
    return true;
  });
  return all;
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

std::vector<ParkedFlowFile> Engine::parked() const try {
  std::vector<ParkedFlowFile> all;
  const std::shared_ptr<const store::Store> store = store_to_read();
  for (admin::ParkedBatch& parked : admin::read_parked(*store, store::Topology::read(*store))) {
    store->pin(parked.batch);
    for (FlowFile& flowfile : parked.batch.flowfiles()) all.push_back({parked.processor, std::move(flowfile)});
  }
  return all;
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::stop() { parts_->stop(true); }
void Engine::abandon() { parts_->stop(false); }

}  // namespace sluice
