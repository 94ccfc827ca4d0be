// The processors whose script works on the session itself.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <sluice/flows/modules/script/scripts/script_properties.hpp>
#include <sluice/flows/modules/script/session/worker_processor.hpp>
#include <sluice/flows/modules/script/types/description.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/script_checks.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

constexpr auto additional_classpath = "Additional classpath";
constexpr auto failure_strategy = "Failure strategy";

std::vector<RelationshipSpec> script_relationships() {
  return {{"success", "What the script transfers to `REL_SUCCESS`."},
          {"failure", "What the script transfers to `REL_FAILURE`."}};
}

std::unique_ptr<Processor> create_execute_script(Setup& setup) {
  Component component = script_component(setup, "sluice.scripts.ExecuteScript");
  check_script(setup, component);
  return make_worker_processor(setup, std::move(component));
}

/// Refuses a property of ExecuteGroovyScript whose prefix asks for a service, unless it names one that will do.
void check_prefixed_service(Setup& setup, const Component& component, const std::string& name) {
  const bool is_reader = name.starts_with("RecordReader.");
  const bool is_writer = name.starts_with("RecordWriter.");
  const bool is_sql = name.starts_with("SQL.");
  if (!is_reader && !is_writer && !is_sql && !name.starts_with("CTL.")) return;

  const ComponentProperty* property = component.find_property(name);
  const UsedService* service = property != nullptr ? component.find_service(property->service_id) : nullptr;
  if (service == nullptr) return setup.refuse(name, "it must be the name of one of the flow's services");
  const std::string& kind = service->native_kind;
  if (kind.empty()) return;
  if (is_sql) {
    setup.refuse(name, fmt::format("{} is one of the engine's own services, whose connections a script cannot use; "
                                   "use ExecuteSQL or PutSQL, or open a connection in the script with "
                                   "groovy.sql.Sql.withInstance() and a JDBC driver in {}, or name a DBCPService from "
                                   "a NAR by its full class name",
                                   quote(service->name), additional_classpath));
  } else if ((is_reader && kind != records::RecordReader::kind) || (is_writer && kind != records::RecordWriter::kind)) {
    setup.refuse(name, fmt::format("{} is not a record {}", quote(service->name), is_reader ? "reader" : "writer"));
  }
}

std::unique_ptr<Processor> create_execute_groovy_script(Setup& setup) {
  Component component = script_component(setup, "sluice.scripts.groovyx.ExecuteGroovyScript", additional_classpath);
  for (const std::string& name : setup.dynamic_names()) check_prefixed_service(setup, component, name);
  check_script(setup, component);
  return make_worker_processor(setup, std::move(component));
}

std::unique_ptr<Processor> create_invoke_scripted_processor(Setup& setup) {
  Component component = script_component(setup, "sluice.scripts.InvokeScriptedProcessor");
  const json::Value description = check_script(setup, component);
  if (only_compiles(component.worker().settings())) {
    leave_relationships_open(setup);
  } else if (description.is_null() && std::ranges::none_of(setup.problems(), &PropertyProblem::is_error)) {
    throw Error("its relationships are not known, since no worker could run its script");
  }
  for (const RelationshipSpec& each : read_description(description).spec.relationships) setup.relationship(each.name);
  return make_worker_processor(setup, std::move(component));
}

}  // namespace

Spec execute_script_spec() {
  return {
      .type = "ExecuteScript",
      .summary = "Runs a script in Groovy, Jython or JavaScript, which takes, changes and transfers flowfiles.",
      .details =
          "The script runs in the JVM worker, with NiFi's API. It has the variables `session`, `context`, `log`, "
          "`REL_SUCCESS` and `REL_FAILURE`. Its session commits when it ends. Without an incoming connection, the "
          "processor is a source. What the script prints goes to the log.\n\n"
          "Each task has its own global variables. They last from one run of the script to the next, until the script "
          "throws or the worker ends. Only `context.stateManager` is durable.\n\n"
          "Unlike in NiFi:\n\n"
          "- `validate` compiles the script, and an error names the script's line.\n"
          "- If the script throws, or leaves a flowfile untransferred, its inputs fail unchanged. NiFi retries them "
          "without end.\n"
          "- `@Grab` downloads nothing. Put the jar in `Module Directory`.",
      .properties = script_properties(),
      .dynamic_properties = script_variables("A variable's name",
                                             "The script gets it as NiFi's `PropertyValue`. If it is the name of a "
                                             "service, `asControllerService()` returns that service."),
      .relationships = script_relationships(),
      .example = R"json({"Script Engine": "Groovy", "Script Body": )json"
                 R"json("def file = session.get()\nif (file) session.transfer(file, REL_SUCCESS)"})json",
      .create = create_execute_script,
      .nifi = script_mapping(),
  };
}

