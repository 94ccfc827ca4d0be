#pragma once

// The limit on open files (`ulimit -n`) is the whole process's, so each part that keeps files open takes a fixed share.

#include <cstddef>
#include <memory>

namespace sluice {
class File;
}

namespace sluice::os {

/// How many files the process may have open.
std::size_t descriptor_limit();

/// For a file that a processor would like to keep open between runs. Returns a pointer to keep in its place, or null
/// while a quarter of the limit is kept open in this way. Thread-safe.
std::shared_ptr<File> keep_open_if_allowed(std::shared_ptr<File> file);

}  // namespace sluice::os
