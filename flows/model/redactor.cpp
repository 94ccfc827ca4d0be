#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include <fmt/core.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice {
namespace {

using Source = AttributeChanges::Source;
using Secrets = std::vector<std::string_view>;

/// A shorter secret is not looked for in other text, where it would mostly be found by chance. A wrong mask costs more
/// in an attribute, which a replay then lacks, than in a message.
constexpr std::size_t shortest_in_attribute = 6;
constexpr std::size_t shortest_in_message = 4;

/// A secret shorter than this counts only as a whole word.
constexpr std::size_t shortest_in_word = 8;

/// Messages quote only the start of a long value, so this much of a secret is enough to mask.
constexpr std::size_t shortest_quoted_part = 24;

/// Each is searched for in every attribute, so a sender must not be able to supply thousands.
constexpr std::size_t max_searched_secrets = 100;

bool matches(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return equals_ignoring_case(pattern, name);
  if (!equals_ignoring_case(pattern.substr(0, star), name.substr(0, star))) return false;
  for (std::size_t start = star; start <= name.size(); ++start) {
    if (matches(pattern.substr(star + 1), name.substr(start))) return true;
  }
  return false;
}

bool is_whole_word(std::string_view text, std::size_t start, std::size_t end) {
  const auto is_in_word = [&](std::size_t at) { return std::isalnum(static_cast<unsigned char>(text[at])) != 0; };
  return (start == 0 || !is_in_word(start - 1)) && (end == text.size() || !is_in_word(end));
}

/// How much of the start of `text` spells all of `secret`, with or without a URL's escapes. Zero if it does not.
std::size_t escaped_size(std::string_view text, std::string_view secret) {
  std::size_t size = 0;
  for (const char wanted : secret) {
    const std::string_view rest = text.substr(size);
    if (rest.starts_with('%') &&
        equals_ignoring_case(rest.substr(1, 2), fmt::format("{:02x}", static_cast<unsigned char>(wanted)))) {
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

void find_copies(std::string_view text, std::string_view secret, std::size_t shortest, TextParts& found) {
  if (secret.size() < shortest) return;
  if (text.find('%') != std::string_view::npos) find_escaped_copies(text, secret, found);
  const std::string_view beginning = secret.substr(0, shortest_quoted_part);
  for (std::size_t start = 0; (start = text.find(beginning, start)) != std::string_view::npos;) {
    const auto size = static_cast<std::size_t>(std::ranges::mismatch(secret, text.substr(start)).in1 - secret.begin());
    if (size >= shortest_in_word || is_whole_word(text, start, start + size)) found.push_back(text.substr(start, size));
    start += size;
  }
}

void add_secret(std::string_view value, Secrets& secrets) {
  if (secrets.size() >= max_searched_secrets || value == secret_mask) return;
  secrets.push_back(value);
  // Of `Bearer abc`, the token alone is what gets copied.
  if (const std::string_view token = token_after_scheme(value); !token.empty()) secrets.push_back(token);
}

TextParts secrets_in(std::string_view text, const Secrets& known, std::size_t shortest, const Redactor& redactor,
                     bool is_query = false) {
  TextParts found = find_credentials(text, [&](std::string_view name) { return redactor.is_secret(name); }, is_query);
  for (const std::string_view secret : known) find_copies(text, secret, shortest, found);
  return found;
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

Redactor::Redactor(std::vector<std::string> attributes, std::vector<std::string> values)
    : attributes_(std::move(attributes)), values_(std::move(values)) {}

bool Redactor::is_secret(std::string_view attribute) const {
  if (is_credential_name(attribute)) return true;
  if (attributes_.empty()) return false;
  // A header or a parameter of a request is as secret as an attribute of its name.
  const std::string_view field = request_field_of(attribute);
  return std::ranges::any_of(attributes_, [&](const std::string& pattern) {
    return matches(pattern, attribute) || (!field.empty() && matches(pattern, field));
  });
}

std::string Redactor::message(std::string_view text, const FlowFile* about) const {
  const std::shared_ptr<const Traits> traits = about != nullptr ? about->traits() : nullptr;
  Pass pass(*this);
  const Secrets& known = *pass.layer(traits ? traits->attributes.get() : nullptr).secrets;
  return with_masks(text, secrets_in(text, known, shortest_in_message, *this));
}

std::string Redactor::without_parameters(std::string_view text) const {
  TextParts found;
  for (const std::string& value : values_) find_copies(text, value, shortest_in_message, found);
  return with_masks(text, std::move(found));
}

FlowFile Redactor::flowfile(const FlowFile& flowfile) const {
  const std::shared_ptr<const Traits> traits = flowfile.traits();
  // A pass looks for a secret only from the layer that sets it on, and it may have been copied from an older attribute.
  Pass pass(*this);
  pass.layers_[nullptr].secrets = Pass(*this).layer(traits->attributes.get()).secrets;
  return {pass.traits(traits), flowfile.row()};
}

Redactor::Pass::Pass(const Redactor& redactor) : redactor_(redactor) {
  layers_[nullptr].secrets = std::make_shared<Secrets>(redactor.values_.begin(), redactor.values_.end());
}

std::shared_ptr<const Traits> Redactor::Pass::traits(const std::shared_ptr<const Traits>& traits) {
  const Layer& top = layer(traits->attributes.get());
  if (!top.masked) return traits;
  std::shared_ptr<const Traits>& masked = masked_traits_[traits.get()];
  if (masked) return masked;
  auto copy = std::make_shared<Traits>(*traits);
  copy->attributes = top.masked;
  return masked = std::move(copy);
}

const Redactor::Pass::Layer& Redactor::Pass::layer(const AttributeLayer* layer) {
  if (const auto known = layers_.find(layer); known != layers_.end()) return known->second;
  const Layer& below = this->layer(layer->below.get());
  const AttributeChanges& changes = layer->changes;

  std::vector<const AttributeChanges::Entry*> secret_entries;
  for (const auto& entry : changes.entries()) {
    if (entry.source != Source::text && entry.source != Source::masked) continue;
    const AttributeKey key = changes.key_of(entry);
    const bool is_secret =
        has_credential_name(key) || (!redactor_.attributes_.empty() && redactor_.is_secret(key.name()));
    if (is_secret && can_be_secret(changes.value_of(entry))) secret_entries.push_back(&entry);
  }
  Layer result{nullptr, below.secrets};
  if (!secret_entries.empty()) {
    auto secrets = std::make_shared<Secrets>(*below.secrets);
    for (const auto* entry : secret_entries) add_secret(changes.value_of(*entry), *secrets);
    result.secrets = std::move(secrets);
  }

  std::vector<std::pair<AttributeKey, std::string>> masks;
  for (const auto& entry : changes.entries()) {
    if (entry.source != Source::text && entry.source != Source::masked) continue;
    const AttributeKey key = changes.key_of(entry);
    const std::string_view value = changes.value_of(entry);
    if (std::ranges::binary_search(secret_entries, &entry)) {
      masks.emplace_back(key, secret_mask);
      continue;
    }
    const bool is_query = key.name() == "http.query.string";
    TextParts found = secrets_in(value, *result.secrets, shortest_in_attribute, redactor_, is_query);
    if (const std::string_view token = token_in_authorization(value); !token.empty()) found.push_back(token);
    if (!found.empty()) masks.emplace_back(key, with_masks(value, std::move(found)));
  }

  if (!masks.empty() || below.masked) {
    auto masked = std::make_shared<AttributeLayer>(*layer);
    if (below.masked) masked->below = below.masked;
    masked->changes.clear();
    auto mask = masks.begin();
    for (const auto& entry : changes.entries()) {
      if (const AttributeKey key = changes.key_of(entry); mask != masks.end() && mask->first == key) {
        masked->changes.put(key, Source::masked, (mask++)->second);
      } else {
        masked->changes.put(key, entry.source, changes.value_of(entry));
      }
    }
    result.masked = std::move(masked);
  }
  return layers_[layer] = std::move(result);
}

std::vector<std::string> masked_attributes(const FlowFile& flowfile) {
  const std::shared_ptr<const Traits> traits = flowfile.traits();
  std::vector<std::string> names = flowfile.attribute_names();
  std::erase_if(names, [&](const std::string& name) {
    const AttributeLayer* layer = traits->attributes.get();
    while (layer->changes.find(name) == nullptr) layer = layer->below.get();
    return layer->changes.find(name)->source != Source::masked;
  });
  return names;
}

}  // namespace sluice
