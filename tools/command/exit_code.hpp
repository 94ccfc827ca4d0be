#pragma once

namespace sluice::command {

/// How a command ends. One that cannot start may also throw Error, which becomes `not_started`.
enum class ExitCode {
  fine = 0,
  failed = 1,       ///< the work ran, but something failed or is unfinished
  not_started = 2,  ///< nothing was changed
};

}  // namespace sluice::command
