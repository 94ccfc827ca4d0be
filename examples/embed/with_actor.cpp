// Runs a flow in the application's own actor system. Orders come in through an actor, wait until the application
// approves them, pass a processor of its own, and end at one of its actors.

#include <iostream>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <spdlog/sinks/stdout_sinks.h>

#include <sluice/actors/to_actor.hpp>
#include <sluice/processor.hpp>
#include <sluice/sluice.hpp>

class Label final : public sluice::Plain {
 public:
  explicit Label(sluice::Setup& setup) : success_(setup.relationship("success")) {}

  sluice::Relationship process(sluice::FlowFile& order, sluice::Step& step) const override {
    order.set_content(step.store(order.content().text() + ", approved by " + order.get("approver").text()));
    return success_;
  }

 private:
  sluice::Relationship success_;
};

class Shipper final : public caf::event_based_actor {
 public:
  using caf::event_based_actor::event_based_actor;

  caf::behavior make_behavior() override {
    return {[](const sluice::Handover& orders) {
      for (const sluice::FlowFile& order : orders.flowfiles())
        std::cout << "shipping " << order.content().text() << '\n';
      orders.acknowledge();
    }};
  }
};

sluice::Flow make_flow() {
  sluice::Catalog catalog = sluice::Catalog::built_in();
  catalog.add({.type = "Label",
               .summary = "Says on an order who approved it.",
               .relationships = {{"success", "Every order."}},
               .create = sluice::construct<Label>});
  return sluice::FlowBuilder()
      .input("orders")
      .processor("approval", "Wait", {{"Release Signal Identifier", "${order}"}})
      .processor("label", "Label")
      .output("approved")
      .connect("orders", "approval", {{"max_count", 1000}})
      .connect("approval", "success", "label")
      .connect("label", "success", "approved")
      .build({.catalog = &catalog});
}

void run(caf::actor_system& system) {
  sluice::Engine engine(make_flow(), {.inputs = {"orders"},
                                      .outputs = {{"approved", sluice::to_actor(system.spawn<Shipper>())}},
                                      .logger = spdlog::stderr_logger_mt("orders"),
                                      .actor_system = &system});
  const caf::actor orders = sluice::input_actor(system, engine.input("orders"));
  const caf::scoped_actor self(system);
  self->monitor(orders);

  const std::vector<sluice::Input> placed{{{{"order", "17"}}, "a kettle"}, {{{"order", "18"}}, "a yacht"}};
  self->request(orders, caf::infinite, placed)
      .receive([](caf::ok_atom) { /* now they would outlast a crash */ },
               [&](const caf::error& error) { throw sluice::Error(system.render(error)); });
  engine.notify({.signal = {.id = "17"}, .attributes = {{"approver", "sales"}}});
  engine.settle();
  std::cout << engine.statistics().remaining << " still waiting\n";

  engine.stop();
  self->receive([](const caf::down_msg&) { /* an actor that monitors the input learns of the stop */ });
}

int main() {
  try {
    caf::actor_system_config config;
    config.set("scheduler.policy", caf::atom("sharing"));
    config.set("scheduler.max-throughput", 16);
    caf::actor_system system(config);
    run(system);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
