// Runs the built-in record readers and writers without a flow.
#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/setup.hpp>

#include "tests/fuzz/fuzz_input.hpp"

namespace sluice::fuzzing {

/// Aborts if the properties are refused, since the target would then test nothing.
template <class Kind>
std::shared_ptr<Kind> make_service(std::string_view type, const Setup::Values& properties = {}) {
  static const Catalog catalog = Catalog::built_in();
  auto service = std::dynamic_pointer_cast<Kind>(Setup(catalog.find(type), properties, {}).create_service());
  if (!service) std::abort();
  return service;
}

inline Setup::Values with_schema(std::string text, Setup::Values properties = {}) {
  properties.emplace_back("Schema Access Strategy", "schema-text-property");
  properties.emplace_back("Schema Text", std::move(text));
  return properties;
}

inline FlowFile flowfile_of(std::string_view bytes) {
  FlowFile flowfile(std::make_shared<Traits>(), {});
  flowfile.set_content(content_of(bytes));
  return flowfile;
}

inline std::unique_ptr<records::RecordSource> open_prepared(
    const records::RecordReader& reader, std::string_view bytes,
    records::RecordReadMode mode = records::RecordReadMode::conformed) {
  auto source = reader.open(flowfile_of(bytes), mode);
  while (!source->prepare()) {
  }
  return source;
}

/// What ConvertRecord would make of the first 1,000 records. Throws Error.
inline std::string convert(records::RecordSource& source, const records::RecordWriter& writer) {
  const auto sink = writer.open(flowfile_of(""), source.schema());
  for (records::Record record; sink->count() < 1000 && source.next(record);) sink->write(record);
  sink->finish();
  return sink->bytes();
}

}  // namespace sluice::fuzzing
