#pragma once

// Grows a schema until it holds the records that a processor has changed or made.

#include <sluice/flows/records/schema.hpp>

namespace sluice::records {

/// Whether the schema can hold the object. Unlike is_of(), this refuses members that the schema lacks, and accepts
/// missing ones.
bool covers(const Schema& schema, const Value& object);

struct Widening {
  /// The schema may gain fields, but no field's type changes.
  bool keeps_types = false;
  /// A field that is gained starts with the type that it has here, if that holds its value. May be null.
  const Schema* like = nullptr;
};

/// Returns the same schema if it can hold the object, or else a copy in which only the necessary fields have changed.
/// Throws Error past `max_fields`.
SchemaPtr widened(const SchemaPtr& schema, const Value& object, const Widening& rules = {});

}  // namespace sluice::records
