#include <thread>

#include <spdlog/logger.h>

#include <sluice/actors/admin/parked_flowfiles.hpp>
#include <sluice/actors/engine/caller_errors.hpp>
#include <sluice/actors/engine/direct_input.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/engine/engine_status.hpp>
#include <sluice/actors/engine/engine_supervisor.hpp>
#include <sluice/actors/engine/flow_changes.hpp>
#include <sluice/actors/engine/ports/application_ports.hpp>
#include <sluice/actors/engine/processor_control.hpp>
#include <sluice/actors/host/simulation.hpp>

namespace sluice {
namespace {

/// How long stop() lets the input ports store what they have accepted. Only back pressure makes one need it all.
constexpr Duration input_grace = std::chrono::seconds(1);

/// It is never destroyed, because the content of a handover may outlive every engine.
Environment& real_environment() {
  static auto* const environment = new SystemEnvironment;
  return *environment;
}

/// A start or a reload stores the flow's queues with its first commit. A reader who came earlier would not find them.
void await_stored_topology(engine::EngineState& state) {
  constexpr Duration limit = std::chrono::seconds(2);
  constexpr Duration interval = std::chrono::milliseconds(2);
  for (Duration waited{}; waited < limit && !state.open_instance()->is_topology_stored(); waited += interval) {
    std::this_thread::sleep_for(interval);
  }
}

class ClusterControl final : public cluster::EngineControl {
 public:
  explicit ClusterControl(engine::EngineState& state) : state_(state) {}

  void restart_processors(const std::function<bool(const Node&)>& restarts,
                          const std::function<void()>& while_paused) override {
    engine::restart_processors(state_, restarts, while_paused);
  }
  Statistics statistics() override { return engine::statistics_of(state_); }
  std::shared_ptr<const store::Store> store_to_read() override { return state_.open_store(); }
  std::optional<std::string> wake_claiming_sources() override {
    return state_.open_instance()->wake_claiming_sources();
  }

 private:
  engine::EngineState& state_;
};

}  // namespace

struct Engine::Parts {
  Parts(Engine& owner, Flow flow, EngineOptions engine_options)
      : options(std::move(engine_options)),
        ports(owner, options),
        state(ports.bind(std::move(flow)), options, environment, bulletin_log) {
    if (options.cluster == nullptr) return;
    cluster_control = std::make_unique<ClusterControl>(state);
    state.membership = std::make_unique<cluster::Membership>(*options.cluster, *cluster_control);
    state.context.membership = state.membership.get();
  }

  void stop(bool commit) {
    ports.stop_accepting(commit ? input_grace : Duration{});
    supervisor.stop(commit);
    if (const std::size_t sends = ports.close(); sends > 0 && commit) {
      bulletin_log.logger().error("the engine stopped with no room for {} of the application's sends", sends);
    }
  }

  const EngineOptions options;
  engine::ApplicationPorts ports;
  Environment& environment = options.environment != nullptr  ? *options.environment
                             : options.simulation != nullptr ? options.simulation->environment()
                                                             : real_environment();
  metrics::BulletinLog bulletin_log{options.logger};
  std::unique_ptr<cluster::EngineControl> cluster_control;  ///< null outside a cluster
  engine::EngineState state;
  engine::EngineSupervisor supervisor{state};
};

Engine::Engine(Flow flow, EngineOptions options) try
    : parts_(std::make_unique<Parts>(*this, std::move(flow), std::move(options))) {
  // Only now that `parts_` is set, because an output may call the engine at once.
  parts_->supervisor.start();
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

Engine::~Engine() { stop(); }

InputPort& Engine::input(std::string_view port) { return parts_->ports.input(port); }

void Engine::send(std::string_view processor, const std::vector<Input>& inputs) try {
  engine::send(parts_->state, std::string(processor), inputs);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::notify(Notification notification) try {
  engine::notify(parts_->state, std::move(notification));
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::settle(std::optional<Duration> timeout) try {
  return parts_->supervisor.settle(false, timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::drain(std::optional<Duration> timeout) try {
  return parts_->supervisor.settle(true, timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

bool Engine::free_space(std::optional<Duration> timeout) try {
  return parts_->supervisor.free_space(timeout);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::set_running(std::string_view processor, bool running) try {
  engine::set_running(parts_->state, processor, running);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::run_once(std::string_view processor) try {
  engine::run_once(parts_->state, processor);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

void Engine::terminate(std::string_view processor) try {
  engine::terminate(parts_->state, processor);
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

Reloaded Engine::reload(Flow flow) try {
  return engine::reload(parts_->state, parts_->supervisor, parts_->ports.bind(std::move(flow)));
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

cluster::ClusterNode* Engine::cluster_node() { return parts_->state.membership.get(); }

Statistics Engine::statistics() const { return engine::statistics_of(parts_->state); }
std::vector<Bulletin> Engine::bulletins() const { return parts_->bulletin_log.bulletins(); }
std::optional<std::string> Engine::failure() const { return parts_->supervisor.failure(); }

std::vector<Trouble> Engine::troubles_with_causes(const Statistics& now) const {
  return engine::troubles_of(parts_->state, now);
}

std::vector<Trouble> Engine::troubles_with_causes() const {
  return troubles_with_causes(engine::health_of(parts_->state));
}

std::vector<std::string> Engine::troubles() const {
  std::vector<std::string> texts;
  for (const Trouble& trouble : troubles_with_causes()) texts.push_back(trouble.public_text());
  return texts;
}

std::optional<TrafficHistory> Engine::history(std::string_view name, Duration span) const {
  return parts_->state.metrics.history(name, span, parts_->environment.now());
}

std::shared_ptr<store::Store> Engine::store_to_read() const try {
  if (parts_->state.context.options.simulation == nullptr) await_stored_topology(parts_->state);
  return parts_->state.open_store();
} catch (const Exception&) {
  engine::rethrow_for_caller();
}

std::shared_ptr<store::Store> Engine::store_to_repair(std::string_view processor) try {
  return engine::store_to_repair(parts_->state, processor);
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
