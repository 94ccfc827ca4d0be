#include <algorithm>

#include <fcntl.h>
#include <spdlog/logger.h>

#include <sluice/actors/cluster/wire/certificate_reloader.hpp>
#include <sluice/flows/os/kernel_file.hpp>

namespace sluice::wire {
namespace {

bool is_unchanged(const std::optional<FileStatus>& before, const std::optional<FileStatus>& now) {
  return before && now ? before->is_same_version(*now) && before->changed == now->changed : !before && !now;
}

}  // namespace

CertificateReloader::CertificateReloader(std::string directory, std::string node,
                                         std::shared_ptr<spdlog::logger> logger)
    : directory_(std::move(directory)),
      node_(std::move(node)),
      logger_(std::move(logger)),
      warn_(logger_),
      versions_(versions()),
      context_(directory_.identity(node_)) {}

const TlsContext& CertificateReloader::current() {
  const auto now = std::chrono::steady_clock::now();
  const Versions latest = versions();
  // Parsing them takes milliseconds, which a stranger could otherwise make us spend with each connection.
  if (std::ranges::equal(versions_, latest, is_unchanged) && !(next_try_ && now >= *next_try_)) return context_;
  versions_ = latest;
  try {
    const Certificate before = context_.certificate;
    context_ = TlsContext(directory_.identity(node_));
    next_try_.reset();
    if (context_.certificate != before) logger_->info("new links use certificate {}", context_.certificate.serial);
  } catch (const Error& error) {
    next_try_ = now + std::chrono::seconds(1);
    warn_(fmt::format("new links go on with the certificate that was read before, since {}", error.what()));
  }
  return context_;
}

CertificateReloader::Versions CertificateReloader::versions() const {
  const auto status = [&](const std::string& path) { return os::kernel_status(AT_FDCWD, path.c_str(), 0); };
  const auto [authority, certificate, key] = directory_.identity_files(node_);
  return {status(authority), status(certificate), status(key)};
}

}  // namespace sluice::wire
