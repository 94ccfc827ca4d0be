// The processors that run a script for each record.

#include <utility>

#include <sluice/flows/modules/script/scripts/script_properties.hpp>
#include <sluice/flows/modules/script/session/worker_processor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::script_module {
namespace {

constexpr auto shared_details =
    "\n\nThe script runs in the JVM worker, with NiFi's record API. It has the variables `record`, `recordIndex` (from "
    "0), `attributes` and `log`. Its result is the value of its last statement, or in Jython that of the variable `_`. "
    "Each task has its own global variables, which last from one record to the next.";

PropertySpec service_property(const char* name, const char* summary, const char* kind, const char* java_interface) {
  return {.name = name,
          .summary = summary,
          .type = PropertyType::service,
          .required = true,
          .service = kind,
          .other_services = {java_interface}};
}

std::unique_ptr<Processor> create(Setup& setup) {
  Component component = script_component(setup, "sluice.scripts.records." + setup.spec().type);
  check_script(setup, component);
  return make_worker_processor(setup, std::move(component), {.needs_input = true});
}

/// Adds what the four types share to a spec whose example is only the script.
Spec scripted_record_spec(Spec spec) {
  spec.details += shared_details;
  spec.properties = {service_property("Record Reader", "Reads the records.", records::RecordReader::kind,
                                      "org.apache.nifi.serialization.RecordReaderFactory"),
                     service_property("Record Writer", "Writes the results.", records::RecordWriter::kind,
                                      "org.apache.nifi.serialization.RecordSetWriterFactory")};
  for (PropertySpec& rules : script_properties(script_language)) spec.properties.push_back(std::move(rules));
  spec.relationships.push_back({"failure", "The input, if it cannot be read or written, or the script throws."});
  spec.writes.push_back({"mime.type", "That of the writer."});
  spec.writes.push_back({"record.count", "The number of records."});
  spec.writes.push_back({"record.error.message", "On a failure: the reason, with the script's line."});
  spec.example = R"({"Record Reader": "reader", "Record Writer": "writer", "Script Body": ")" + spec.example + "\"}";
  spec.create = create;
  spec.nifi = script_mapping(script_language);
  return spec;
}

RelationshipSpec original() { return {"original", "The input, once all its records are handled."}; }

}  // namespace

Spec scripted_transform_record_spec() {
  return scripted_record_spec({
      .type = "ScriptedTransformRecord",
      .summary = "Replaces each record by what a script makes of it.",
      .details = "The result is a record, a collection of records, or null to drop the record. The counters are "
                 "`Records Transformed` and `Records Dropped`.\n\nUnlike in NiFi, a field that the script adds to any "
                 "record is written, and not only one that the first record has. A value that does not fit its field "
                 "widens the field's type, and is not cut to fit. A writer with a schema of its own keeps that schema.",
      .relationships = {{"success", "The flowfile with the new records."}},
      .example = R"(record.setValue('name', record.getAsString('name')?.trim())\nrecord)",
  });
}

Spec scripted_filter_record_spec() {
  return scripted_record_spec({
      .type = "ScriptedFilterRecord",
      .summary = "Keeps the records for which a script gives true.",
      .details = "The result must be true or false.",
      .relationships = {{"success", "A flowfile with the records that are kept, if there are any."}, original()},
      .example = "record.getValue('age') >= 18",
  });
}

Spec scripted_validate_record_spec() {
  return scripted_record_spec({
      .type = "ScriptedValidateRecord",
      .summary = "Separates the records for which a script gives true from the others.",
      .details = "The result must be true or false.",
      .relationships = {{"valid", "A flowfile with the records that gave true, if there are any."},
                        {"invalid", "A flowfile with the records that gave false, if there are any."},
                        original()},
      .example = "record.getValue('id') != null",
  });
}

Spec scripted_partition_record_spec() {
  return scripted_record_spec({
      .type = "ScriptedPartitionRecord",
      .summary = "Groups the records of a flowfile by the value that a script gives for each.",
      .details = "The result may be any value, or null. A flowfile with more than 10,000 different values fails.",
      .relationships = {{"success", "A flowfile for each value."}, original()},
      .writes = {{"partition", "The value as text, or `<null partition>`."},
                 {"fragment.index", "The number of this partition, from 0."},
                 {"fragment.count", "The number of partitions."}},
      .example = "record.getValue('country')",
  });
}

}  // namespace sluice::script_module
