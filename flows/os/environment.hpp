#pragma once

// How the engine and its processors reach the outside world, so that a test can replace it.

#include <cstdint>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/base/uuid.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/network.hpp>

namespace sluice {

/// The clock, random numbers, file system and network that the engine and its processors use. A simulation or a test
/// replaces them. Safe to use from any thread.
class Environment {
 public:
  virtual ~Environment() = default;

  /// The time for deadlines and ages. It is the time of day, except that it does not go back with the system's clock:
  /// after that is set back it runs a sixteenth slower, until the two agree again.
  virtual TimePoint now() const = 0;

  /// What the system's clock says: for calendars, for timestamps, and to compare with a file's or a server's times.
  virtual TimePoint time_of_day() const { return now(); }

  virtual Uuid random_uuid() = 0;
  virtual FileSystem& files() = 0;

  /// For the connections that processors make. Listeners open their ports on the real network.
  virtual Network& network() { return Network::system(); }
};

/// The real clock, the kernel's randomness and the real file system.
class SystemEnvironment : public Environment {
 public:
  TimePoint now() const override;
  TimePoint time_of_day() const override;
  Uuid random_uuid() override;
  FileSystem& files() override { return files_; }

 private:
  FileSystem files_;
};

}  // namespace sluice
