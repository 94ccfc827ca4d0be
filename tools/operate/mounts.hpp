#pragma once

#include <string>

#include <sluice/flows/session/flow.hpp>

namespace sluice::operate {

/// Throws Error if the data directory is yet to be made, and it or a repository would lie under a mount point of
/// /etc/fstab where nothing is mounted. The mount would later hide all that had been stored there. As for mount(8),
/// the variable LIBMOUNT_FSTAB names another table.
void check_mounted(const std::string& data_directory, const Settings& settings);

}  // namespace sluice::operate
