#pragma once

// Local files. Use the FileSystem of the Environment, so that tests can inject faults. Also owners, permissions and
// times as text, and what a source does when the disk is full.

#include <sluice/flows/model/clonable_file.hpp>
#include <sluice/flows/model/no_room.hpp>
#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/flows/os/descriptor.hpp>
#include <sluice/flows/os/descriptor_limit.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/os/file_metadata.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/kernel_file.hpp>
#include <sluice/flows/os/mount_table.hpp>
#include <sluice/flows/os/sync_group.hpp>
#include <sluice/flows/os/whole_file.hpp>