Spec execute_groovy_script_spec() {
  return {
      .type = "ExecuteGroovyScript",
      .summary = "Runs a Groovy script, in which a flowfile has methods of its own for attributes and content.",
      .details =
          "It is like ExecuteScript, with NiFi's additions: `flowFile.name = 'value'` sets an attribute, "
          "`flowFile.write { input, output -> ... }` replaces the content, and `REL_SUCCESS << flowFile` transfers. "
          "The script's static methods `onStart`, `onUnscheduled` and `onStop` are called with the context, the first "
          "again in each new worker. Variables do not last from one run of the script to the next, and static fields "
          "do.\n\n"
          "A property named `CTL.name`, `RecordReader.name` or `RecordWriter.name` gives the script the service that "
          "it names, under the same expression. `SQL.name` gives a `groovy.sql.Sql`, which commits just before the "
          "session. It needs a `DBCPService` from a NAR, since a script cannot use the engine's own pool.\n\n"
          "Unlike in NiFi, a changed `Script File` takes effect at the next reload of the flow.",
      .properties = {script_file_property(),
                     script_body_property(),
                     {.name = failure_strategy,
                      .summary = "What follows if the script throws. With `rollback` its inputs fail as those of "
                                 "ExecuteScript do. With `transfer to failure` they go to `failure` at once, as they "
                                 "came and with the error in attributes.",
                      .type = PropertyType::choice,
                      .default_value = "rollback",
                      .choices = {{"rollback"}, {"transfer to failure"}}},
                     {.name = additional_classpath,
                      .summary = "Jars and directories, with commas or semicolons between them. A file's name may "
                                 "have the wildcards `*` and `?`.",
                      .expressions = Expressions::environment}},
      .dynamic_properties = script_variables("A variable's name",
                                             "The script gets it as NiFi's `PropertyValue`, or as a service if the "
                                             "name has one of the prefixes above."),
      .relationships = script_relationships(),
      .writes = {{"ERROR_MESSAGE", "Under `transfer to failure`: what the script threw, with its line."},
                 {"ERROR_STACKTRACE", "Under `transfer to failure`: the stack trace."}},
      .example = R"json({"Script Body": )json"
                 R"json("def file = session.get()\nif (!file) return\nfile.seen = 'yes'\nREL_SUCCESS << file"})json",
      .create = create_execute_groovy_script,
      .nifi = {.old_keys = {{"groovyx-additional-classpath", additional_classpath},
                            {"groovyx-failure-strategy", failure_strategy},
                            {"groovyx-script-body", "Script Body"},
                            {"groovyx-script-file", "Script File"}},
               .new_keys = {{"Additional Classpath", additional_classpath}, {"Failure Strategy", failure_strategy}}},
  };
}

Spec invoke_scripted_processor_spec() {
  Spec spec{
      .type = "InvokeScriptedProcessor",
      .summary = "Runs a processor that a script in Groovy, Jython or JavaScript defines.",
      .details =
          "The script sets the variable `processor` to an object with the methods of NiFi's `Processor`. That object "
          "declares the relationships and any further properties, and all tasks share it. Its methods "
          "`setLogger(log)`, `onScheduled(context)` and `onStopped(context)` are called if it has them.\n\n"
          "`validate` only compiles the script, so it takes the relationships and properties that the flow names on "
          "trust. `run`, `test` and a reload run the script first, and refuse a flow that does not fit what it "
          "declares. Failures are handled as by ExecuteScript.",
      .properties = script_properties(),
      .dynamic_properties = script_variables("A property of the script's",
                                             "By its name or its display name. It may be the name of a service."),
      .example = R"({"Script Engine": "Groovy", "Script Body": "class Drop extends AbstractProcessor {\n)"
                 R"(  void onTrigger(ProcessContext context, ProcessSession session) {\n)"
                 R"json(    session.remove(session.get(100))\n  }\n}\nprocessor = new Drop()"})json",
      .create = create_invoke_scripted_processor,
      .nifi = script_mapping(),
  };
  spec.dynamic_properties->may_be_empty = true;
  return spec;
}

}  // namespace sluice::script_module
