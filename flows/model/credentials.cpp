#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/credentials.hpp>

namespace sluice {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shortest_token = 8;

// Names are compared in lower case and without punctuation, so `apikey` stands for `X-Api-Key` and `apiKey` too.
constexpr auto credential_endings = std::to_array<std::string_view>(
    {"password",   "passwd",     "passphrase",  "secret",      "token",         "apikey",          "accesskey",
     "secretkey",  "privatekey", "authkey",     "appkey",      "accountkey",    "subscriptionkey", "functionskey",
     "masterkey",  "licensekey", "signingkey",  "sessionkey",  "encryptionkey", "authorization",   "cookie",
     "jwt",        "credential", "credentials", "consumerkey", "sshkey",        "passcode",        "secretvalue",
     "tokenvalue", "dbpass",     "ftppass",     "smtppass",    "userpass"});
/// These only say where a listing goes on.
constexpr auto harmless_endings = std::to_array<std::string_view>({"pagetoken", "nexttoken", "continuationtoken"});
/// These count only as a whole word at the end of a name.
constexpr auto credential_words = std::to_array<std::string_view>({"auth", "pwd", "bearer"});
constexpr auto query_names =
    std::to_array<std::string_view>({"key", "sig", "signature", "xamzsignature", "xgoogsignature", "code", "appid",
                                     "pass", "pw", "sessionid", "userkey", "clientkey"});
constexpr auto header_endings = std::to_array<std::string_view>({"sessionid", "authentication"});
constexpr auto harmless_key_headers = std::to_array<std::string_view>({"idempotencykey", "websocketkey"});

constexpr std::string_view header_prefix = "http.headers.";
constexpr auto request_prefixes = std::to_array<std::string_view>({header_prefix, "http.query.param.", "http.param."});

/// The last three letters of a name, in five bits each. A shorter name has zeros for the others.
constexpr std::size_t last_letters(std::string_view name) {
  std::size_t letters = 0;
  unsigned shift = 0;
  for (auto c = name.rbegin(); c != name.rend() && shift < 15; ++c) {
    const unsigned letter = (static_cast<unsigned char>(*c) | 0x20U) - 'a';
    if (letter >= 26) continue;
    letters |= std::size_t{letter + 1} << shift;
    shift += 5;
  }
  return letters;
}

/// A bit for the last_letters() of each entry in the lists above. It settles nearly every harmless name at once.
constexpr auto listed_last_letters = [] {
  std::array<std::uint64_t, 512> bits{};
  using List = std::span<const std::string_view>;
  for (const List list : {List(credential_endings), List(credential_words), List(query_names), List(header_endings)}) {
    for (const std::string_view name : list)
      bits[last_letters(name) / 64] |= std::uint64_t{1} << last_letters(name) % 64;
  }
  return bits;
}();

bool ends_as_listed(std::string_view name) {
  const std::size_t letters = last_letters(name);
  return (listed_last_letters[letters / 64] >> letters % 64 & 1U) != 0;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }

constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (char c = 0; c <= 'z'; ++c)
    table[static_cast<unsigned char>(c)] = is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.';
  return table;
}();

bool is_in_name(char c) { return name_characters[static_cast<unsigned char>(c)]; }

