#include <memory>
#include <utility>

#include <sluice/flows/modules/script/scripts/script_properties.hpp>
#include <sluice/flows/modules/script/session/worker_processor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::script_module {
namespace {

constexpr auto record_reader = "Record Reader";
constexpr auto record_writer = "Record Writer";

std::unique_ptr<Processor> create(Setup& setup) {
  const bool takes_records = setup.has(record_reader);
  if (takes_records != setup.has(record_writer)) {
    throw Error("set both {} and {} for a function that takes records, or neither for one that takes flowfiles",
                record_reader, record_writer);
  }
  Component component(setup, WorkerKind::python,
                      takes_records ? "sluice_worker.function_records.RecordFunction"
                                    : "sluice_worker.function_flowfiles.FlowFileFunction");
  component.read_script(setup);
  component.check(setup);
  return make_worker_processor(setup, std::move(component), {.needs_input = true});
}

}  // namespace

Spec execute_python_spec() {
  return {
      .type = "ExecutePython",
      .summary = "Passes each record or flowfile through a Python 3 function, which returns none, one or several.",
      .details =
          "The script defines a function `transform`. It returns one result, a list of them, or `None` to drop its "
          "input. It may also `yield` its results.\n\n"
          "With `Record Reader` and `Record Writer`, it takes a record, and a result is a record. Both are a `dict`. "
          "Besides JSON's types, a value may be a `Decimal`, `bytes`, a `date`, a `time` or a `datetime`. A number "
          "that is passed on keeps its digits, such as `12.50`. The output has the fields of the results, in their "
          "order, unless the writer has a schema of its own.\n\n"
          "Without them, it takes a flowfile. A result is a flowfile, or a `str` or `bytes` as the new content. A "
          "flowfile has `attributes` (a `dict`), `content` (`bytes`) and `text`, all of which can be set, and `size` "
          "and `copy()`. For large content, read from `open()`, and set `content` to a generator.\n\n"
          "Each further parameter of the function gets the dynamic property of its name, as a `str`, and "
          "`**properties` gets them all. A parameter `attributes` gets the flowfile's attributes, and may change "
          "them.\n\n"
          "Each task is a process of the Python in `settings.workers.python`, with its own global variables. They are "
          "not durable. What the script prints goes to the log. A `Script File` can import the modules beside it.\n\n"
          "`validate` runs none of the script. It checks the syntax, the function's parameters, and that the modules "
          "which the top level imports are there. `run`, `test` and a reload run the top level first, and refuse the "
          "flow if that fails.",
      .properties = {script_file_property(),
                     script_body_property(),
                     {.name = record_reader,
                      .summary = "Reads the records. Without it, the function takes flowfiles.",
                      .type = PropertyType::service,
                      .service = records::RecordReader::kind},
                     {.name = record_writer,
                      .summary = "Writes the results, if the function takes records.",
                      .type = PropertyType::service,
                      .service = records::RecordWriter::kind}},
      .dynamic_properties = PropertySpec{.name = "A parameter of the function",
                                         .summary = "Its value.",
                                         .expressions = Expressions::flowfile,
                                         .may_be_empty = true,
                                         .may_hold_secret = true},
      .relationships = {{"success", "The results. All records from one flowfile are in one flowfile."},
                        {"failure",
                         "The input, unchanged, if the function raises an exception or its records cannot "
                         "be read or written. None of its results is then sent."}},
      .writes = {{"record.count", "For records: how many were written."},
                 {"mime.type", "For records: that of the writer."},
                 {"record.error.message", "On `failure`, for records: why, with the script's line."},
                 {"error.message", "On `failure`, for flowfiles: why, with the script's line."}},
      .example = R"json({"Script Body": "def transform(flowfile):\n    return flowfile.text.upper()"})json",
      .create = create,
  };
}

}  // namespace sluice::script_module
