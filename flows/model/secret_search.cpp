#include <algorithm>
#include <array>
#include <cctype>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/secret_search.hpp>

namespace sluice::redaction {
namespace {

/// A secret shorter than this counts only as a whole word.
constexpr std::size_t shortest_in_word = 8;

/// Messages quote only the start of a long value, so this much of a secret is enough to mask.
constexpr std::size_t shortest_quoted_part = 24;

/// Each is searched for in every attribute, so a sender must not be able to supply thousands.
constexpr std::size_t max_searched_secrets = 100;

bool is_whole_word(std::string_view text, std::size_t start, std::size_t end) {
  const auto is_in_word = [&](std::size_t at) { return std::isalnum(static_cast<unsigned char>(text[at])) != 0; };
  return (start == 0 || !is_in_word(start - 1)) && (end == text.size() || !is_in_word(end));
}

bool is_hex_for(std::string_view digits, char wanted) {
  constexpr std::string_view hex = "0123456789abcdef";
  const auto byte = static_cast<unsigned char>(wanted);
  const std::array spelled{hex[byte >> 4U], hex[byte & 15U]};
  return equals_ignoring_case(digits, {spelled.data(), spelled.size()});
}

/// How much of the start of `text` spells all of `secret`, with or without a URL's escapes. Zero if it does not.
std::size_t escaped_size(std::string_view text, std::string_view secret) {
  std::size_t size = 0;
  for (const char wanted : secret) {
    const std::string_view rest = text.substr(size);
    if (rest.starts_with('%') && is_hex_for(rest.substr(1, 2), wanted)) {
      size += 3;
    } else if (rest.starts_with(wanted) || (wanted == ' ' && rest.starts_with('+'))) {
      ++size;
    } else {
      return 0;
    }
  }
  return size;
}

void find_escaped_copies(std::string_view text, std::string_view secret, TextParts& found) {
  for (std::size_t start = 0; start < text.size(); ++start) {
    const std::size_t size = escaped_size(text.substr(start), secret);
    if (size > secret.size()) found.push_back(text.substr(start, size));
    if (size > 0) start += size - 1;
  }
}

/// The same few names come again with each flowfile, so the answers for recent ones are kept.
bool has_credential_name(AttributeKey key) {
  struct Answer {
    std::string name;
    bool is_credential = false;
  };
  thread_local std::array<Answer, 256> answers;
  Answer& answer = answers[key.hash() % answers.size()];
  if (answer.name != key.name()) answer = {std::string(key.name()), is_credential_name(key.name())};
  return answer.is_credential;
}

}  // namespace

bool has_secret_name(const Redactor& redactor, AttributeKey key) {
  return has_credential_name(key) || (!redactor.attributes().empty() && redactor.is_secret(key.name()));
}

void add_secret(std::string_view value, Secrets& secrets) {
  if (secrets.size() >= max_searched_secrets || value == secret_mask || !can_be_secret(value)) return;
  secrets.push_back(value);
  // Of `Bearer abc`, the token alone is what gets copied.
  if (const std::string_view token = token_after_scheme(value); !token.empty()) secrets.push_back(token);
}

void add_secrets(const Redactor& redactor, const AttributeChanges& changes, Secrets& secrets) {
  for (const auto& entry : changes.entries()) {
    if (has_text(entry) && has_secret_name(redactor, changes.key_of(entry)))
      add_secret(changes.value_of(entry), secrets);
  }
}

std::string_view searched_part(std::string_view secret) { return secret.substr(0, shortest_quoted_part); }

void find_copies(std::string_view text, std::string_view secret, std::size_t shortest, TextParts& found) {
  if (secret.size() < shortest || text.size() < shortest) return;
  if (text.find('%') != std::string_view::npos) find_escaped_copies(text, secret, found);
  const std::string_view beginning = searched_part(secret);
  for (std::size_t start = 0; (start = text.find(beginning, start)) != std::string_view::npos;) {
    const auto size = static_cast<std::size_t>(std::ranges::mismatch(secret, text.substr(start)).in1 - secret.begin());
    if (size >= shortest_in_word || is_whole_word(text, start, start + size)) found.push_back(text.substr(start, size));
    start += size;
  }
}

TextParts secrets_in(const Redactor& redactor, std::string_view text, const Secrets& known, std::size_t shortest,
                     bool is_query) {
  const auto is_secret = [&](std::string_view name) { return redactor.is_secret(name); };
  TextParts found = redactor.attributes().empty() ? find_usual_credentials(text, is_query)
                                                  : find_credentials(text, is_secret, is_query);
  for (const std::string_view secret : known) find_copies(text, secret, shortest, found);
  return found;
}

std::optional<std::string> masked_value(const Redactor& redactor, AttributeKey key, std::string_view value,
                                        const Secrets& known) {
  if (has_secret_name(redactor, key) && can_be_secret(value)) return std::string(secret_mask);
  TextParts found = secrets_in(redactor, value, known, shortest_in_attribute, key.name() == "http.query.string");
  if (const std::string_view token = token_in_authorization(value); !token.empty()) found.push_back(token);
  if (found.empty()) return std::nullopt;
  return with_masks(value, std::move(found));
}

std::optional<AttributeChanges> masked_changes(const Redactor& redactor, const AttributeChanges& changes,
                                               const Secrets& known) {
  // The result is built anew, since replacing a value in a copy could leave the secret's bytes in its buffer.
  std::optional<AttributeChanges> masked;
  for (const auto& entry : changes.entries()) {
    const AttributeKey key = changes.key_of(entry);
    const std::string_view value = changes.value_of(entry);
    const std::optional<std::string> shown = has_text(entry) ? masked_value(redactor, key, value, known) : std::nullopt;
    if (shown && !masked) {
      masked.emplace();
      for (const auto* earlier = changes.entries().data(); earlier != &entry; ++earlier)
        masked->put(changes.key_of(*earlier), earlier->source, changes.value_of(*earlier));
    }
    if (shown) {
      masked->put(key, AttributeChanges::Source::masked, *shown);
    } else if (masked) {
      masked->put(key, entry.source, value);
    }
  }
  return masked;
}

}  // namespace sluice::redaction
