#pragma once

// Starts and keeps the processes that decode pages: see channel.hpp.

#include <memory>
#include <mutex>
#include <vector>

#include <sluice/flows/sdk/programs.hpp>

namespace sluice::parquet_module {

class DecoderProcess {
 public:
  /// Throws Error if the program is not installed.
  static void check_program();

  /// Waits until it is ready. Throws Outage.
  DecoderProcess();
  DecoderProcess(const DecoderProcess&) = delete;
  DecoderProcess& operator=(const DecoderProcess&) = delete;
  ~DecoderProcess() { end(); }

  int socket() const { return socket_.number(); }

 private:
  void end() const;

  os::Descriptor socket_;
  pid_t id_ = 0;
};

/// Keeps processes between files, since one takes longer to start than a small file takes to read. Thread-safe.
class DecoderPool {
 public:
  /// An idle process, or else a new one. Throws Outage.
  std::unique_ptr<DecoderProcess> take();

  /// For a process that has sent MessageKind::end.
  void give_back(std::unique_ptr<DecoderProcess> process);

  void clear();

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<DecoderProcess>> idle_;
};

}  // namespace sluice::parquet_module
