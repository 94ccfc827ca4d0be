#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <sstream>
#include <tuple>

#include <sys/stat.h>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/actors/cluster/wire/x509.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/path_lock.hpp>

namespace sluice::wire {
namespace {

constexpr std::string_view authority_file = "ca.pem";
constexpr std::string_view authority_key_file = "ca.key";
constexpr std::string_view secret_file = "zookeeper.secret";
constexpr std::string_view record_file = "issued.txt";

constexpr unsigned owner_only = 0600;
constexpr unsigned readable = 0644;

constexpr Duration authority_lifetime = std::chrono::days(30 * 365);
constexpr std::size_t secret_bytes = 32;
constexpr std::size_t longest_name = 64;  // X.509's limit on a common name
constexpr ByteSize largest_file = mebibytes(64);

constexpr std::string_view copy_it =
    "make the cluster's credentials with `sluice cluster init`, copy them here, or name their directory with --certs";
constexpr std::string_view go_to_authority =
    "run this where `sluice cluster init` made the authority, or name that directory with --certs";

net::Certificate certificate_in(std::string_view pem, const std::string& path) {
  std::vector<net::Certificate> found = net::read_certificates(pem);
  if (found.empty()) throw Error("{} holds no certificate: copy it again from the authority's directory", path);
  return std::move(found.front());
}

bool is_key_of(const net::Certificate& certificate, const net::PrivateKey& key) {
  const bool matches = key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

}  // namespace

void check_node_name(std::string_view node) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  if (node.empty() || node.size() > longest_name || !std::ranges::all_of(node, is_allowed)) {
    throw Error("{} cannot name a node: use 1 to {} letters, digits, '.', '_' and '-'", quote(node), longest_name);
  }
  if (equals_ignoring_case(node, "ca") || equals_ignoring_case(node, "zookeeper-ca")) {
    throw Error("{} cannot name a node, since an authority's files have that name: choose another", quote(node));
  }
}

bool CredentialsDirectory::has_authority() const {
  FileSystem files;
  return files.status(file(authority_file)) || files.status(file(authority_key_file));
}

bool CredentialsDirectory::has_certificate(const std::string& node) const {
  check_node_name(node);
  return FileSystem().status(file(node + ".pem")).has_value();
}

void CredentialsDirectory::make_authority() const {
  FileSystem files;
  files.make_directories(path_);
  const os::PathLock lock(path_);
  lock.wait_for(os::PathLock::Kind::exclusive);
  if (has_authority()) throw Error("{} has an authority already: for a new cluster, name another directory", path_);
  // A directory with other things in it, such as /tmp, keeps its permissions.
  if (files.list(path_).empty() && chmod(path_.c_str(), S_IRWXU) != 0) throw FileError("protect", path_, errno);

  const KeyPair authority = new_authority(authority_lifetime);
  write(secret_file, random_hexadecimal(secret_bytes) + "\n", owner_only);
  write(record_file, "", readable);
  write(authority_key_file, authority.key_pem(), owner_only);
  write(authority_file, authority.certificate_pem(), readable);
}

Certificate CredentialsDirectory::issue(const std::string& node, Duration lifetime) const {
  check_node_name(node);
  const KeyPair authority{certificate_in(read(authority_file, go_to_authority), file(authority_file)),
                          net::read_private_key(read(authority_key_file, go_to_authority))};
  if (!is_key_of(authority.certificate, authority.key)) {
    throw Error("{} is not the key of {}: restore both from a backup", file(authority_key_file), file(authority_file));
  }
  const KeyPair pair = new_node(authority, node, lifetime);
  Certificate certificate = describe(pair.certificate.get());

  const os::PathLock lock(path_);
  lock.wait_for(os::PathLock::Kind::exclusive);
  // The record comes first, so that no crash leaves a certificate that cannot be revoked.
  std::string record = read(record_file, go_to_authority);
  if (!record.empty() && !record.ends_with('\n')) record += '\n';
  record += fmt::format("{} {} {}\n", node, certificate.serial, epoch_millis(certificate.expires));
  write(record_file, record, readable);
  write(node + ".key", pair.key_pem(), owner_only);
  write(node + ".pem", pair.certificate_pem(), readable);
  return certificate;
}

std::vector<Certificate> CredentialsDirectory::issued(const std::string& node) const {
  check_node_name(node);
  std::vector<Certificate> found;
  std::istringstream record(read(record_file, go_to_authority));
  std::size_t number = 0;
  for (std::string line; std::getline(record, line);) {
    ++number;
    if (trim(line).empty()) continue;
    Certificate certificate;
    std::int64_t millis = 0;
    if (!(std::istringstream(line) >> certificate.node >> certificate.serial >> millis) || millis < 0 ||
        millis > epoch_millis(TimePoint::max())) {
      throw Error("line {} of {} is not a node, a serial number and a time: correct it", number, file(record_file));
    }
    certificate.expires = TimePoint(std::chrono::milliseconds(millis));
    if (certificate.node == node) found.push_back(std::move(certificate));
  }
  return found;
}

NodeIdentity CredentialsDirectory::identity(const std::string& node) const {
  check_node_name(node);
  const std::string issue_it =
      fmt::format("make it with `sluice cluster init {0}`, and copy {0}.pem and {0}.key here", node);
  const std::string renew_it =
      fmt::format("run `sluice cluster renew {0}`, and copy both {0}.pem and {0}.key here", node);
  NodeIdentity identity{.authority_pem = read(authority_file, copy_it),
                        .certificate_pem = read(node + ".pem", issue_it),
                        .key_pem = read(node + ".key", renew_it)};
  const std::string path = file(node + ".pem");
  const net::Certificate authority = certificate_in(identity.authority_pem, file(authority_file));
  const net::Certificate certificate = certificate_in(identity.certificate_pem, path);
  identity.certificate = describe(certificate.get());

  switch (const int result = verify_certificate(certificate.get(), authority.get())) {
    case X509_V_OK:
      break;
    case X509_V_ERR_CERT_HAS_EXPIRED:
      throw Error("{} expired at {}: {}", path, utc_text(identity.certificate.expires), renew_it);
    case X509_V_ERR_CERT_NOT_YET_VALID:
      throw Error("{} is not valid yet: set the clocks of this machine and the authority's", path);
    default:
      throw Error("{} was not issued by the authority in {} ({}): copy both from the same cluster", path,
                  file(authority_file), X509_verify_cert_error_string(result));
  }
  if (identity.certificate.node != node) {
    throw Error("{} is the certificate of {}: {}", path, quote(identity.certificate.node), renew_it);
  }
  if (!is_key_of(certificate, net::read_private_key(identity.key_pem))) {
    throw Error("{} is not the key of {}: {}", file(node + ".key"), path, renew_it);
  }
  return identity;
}

std::array<std::string, 3> CredentialsDirectory::identity_files(const std::string& node) const {
  return {file(authority_file), file(node + ".pem"), file(node + ".key")};
}

std::string CredentialsDirectory::zookeeper_secret() const {
  std::string secret(trim(read(secret_file, copy_it)));
  if (secret.size() != 2 * secret_bytes || secret.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error("{} is damaged: copy it again from the authority's directory", file(secret_file));
  }
  return secret;
}

TlsClientFiles CredentialsDirectory::zookeeper_tls_files(const std::string& node) const {
  FileSystem files;
  TlsClientFiles found;
  if (const std::string path = file("zookeeper-ca.pem"); files.status(path)) found.authorities = path;
  std::vector<std::string> owners;
  for (const std::string& name : files.list(path_)) {
    if (name.ends_with(".key") && name != authority_key_file) owners.push_back(name.substr(0, name.rfind('.')));
  }
  std::erase_if(owners, [&](const std::string& owner) { return !files.status(file(owner + ".pem")); });
  if (owners.empty()) return found;
  const std::string& best = *std::ranges::min_element(owners, {}, [&](const std::string& owner) {
    return std::tuple(owner != "zookeeper-client", owner != node, owner);
  });
  return {found.authorities, file(best + ".pem"), file(best + ".key")};
}

std::string CredentialsDirectory::file(std::string_view name) const { return std::filesystem::path(path_) / name; }

std::string CredentialsDirectory::read(std::string_view name, std::string_view advice) const {
  FileSystem files;
  if (!files.status(file(name))) throw Error("{} is missing: {}", file(name), advice);
  const std::unique_ptr<File> opened = files.open(file(name), OpenMode::read);
  const std::uint64_t size = opened->status().size;
  if (size > largest_file.bytes) throw Error("{} is too large to be what its name says: {}", file(name), advice);
  std::string bytes(size, '\0');
  bytes.resize(opened->read(0, bytes));
  return bytes;
}

void CredentialsDirectory::write(std::string_view name, std::string_view bytes, unsigned permissions) const {
  FileSystem files;
  // Writers hold the directory's lock, so one name serves, and what a crash has left under it is cleared away.
  os::write_atomically(files, file(name), bytes, {.temporary_path = file(".draft"), .permissions = permissions});
}

}  // namespace sluice::wire
