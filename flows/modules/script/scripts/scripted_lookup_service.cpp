#include <memory>
#include <utility>

#include <sluice/flows/modules/script/scripts/script_properties.hpp>
#include <sluice/flows/modules/script/services/worker_lookup_service.hpp>

namespace sluice::script_module {
namespace {

std::shared_ptr<Service> create(Setup& setup) {
  Component component = script_component(setup, "sluice.scripts.records.ScriptedLookupService");
  check_script(setup, component);
  return std::make_shared<WorkerLookupService>(std::move(component));
}

}  // namespace

Spec scripted_lookup_service_spec() {
  Spec spec{
      .type = "ScriptedLookupService",
      .summary = "Looks up values in an object that a script in Groovy, Jython or JavaScript defines.",
      .details =
          "The script sets the variable `lookupService` to an object with the methods of NiFi's `LookupService`. "
          "Several threads may call it at once. Its methods `setLogger(log)`, `onEnabled(context)` and "
          "`onDisabled(context)` are called if it has them. A value may be of any type that a record can hold.\n\n"
          "`validate` only compiles the script. `run`, `test` and a reload run it first, and refuse the flow if the "
          "object's properties are not valid.\n\n"
          "If a lookup throws, its flowfile fails. Each lookup of LookupRecord is a call to the JVM worker, so set its "
          "`Cache Size` if keys repeat.",
      .properties = script_properties(),
      .dynamic_properties =
          script_variables("A variable's name, or a property of the script's",
                           "The script gets it as NiFi's `PropertyValue`. It may be the name of a service."),
      .example = R"json({"Script Body": )json"
                 R"json("lookupService = [lookup: { keys -> Optional.of(keys.key.toString().toUpperCase()) }]"})json",
      .provides = records::LookupService::kind,
      .create_service = create,
      .nifi = script_mapping(),
  };
  spec.dynamic_properties->expressions = Expressions::environment;
  return spec;
}

}  // namespace sluice::script_module
