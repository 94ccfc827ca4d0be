#pragma once

#include <memory>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>

namespace sluice {

/// `modified` gives an entry's time.
std::unique_ptr<Packer> tar_packer(bool keeps_path, Expression modified);

/// NiFi's FlowFile Tar: for each member a whole archive of two entries, its attributes as XML and its content.
std::unique_ptr<Packer> flowfile_tar_packer();

}  // namespace sluice
