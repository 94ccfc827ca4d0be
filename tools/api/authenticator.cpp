#include <algorithm>

#include <openssl/evp.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/api/authenticator.hpp>
#include <sluice/tools/operate/file_watch.hpp>

namespace sluice::api {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_grants_per_user = 100;
constexpr std::uint64_t audited_failures_per_minute = 10;

/// What follows the scheme in the header `Authorization`, if it is that one.
std::optional<std::string_view> credential_of(const http::Request& request, std::string_view scheme) {
  const std::string_view header = http::header_text(request.headers, "Authorization");
  if (!equals_ignoring_case(header.substr(0, header.find(' ')), scheme)) return std::nullopt;
  return trim(header.substr(scheme.size()));
}

/// A name and a secret.
std::optional<std::pair<std::string, std::string>> login_of(const http::Request& request) {
  const std::optional<std::string_view> encoded = credential_of(request, "Basic");
  if (!encoded) return std::nullopt;
  std::string text(encoded->size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(encoded->data()), static_cast<int>(encoded->size()));
  text.erase(std::min(text.find('\0'), text.size()));
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return std::pair(text.substr(0, colon), text.substr(colon + 1));
}

}  // namespace

Authenticator::Authenticator(operate::ControlDirectory directory, const operate::Deployment& deployment)
    : directory_(std::move(directory)), deployment_(deployment) {
  if (!operate::read_users(directory_).contains(operate::owner_name))
    directory_.write(operate::ControlDirectory::token_file, operate::new_token() + "\n");
}

void Authenticator::refresh_users() {
  std::string fingerprint = operate::file_fingerprint(directory_.path(operate::users_file)) +
                            operate::file_fingerprint(directory_.path(operate::ControlDirectory::token_file));
  if (fingerprint == users_fingerprint_) return;
  users_ = operate::read_users(directory_);
  users_fingerprint_ = std::move(fingerprint);
}

std::optional<Caller> Authenticator::caller_with(const Grants& grants, const std::string& hash,
                                                 const http::Request& request) const {
  const auto grant = grants.find(hash);
  if (grant == grants.end() || grant->second.expires < Clock::now()) return std::nullopt;
  const auto user = users_.find(grant->second.user);
  if (user == users_.end() || user->second.hash != grant->second.user_hash) return std::nullopt;
  return Caller{{user->first, request.peer->address}, user->second.role, hash};
}

std::optional<Caller> Authenticator::authenticate(const http::Request& request) {
  const std::optional<std::string_view> token = credential_of(request, "Bearer");
  if (!token) return std::nullopt;
  const std::string hash = operate::token_hash(*token);
  const std::lock_guard lock(mutex_);
  refresh_users();
  for (const auto& [name, user] : users_) {
    if (!user.has_password() && user.hash == hash) return Caller{{name, request.peer->address}, user.role, hash};
  }
  return caller_with(sessions_, hash, request);
}

std::optional<Caller> Authenticator::check_password(const http::Request& request) {
  const auto login = login_of(request);
  if (!login) return std::nullopt;
  std::unique_lock lock(mutex_);
  refresh_users();
  Tries& tries = tries_.at(std::hash<std::string>()(login->first) % tries_.size());
  if (Clock::now() < tries.next)
    throw http::RequestError(429, "there have been too many wrong passwords: wait, and try again");
  const auto found = users_.find(login->first);
  const std::optional<operate::User> user = found != users_.end() ? std::optional(found->second) : std::nullopt;
  lock.unlock();
  // A name that is unknown takes as long as one that is not.
  const bool is_right = user.value_or(operate::User{.salt = "none"}).verify(login->second);
  lock.lock();
  tries = is_right ? Tries{} : Tries{tries.failures + 1, Clock::now() + 500ms * (1U << std::min(tries.failures, 6U))};
  if (!is_right) return std::nullopt;
  return Caller{{login->first, request.peer->address}, user->role};
}

Caller Authenticator::sign_in(const http::Request& request) {
  std::optional<Caller> caller = authenticate(request);
  if (const std::optional<std::string_view> code = credential_of(request, "Bearer"); code && !caller) {
    const std::lock_guard lock(mutex_);
    caller = caller_with(links_, operate::token_hash(*code), request);
    links_.erase(operate::token_hash(*code));
  }
  if (!caller) caller = check_password(request);
  if (!caller)
    throw http::RequestError(401, "the name or the secret is wrong, or the link has been used or is too old");
  return *caller;
}

std::string Authenticator::issue(Grants& grants, const Caller& caller, Duration time) {
  const std::lock_guard lock(mutex_);
  const auto user = users_.find(caller.principal.user);
  if (user == users_.end()) throw http::RequestError(401, "the user has been removed");
  const Clock::time_point now = Clock::now();
  std::erase_if(grants, [&](const auto& grant) { return grant.second.expires < now; });
  std::multimap<Clock::time_point, std::string> own;
  for (const auto& [hash, grant] : grants) {
    if (grant.user == user->first) own.emplace(grant.expires, hash);
  }
  if (own.size() >= max_grants_per_user) grants.erase(own.begin()->second);
  std::string secret = operate::new_token();
  grants[operate::token_hash(secret)] = {user->first, user->second.hash, now + time};
  return secret;
}

std::string Authenticator::open_session(const Caller& caller) { return issue(sessions_, caller, session_time); }
std::string Authenticator::make_link(const Caller& caller) { return issue(links_, caller, link_time); }

void Authenticator::close_session(const Caller& caller) {
  const std::lock_guard lock(mutex_);
  sessions_.erase(caller.credential);
}

void Authenticator::record_failure(const http::Request& request) {
  std::unique_lock lock(mutex_);
  if (Clock::now() - failures_since_ > 1min) {
    failures_since_ = Clock::now();
    failures_ = 0;
  }
  if (++failures_ > audited_failures_per_minute) return;
  // What was typed as a name may be a password.
  const auto login = login_of(request);
  const operate::Principal principal{login && users_.contains(login->first) ? login->first : "", request.peer->address};
  const bool is_last = failures_ == audited_failures_per_minute;
  lock.unlock();
  deployment_.audit(principal, {"sign-in failed", is_last ? "more in this minute are not recorded" : ""});
}

}  // namespace sluice::api
