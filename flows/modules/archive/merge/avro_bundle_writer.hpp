#pragma once

// MergeContent's format `Avro`.

#include <memory>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>

namespace sluice::archive_module {

/// What becomes of the entries in the members' headers that are not Avro's own.
enum class AvroMetadata {
  first,       ///< the bundle has the first member's
  agreeing,    ///< the same, but a member that gives one of them another value is left out
  not_beyond,  ///< as `agreeing`, and so is one that has further entries
  none,
};

/// Joins the blocks of Avro container files, still compressed. A member whose schema or codec is not that of the first
/// is left out. One that is no container, or is cut short, throws Error.
std::unique_ptr<BundleWriter> avro_bundle_writer(AvroMetadata metadata);

}  // namespace sluice::archive_module
