#include <algorithm>
#include <array>
#include <span>

#include <sluice/flows/credentials.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {
namespace {

constexpr auto npos = std::string_view::npos;

// Names are compared in lower case and without punctuation, so `apikey` stands for `X-Api-Key` and `apiKey` too.
constexpr auto credential_endings = std::to_array<std::string_view>(
    {"password",        "passwd",        "passphrase", "secret",     "token",      "apikey",
     "accesskey",       "secretkey",     "privatekey", "authkey",    "appkey",     "accountkey",
     "subscriptionkey", "functionskey",  "masterkey",  "licensekey", "signingkey", "sessionkey",
     "encryptionkey",   "authorization", "cookie",     "jwt",        "credential", "credentials"});
/// These only say where a listing goes on.
constexpr auto harmless_endings = std::to_array<std::string_view>({"pagetoken", "nexttoken", "continuationtoken"});
/// These count only as a whole word at the end of a name.
constexpr auto credential_words = std::to_array<std::string_view>({"auth", "pwd", "bearer"});
constexpr auto query_names = std::to_array<std::string_view>(
    {"key", "sig", "signature", "xamzsignature", "xgoogsignature", "code", "appid", "pass", "pw", "sessionid"});
constexpr auto harmless_key_headers = std::to_array<std::string_view>({"idempotencykey", "websocketkey"});

constexpr std::string_view header_prefix = "http.headers.";
constexpr auto request_prefixes = std::to_array<std::string_view>({header_prefix, "http.query.param.", "http.param."});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; }

/// The last letters of a name, in lower case. Digits are left out, so the group `token.1` ends in `token`.
class NameEnding {
 public:
  explicit NameEnding(std::string_view name) {
    for (auto c = name.rbegin(); c != name.rend() && start_ > 0; ++c) {
      if (is_letter(*c)) {
        letters_[--start_] = *c <= 'Z' ? static_cast<char>(*c - 'A' + 'a') : *c;
      } else if (word_size_ == 0) {
        word_size_ = letters_.size() - start_;
      }
    }
  }

  std::string_view text() const { return {letters_.data() + start_, letters_.size() - start_}; }
  std::string_view last_word() const { return word_size_ == 0 ? text() : text().substr(text().size() - word_size_); }

  bool ends_with_any(std::span<const std::string_view> endings) const {
    return std::ranges::any_of(
        endings, [&](std::string_view ending) { return ending.back() == letters_.back() && text().ends_with(ending); });
  }

 private:
  std::array<char, 20> letters_{};
  std::size_t start_ = letters_.size();
  std::size_t word_size_ = 0;
};

bool is_credential(const NameEnding& ending) {
  if (ending.ends_with_any(credential_endings)) return !ending.ends_with_any(harmless_endings);
  return std::ranges::count(credential_words, ending.last_word()) > 0;
}

/// The name that ends at `end`.
std::string_view name_before(std::string_view text, std::size_t end) {
  std::size_t start = end;
  while (start > 0 && is_in_name(text[start - 1])) --start;
  return text.substr(start, end - start);
}

/// What stands between the quote at the start and the next that is not escaped, or else the end.
std::string_view quoted_value(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2U : 1U;
  return text.substr(1, end - 1);
}

std::string_view value_after_equals(std::string_view rest) {
  if (rest.starts_with('"') || rest.starts_with('\'')) return quoted_value(rest);
  return rest.substr(0, rest.find_first_of("&\"'<> \t\r\n"));
}

/// `rest` follows the `://` of a URL.
std::string_view password_in(std::string_view rest, std::string_view scheme) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/? \"\n"));
  const std::size_t at = authority.rfind('@');
  if (at == npos) return {};
  const std::string_view login = authority.substr(0, at);
  if (const std::size_t colon = login.find(':'); colon != npos && colon + 1 < at) return login.substr(colon + 1);
  // Web services take a token in place of the user's name.
  return scheme.starts_with("http") ? login : std::string_view();
}

}  // namespace

std::string_view request_field_of(std::string_view attribute) {
  for (const std::string_view prefix : request_prefixes) {
    if (attribute.starts_with(prefix)) return attribute.substr(prefix.size());
  }
  return {};
}

bool is_credential_name(std::string_view name) {
  const NameEnding ending(name);
  if (is_credential(ending)) return true;
  // `kafka.key` is no credential, but the header `X-Shop-Key` is.
  const bool is_header = name.starts_with(header_prefix) || name.starts_with("X-") || name.starts_with("x-");
  if (is_header) return ending.last_word() == "key" && !ending.ends_with_any(harmless_key_headers);
  if (!name.starts_with("http.")) return false;
  if (name.starts_with("http.cookie.")) return name.ends_with(".value");
  return is_credential_in_query(request_field_of(name));
}

bool is_credential_in_query(std::string_view name) {
  const NameEnding ending(name);
  return is_credential(ending) || std::ranges::count(query_names, ending.text()) > 0;
}

std::string_view token_after_scheme(std::string_view value) {
  for (const std::string_view scheme : {"Bearer ", "Basic "}) {
    if (equals_ignoring_case(value.substr(0, scheme.size()), scheme)) return value.substr(scheme.size());
  }
  return {};
}

bool looks_like_token(std::string_view text) {
  constexpr std::size_t shortest = 8;
  return text.size() >= shortest && text.find(' ') == npos && !std::ranges::all_of(text, is_letter);
}

TextParts find_credentials(std::string_view text, const std::function<bool(std::string_view)>& is_secret,
                           bool is_query) {
  TextParts found;
  for (std::size_t mark = 1; mark < text.size(); ++mark) {
    if (text[mark] != '=' && text[mark] != ':') continue;
    const std::string_view rest = text.substr(mark + 1);
    std::string_view value;
    if (text[mark] == '=') {
      const std::string_view name = name_before(text, mark);
      const std::size_t start = mark - name.size();
      const bool is_in_query = is_query || (start > 0 && (text[start - 1] == '?' || text[start - 1] == '&'));
      if (is_secret(name) || (is_in_query && is_credential_in_query(name))) value = value_after_equals(rest);
    } else if (rest.starts_with("//")) {
      value = password_in(rest.substr(2), name_before(text, mark));
    } else if (const std::size_t key_end = text.find_last_not_of(' ', mark - 1);
               key_end != npos && text[key_end] == '"' && is_secret(name_before(text, key_end))) {
      const std::size_t start = rest.find_first_not_of(" \t\r\n");
      if (start != npos && rest[start] == '"') value = quoted_value(rest.substr(start));
    }
    if (value.empty()) continue;
    if (value != secret_mask) found.push_back(value);
    mark = static_cast<std::size_t>(value.data() - text.data()) + value.size();
  }
  return found;
}

std::string with_masks(std::string_view text, TextParts parts) {
  std::ranges::sort(parts, {}, [](std::string_view part) { return part.data(); });
  std::string shown;
  std::size_t done = 0;
  for (const std::string_view part : parts) {
    const auto start = static_cast<std::size_t>(part.data() - text.data());
    if (start >= done) shown.append(text.substr(done, start - done)).append(secret_mask);
    done = std::max(done, start + part.size());
  }
  return shown.append(text.substr(done));
}

}  // namespace sluice
