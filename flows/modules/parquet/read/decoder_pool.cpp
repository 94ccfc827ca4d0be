#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <sluice/flows/modules/parquet/channel.hpp>
#include <sluice/flows/modules/parquet/read/decoder_pool.hpp>

namespace sluice::parquet_module {
namespace {

/// It lies beside the module.
const std::string& program_path() {
  static const std::string path = [] {
    Dl_info module{};
    dladdr(reinterpret_cast<const void*>(&program_path), &module);
    std::error_code unknown;
    return (std::filesystem::canonical(module.dli_fname, unknown).parent_path() / "parquet-decoder").string();
  }();
  return path;
}

}  // namespace

void DecoderProcess::check_program() {
  if (access(program_path().c_str(), X_OK) != 0) throw Error("there is no {}: install Sluice again", program_path());
}

DecoderProcess::DecoderProcess() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Outage("cannot start {}: {}", program_path(), std::generic_category().message(errno));
  }
  socket_.reset(ends[0]);
  try {
    const os::Descriptor other_end(ends[1]);
    os::Program program{.arguments = {program_path()}, .variables = os::own_variables()};
    std::erase_if(program.variables, [](const auto& variable) { return variable.first != "LD_LIBRARY_PATH"; });
    id_ = os::spawn(program, {other_end.number(), STDERR_FILENO, STDERR_FILENO});
  } catch (const Error& error) {
    throw Outage(error.what());
  }
  try {
    std::string nothing;
    receive_message(socket(), nothing);
  } catch (const ChannelClosed&) {
    end();
    throw Outage("{} ended as it started", program_path());
  }
}

void DecoderProcess::end() const {
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::unique_ptr<DecoderProcess> DecoderPool::take() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<DecoderProcess> process = std::move(idle_.back());
    idle_.pop_back();
    return process;
  }
  return std::make_unique<DecoderProcess>();
}

void DecoderPool::give_back(std::unique_ptr<DecoderProcess> process) {
  static const std::size_t max_idle = std::max(std::thread::hardware_concurrency(), 1U);
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < max_idle) idle_.push_back(std::move(process));
}

void DecoderPool::clear() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

}  // namespace sluice::parquet_module