/// The last letters of a name, in lower case. Digits are left out, so the group `token.1` ends in `token`.
class NameEnding {
 public:
  explicit NameEnding(std::string_view name) {
    for (auto c = name.rbegin(); c != name.rend() && start_ > 0; ++c) {
      if (is_letter(*c)) {
        letters_[--start_] = is_upper(*c) ? static_cast<char>(*c - 'A' + 'a') : *c;
      }
      const bool begins_word = !is_letter(*c) || (is_upper(*c) && c + 1 != name.rend() && is_lower(c[1]));
      if (begins_word && word_size_ == 0) word_size_ = letters_.size() - start_;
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

/// The start of `text`, up to one of `ends`.
std::string_view up_to(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// JSON inside a JSON string has this for a quote.
constexpr std::string_view escaped_quote = "\\\"";

bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_quoted(std::string_view text) {
  return !text.empty() && (is_quote(text[0]) || text.starts_with(escaped_quote));
}

/// What stands between the quote at the start and the next that is not escaped, or else the end.
std::string_view quoted_value(std::string_view text) {
  if (text.starts_with(escaped_quote)) return text.substr(2, text.find(escaped_quote, 2) - 2);
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2U : 1U;
  return text.substr(1, end - 1);
}

std::string_view bare_value(std::string_view text) { return up_to(text, "&\"'<> \t\r\n"); }

/// Whether it is too long and too mixed to be a word, and is no path or URL.
bool looks_like_token(std::string_view text) {
  return text.size() >= shortest_token && !std::ranges::all_of(text, is_letter) && !text.starts_with('/') &&
         text.find("://") == npos;
}

bool looks_like_base64(std::string_view text) {
  const auto is_base64 = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '/' || c == '='; };
  return text.size() >= shortest_token && text.size() % 4 == 0 && std::ranges::all_of(text, is_base64) &&
         std::ranges::any_of(text.substr(1), is_upper) && std::ranges::any_of(text, is_lower);
}

using IsSecret = std::function<bool(std::string_view)>;

/// In `name=value` or `name = value`, of which `mark` is the sign.
std::string_view assigned_secret(std::string_view text, std::size_t mark, const IsSecret& is_secret, bool is_query) {
  const bool is_spaced = text[mark - 1] == ' ';
  const std::string_view name = name_before(text, is_spaced ? mark - 1 : mark);
  const auto start = static_cast<std::size_t>(name.data() - text.data());
  const bool is_in_query = is_query || (start > 0 && (text[start - 1] == '?' || text[start - 1] == '&'));
  if (!is_secret(name) && !(is_in_query && is_credential_in_query(name))) return {};
  const std::string_view rest = without_leading(text.substr(mark + 1), is_spaced ? " " : "");
  return is_quoted(rest) ? quoted_value(rest) : bare_value(rest);
}

/// In `"name": value`, or a header such as `Name: value`, of which `mark` is the colon.
std::string_view labeled_secret(std::string_view text, std::size_t mark, const IsSecret& is_secret) {
  std::size_t end = text.find_last_not_of(' ', mark - 1);
  if (end == npos) return {};
  if (is_quote(text[end])) {
    if (end > 0 && text[end - 1] == '\\') --end;
    if (!is_secret(name_before(text, end))) return {};
    const std::string_view rest = without_leading(text.substr(mark + 1), " \t\r\n");
    // In a message, `'token': cannot be read` is no field.
    return is_quoted(rest) ? quoted_value(rest) : rest.substr(0, rest.find_first_not_of("0123456789"));
  }
  if (!text.substr(mark).starts_with(": ") || !is_secret(name_before(text, mark))) return {};
  const std::string_view rest = without_leading(text.substr(mark + 1), " ");
  if (const std::string_view token = token_after_scheme(rest); !token.empty()) return bare_value(token);
  // Nor is `invalid token: it has expired`.
  const std::string_view word = bare_value(rest);
  return looks_like_token(word) ? word : std::string_view();
}

/// In `<name>value</name>`, of which `mark` is the start of the closing tag.
std::string_view element_secret(std::string_view text, std::size_t mark, const IsSecret& is_secret) {
  if (!text.substr(mark).starts_with("</") || !is_secret(up_to(text.substr(mark + 2), "<>"))) return {};
  const std::size_t tag_end = text.find_last_of("<>", mark - 1);
  return tag_end == npos ? std::string_view() : trim(text.substr(tag_end + 1, mark - tag_end - 1));
}

/// `rest` follows the `://` of a URL.
std::string_view password_in(std::string_view rest, std::string_view scheme, bool may_have_spaces) {
  // In SQL Server's URLs, settings such as `;user=me@example` follow the port.
  std::string_view authority = up_to(rest, may_have_spaces ? "/?\n" : "/? \"\n");
  if (scheme == "sqlserver") authority = up_to(authority, ";");
  const std::size_t at = authority.rfind('@');
  if (at == npos) return {};
  const std::string_view login = authority.substr(0, at);
  if (const std::size_t colon = login.find(':'); colon != npos && colon + 1 < at) return login.substr(colon + 1);
  // Web services take a token in place of the user's name.
  return scheme.starts_with("http") ? login : std::string_view();
}

/// Whether `mark` is the colon of `jdbc:`.
bool starts_jdbc_url(std::string_view text, std::size_t mark) {
  return mark >= 4 && equals_ignoring_case(text.substr(mark - 4, 4), "jdbc");
}

/// A JDBC URL may have spaces and quotes in it. So it ends with its line, or with the quote that it stands in.
std::size_t end_of_jdbc_url(std::string_view text, std::size_t mark) {
  const std::array ends{'\n', mark > 4 && is_quote(text[mark - 5]) ? text[mark - 5] : '\n'};
  return text.find_first_of(std::string_view(ends.data(), ends.size()), mark);
}

/// In `:oracle:thin:user/password@host`. The password may be in double quotes.
std::string_view oracle_password(std::string_view rest) {
  constexpr std::string_view kind = ":oracle:";
  if (!equals_ignoring_case(rest.substr(0, kind.size()), kind)) return {};
  rest.remove_prefix(up_to(rest, "/@ ").size());
  if (!rest.starts_with('/')) return {};
  rest.remove_prefix(1);
  if (is_quoted(rest)) return quoted_value(rest);
  const std::size_t at = up_to(rest, " ").rfind('@');
  return at == npos ? std::string_view() : rest.substr(0, at);
}

/// In a JDBC URL's `;name=value`, `;name={value}` or `(name=value)`, of which `mark` is the sign.
std::string_view jdbc_setting_secret(std::string_view text, std::size_t mark) {
  const std::size_t end = text.find_last_not_of(' ', mark - 1) + 1;
  const std::string_view name = name_before(text, end);
  const std::size_t lead = end > name.size() ? text.find_last_not_of(' ', end - name.size() - 1) : npos;
  if (lead == npos || !is_credential_in_query(name)) return {};
  const std::string_view rest = without_leading(text.substr(mark + 1), " ");
  if (text[lead] == '(' || text[lead] == ',') return up_to(rest, ",)");
  if (text[lead] == '?' || text[lead] == '&') return up_to(rest, "&");
  if (text[lead] != ';' && text[lead] != ':') return {};
  if (!rest.starts_with('{')) return up_to(rest, ";");
  // The closing brace is the one that ends the setting, since `}}` may be within the value.
  const std::string_view value = rest.substr(1);
  std::size_t close = value.find("};");
  while (close != npos && (close - value.find_last_not_of('}', close)) % 2 == 0) close = value.find("};", close + 1);
  return value.substr(0, close != npos ? close : value.rfind('}'));
}

/// The compiler turns operations on these into the processor's vector instructions.
using Bytes = signed char __attribute__((vector_size(16)));
static_assert(std::endian::native == std::endian::little);

/// Finds each `=`, `<` and `:` in a text. Each rule of find_credentials() begins at one of those.
class Marks {
 public:
  explicit Marks(std::string_view text) : text_(text), bits_(bits_at(0)) {}

  /// The first from `start` on, or else the size. `start` must not fall from one call to the next.
  std::size_t next(std::size_t start) {
    for (; start < text_.size(); start = block_ + block_bytes) {
      if (start - block_ >= block_bytes) bits_ = bits_at(block_ = start);
      if (const std::uint64_t rest = bits_ >> (start - block_); rest != 0)
        return start + static_cast<std::size_t>(std::countr_zero(rest));
    }
    return text_.size();
  }

 private:
  static constexpr std::size_t block_bytes = 64;

  /// A bit for each byte of the block.
  std::uint64_t bits_at(std::size_t block) const {
    std::array<Bytes, block_bytes / sizeof(Bytes)> parts{};
    if (block + block_bytes <= text_.size()) {
      std::memcpy(parts.data(), text_.data() + block, block_bytes);
    } else {
      text_.copy(reinterpret_cast<char*>(parts.data()), block_bytes, block);
    }
    std::uint64_t bits = 0;
    unsigned shift = 0;
    for (const Bytes& bytes : parts) {
      const Bytes marks = ((bytes == '=') | (bytes == '<') | (bytes == ':')) & 1;
      for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 2>>(marks)) {
        // The product has the low bits of the eight bytes in its highest byte.
        bits |= (word * 0x0102040810204080U) >> 56U << shift;
        shift += 8;
      }
    }
    return bits;
  }

  std::string_view text_;
  std::size_t block_ = 0;
  std::uint64_t bits_;
};

/// How many bytes before and after its own possible_credentials() reads.
constexpr std::size_t bytes_before = 1;
constexpr std::size_t bytes_after = 6;

/// For each of 16 bytes, all ones if a rule of find_credentials() or token_in_authorization() can begin there. Each
/// line is a condition that its rule needs, and reads only bytes that the rule needs to be in the same value.
[[gnu::always_inline]] inline std::array<std::uint64_t, 2> possible_credentials(const char* start) {
  const auto bytes_at = [&](std::ptrdiff_t offset) {
    Bytes bytes;
    std::memcpy(&bytes, start + offset, sizeof bytes);
    return bytes;
  };
  const Bytes own = bytes_at(0);
  const Bytes last = bytes_at(-1);
  const Bytes next = bytes_at(1);
  const Bytes assigned = own == '=';
  const Bytes element_or_url = ((own == '<') | (own == ':')) & (next == '/');
  const Bytes labeled = (own == ':') & ((next == ' ') | (last == ' ') | (last == '"') | (last == '\''));
  const Bytes scheme = ((own | 0x20) == 'b') & ((bytes_at(5) == ' ') | (bytes_at(6) == ' '));
  const Bytes oracle = (own == ':') & ((last | 0x20) == 'c') & ((next | 0x20) == 'o');
  return std::bit_cast<std::array<std::uint64_t, 2>>(assigned | element_or_url | labeled | scheme | oracle);
}

/// A quick test of the three letters before `mark`. They are also the last_letters() of each part of the name that a
/// rule looks at, such as a request's field.
bool follows_harmless_name(std::string_view text, std::size_t mark) {
  if (mark < 3) return false;
  const std::string_view letters = text.substr(mark - 3, 3);
  return std::ranges::all_of(letters, is_letter) && !ends_as_listed(letters);
}

TextParts search(std::string_view text, const IsSecret& is_secret, bool is_query, bool has_usual_names) {
  TextParts found;
  std::string_view up_to_jdbc_end;
  Marks marks(text);
  for (std::size_t mark = marks.next(1); mark < text.size(); mark = marks.next(mark + 1)) {
    std::string_view value;
    if (text[mark] == '=') {
      if (has_usual_names && follows_harmless_name(text, mark)) continue;
      if (mark < up_to_jdbc_end.size()) value = jdbc_setting_secret(up_to_jdbc_end, mark);
      if (value.empty()) value = assigned_secret(text, mark, is_secret, is_query);
    } else if (text[mark] == '<') {
      value = element_secret(text, mark, is_secret);
    } else if (starts_jdbc_url(text, mark)) {
      if (mark >= up_to_jdbc_end.size()) up_to_jdbc_end = text.substr(0, end_of_jdbc_url(text, mark));
      value = oracle_password(up_to_jdbc_end.substr(mark));
    } else if (text.substr(mark).starts_with("://")) {
      const bool is_lone_jdbc_url = mark > 4 && text[4] == ':' && starts_jdbc_url(text, 4);
      value = password_in(text.substr(mark + 3), name_before(text, mark), is_lone_jdbc_url);
    } else {
      value = labeled_secret(text, mark, is_secret);
    }
    if (!can_be_secret(value)) continue;
    if (value != secret_mask) found.push_back(value);
    mark = std::max(mark, static_cast<std::size_t>(value.data() - text.data()) + value.size() - 1);
  }
  return found;
}

}  // namespace

std::size_t find_possible_credential(std::string_view texts, std::size_t start) {
  for (; start < texts.size(); start += sizeof(Bytes)) {
    std::array<std::uint64_t, 2> found{};
    if (start >= bytes_before && start + sizeof(Bytes) + bytes_after <= texts.size()) {
      found = possible_credentials(texts.data() + start);
    } else {
      std::array<char, bytes_before + sizeof(Bytes) + bytes_after> padded{};
      const std::size_t missing = start < bytes_before ? bytes_before : 0;
      texts.copy(padded.data() + missing, padded.size() - missing, start + missing - bytes_before);
      found = possible_credentials(padded.data() + bytes_before);
    }
    if (found[0] != 0) return start + static_cast<std::size_t>(std::countr_zero(found[0])) / 8;
    if (found[1] != 0) return start + 8 + static_cast<std::size_t>(std::countr_zero(found[1])) / 8;
  }
  return texts.size();
}

std::string_view request_field_of(std::string_view attribute) {
  for (const std::string_view prefix : request_prefixes) {
    if (attribute.starts_with(prefix)) return attribute.substr(prefix.size());
  }
  return {};
}

bool is_credential_name(std::string_view name) {
  if (!ends_as_listed(name) && !name.starts_with("http.")) return false;
  const NameEnding ending(name);
  if (is_credential(ending)) return true;
  // `kafka.key` is no credential, but the header `X-Shop-Key` is.
  const bool is_header = name.starts_with(header_prefix) || name.starts_with("X-") || name.starts_with("x-");
  if (is_header && ending.ends_with_any(header_endings)) return true;
  if (is_header) return ending.last_word() == "key" && !ending.ends_with_any(harmless_key_headers);
  if (!name.starts_with("http.")) return false;
  if (name.starts_with("http.cookie.")) return name.ends_with(".value");
  return is_credential_in_query(request_field_of(name));
}

bool is_credential_in_query(std::string_view name) {
  if (!ends_as_listed(name)) return false;
  const NameEnding ending(name);
  return is_credential(ending) || std::ranges::count(query_names, ending.text()) > 0;
}

std::string_view token_after_scheme(std::string_view value) {
  if (!value.starts_with('B') && !value.starts_with('b')) return {};
  for (const std::string_view scheme : {"Bearer ", "Basic "}) {
    if (equals_ignoring_case(value.substr(0, scheme.size()), scheme)) return value.substr(scheme.size());
  }
  return {};
}

std::string_view token_in_authorization(std::string_view value) {
  const std::string_view token = token_after_scheme(value);
  if (token.empty() || token != bare_value(token)) return {};
  const bool is_basic = equals_ignoring_case(value.substr(0, 5), "Basic");
  return (is_basic ? looks_like_base64(token) : looks_like_token(token)) ? token : std::string_view();
}

bool can_be_secret(std::string_view value) {
  return !value.empty() && !equals_ignoring_case(value, "true") && !equals_ignoring_case(value, "false");
}

TextParts find_credentials(std::string_view text, const IsSecret& is_secret, bool is_query) {
  return search(text, is_secret, is_query, false);
}

TextParts find_usual_credentials(std::string_view text, bool is_query) {
  return search(text, is_credential_name, is_query, true);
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
