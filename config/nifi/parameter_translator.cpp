#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include <sluice/config/nifi/parameter_translator.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/parameters.hpp>
#include <sluice/flows/model/credentials.hpp>

namespace sluice::nifi {
namespace {

constexpr auto npos = std::string_view::npos;

/// The position of the next `{` from `start` on that opens something: one after an odd number of `mark`.
std::size_t next_opening(std::string_view text, std::size_t start, char mark) {
  for (std::size_t brace = text.find('{', start); brace != npos; brace = text.find('{', brace + 1)) {
    if (brace > 0 && (brace - 1 - text.find_last_not_of(mark, brace - 1)) % 2 == 1) return brace;
  }
  return npos;
}

/// The position of the `}` that NiFi takes to close the expression.
std::size_t end_of_expression(std::string_view text, std::size_t brace) {
  char quote = 0;
  for (std::size_t depth = 0, at = brace; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == '\\') ++at;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '{') {
      ++depth;
    } else if (c == '}' && --depth == 0) {
      return at;
    }
  }
  return npos;
}

/// With each `${` made plain.
std::string without_expressions(std::string_view text) {
  std::string result;
  for (std::size_t brace = 0; (brace = next_opening(text, 0, '$')) != npos; text.remove_prefix(brace + 1)) {
    result.append(text.substr(0, brace)).append("${");
  }
  return result.append(text);
}

/// With each run of `#` made plain that stands before a `{...}`.
std::string without_parameters(std::string_view text) {
  std::string result;
  const std::string_view tail = text.substr(text.rfind('}') + 1);
  text.remove_suffix(tail.size());
  for (std::size_t mark = 0; (mark = text.find("#{")) != npos; text.remove_prefix(mark + 2)) {
    result.append(text.substr(0, mark + 1)).append(mark - text.find_last_not_of('#', mark), '#').append("{");
  }
  return result.append(text).append(tail);
}

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-' || c >= 0x80;
}

/// The passwords and keys in the text's URLs, less what is only a reference to one or a pattern for one.
TextParts url_credentials(std::string_view text, bool is_url = false) {
  const bool is_jdbc = equals_ignoring_case(text.substr(0, 5), "jdbc:");
  if (!is_url && !is_jdbc && text.find("://") == npos) return {};
  // Only a lone URL can be taken to have settings such as JDBC's `;password=`.
  const bool is_lone = text.find_first_of(" \n\"") == npos;
  TextParts parts = find_credentials(text, [&](std::string_view name) { return is_lone && is_credential_name(name); });
  std::erase_if(parts, [&](std::string_view part) {
    // In a JDBC URL, a password may start with a bracket that is not encoded.
    const bool may_be_pattern = !is_jdbc || part.ends_with(')') || part.ends_with('*') || part.ends_with('+');
    const bool is_pattern =
        may_be_pattern && (part.starts_with('(') || part.starts_with('[') || part == ".*" || part == ".+");
    const bool is_reference = part.find("${") != npos || part.find("#{") != npos || part.starts_with('{');
    return is_pattern || is_reference;
  });
  return parts;
}

std::string parameter_name(std::string_view owner, const Property& property) {
  return slug(owner, "-") + "." + slug(property.key, "-");
}

}  // namespace

bool is_withheld(std::string_view value) {
  return (value.starts_with("enc{") && value.ends_with('}')) || value == "********";
}

ParameterTranslator::ParameterTranslator(const Export& flow, Secrets secrets) : flow_(flow), secrets_(secrets) {
  for (const ParameterContext& context : flow.contexts) {
    for (const std::string* key : {&context.name, &context.id}) {
      if (!key->empty()) contexts_.emplace(*key, &context);
    }
  }
  for (const Group& group : flow.groups) {
    const auto context = contexts_.find(group.context);
    if (context != contexts_.end()) bound_[&group] = &visible_in(*context->second);
  }
}

const ParameterTranslator::Visible& ParameterTranslator::visible_in(const ParameterContext& context) {
  const auto [place, is_new] = visible_.try_emplace(&context);
  Visible& visible = place->second;
  if (!is_new) return visible;
  std::set<const ParameterContext*> seen;
  for (std::vector open{&context}; !open.empty();) {
    const ParameterContext* next = open.back();
    open.pop_back();
    if (!seen.insert(next).second) continue;
    work_ += 1 + next->parameters.size() + next->inherits.size();
    if (work_ > max_document_values) {
      throw JsonError(context.location.line,
                      fmt::format("its contexts inherit more than {} parameters in all", max_document_values));
    }
    for (const auto& [name, parameter] : next->parameters) visible.emplace(name, &parameter);
    for (const std::string& name : next->inherits | std::views::reverse) {
      if (const auto found = contexts_.find(name); found != contexts_.end()) open.push_back(found->second);
    }
  }
  // One that needs a value from outside is declared only once it is used.
  for (const auto& [name, parameter] : visible) {
    if (!parameter->is_secret && parameter->value && url_credentials(*parameter->value).empty())
      name_of(name, *parameter);
  }
  return visible;
}

const ParameterTranslator::Parameter* ParameterTranslator::find(std::string_view name, const Group& group) const {
  const auto bound = bound_.find(&group);
  if (bound == bound_.end()) return nullptr;
  const auto found = bound->second->find(name);
  return found == bound->second->end() ? nullptr : found->second;
}

std::string ParameterTranslator::name_of(std::string_view name, const Parameter& parameter) {
  std::string& own = declared_[&parameter];
  if (!own.empty()) return own;
  if (parameter.is_secret) return own = declare(name, parameter);
  std::string& shared = alike_[{std::string(name), parameter.value}];
  if (shared.empty()) shared = declare(name, parameter);
  return own = shared;
}

std::string ParameterTranslator::declare(std::string_view name, const Parameter& parameter, bool is_needed) {
  std::string unique = names_.take(trim(name).empty() ? "parameter" : name, 1000, '-');
  Json json = Json::object();
  const bool is_private =
      parameter.is_secret || parameter.is_credential || !url_credentials(parameter.value.value_or("")).empty();
  if (is_private || parameter.is_provided) {
    std::string variable = environment_names_.take("sluice_" + slug(unique, "_"), 200, '_');
    for (char& c : variable) c = static_cast<char>(std::toupper(c));
    json.add("secret", parameter.is_secret);
    json.add("env", variable);
  }
  const bool may_tell = !is_private || secrets_ == Secrets::keep;
  if (parameter.value && may_tell && !(parameter.is_secret && is_withheld(*parameter.value))) {
    json.add("value", *parameter.value);
  } else if (json.items.empty() || !is_needed) {
    json.add("value", "");
  }
  if (!parameter.comment.empty()) json.add("comment", parameter.comment);
  if (json.items.size() == 1) json = Json(json.items.front().text);
  json.set_location(parameter.location);
  parameters_.add(unique, std::move(json));
  return unique;
}

std::string ParameterTranslator::add_secret(std::string_view owner, const Property& property, bool is_needed) {
  return expression::parameter_reference(
      declare(parameter_name(owner, property),
              {.value = property.value, .is_secret = true, .location = property.location}, is_needed));
}

std::string ParameterTranslator::add_unknown(std::string_view owner, const Property& property) {
  return expression::parameter_reference(
      declare(parameter_name(owner, property),
              {.is_secret = property.is_secret, .is_provided = true, .location = property.location}));
}

std::string ParameterTranslator::without_url_credentials(const std::string& text, std::string_view owner,
                                                         const Property& property, bool takes_secrets) {
  std::string result;
  std::size_t copied = 0;
  std::size_t brace = next_opening(text, 0, '$');
  std::size_t end = brace == npos ? npos : end_of_expression(text, brace);
  for (const std::string_view part : url_credentials(text, property.key == "HTTP URL")) {
    const auto start = static_cast<std::size_t>(part.data() - text.data());
    while (end < start) {
      brace = next_opening(text, end, '$');
      end = brace == npos ? npos : end_of_expression(text, brace);
    }
    const std::string reference = expression::parameter_reference(
        declare(parameter_name(owner, property) + "-secret", {.value = std::string(part),
                                                              .is_secret = takes_secrets,
                                                              .is_credential = true,
                                                              .location = property.location}));
    // Within an expression it stands in quotes, where a bare reference is plain text.
    result += text.substr(copied, start - copied) + (brace < start && end != npos ? "${" + reference + "}" : reference);
    copied = start + part.size();
  }
  return result + text.substr(copied);
}

std::string ParameterTranslator::resolve(const std::string& text, const Group& group) const {
  if (!text.starts_with("#{") || text.find('}') != text.size() - 1) return text;
  const Parameter* parameter = nullptr;
  expression::rename_parameters(text, [&](std::string_view name) {
    parameter = find(name, group);
    return std::string(name);
  });
  constexpr std::size_t max_bytes = 256;
  const bool is_known = parameter != nullptr && !parameter->is_secret && parameter->value;
  return is_known && parameter->value->size() <= max_bytes ? *parameter->value : text;
}

std::string ParameterTranslator::with_parameters(std::string_view text, const Site& site, bool may_be_plain) {
  return expression::rename_parameters(text, [&](std::string_view name) {
    if (const Parameter* parameter = find(name, site.group)) return name_of(name, *parameter);
    if (may_be_plain) return std::string(name);
    // A template holds no contexts, so its user has to give the values.
    std::string& missing = alike_[{fmt::format("#{{{}}}", name), std::nullopt}];
    if (missing.empty())
      missing = declare(name, {.is_secret = site.is_secret, .is_provided = true, .location = site.location});
    return missing;
  });
}

std::string ParameterTranslator::with_variables(std::string_view code, const Site& site) {
  std::string result;
  for (std::size_t brace = 0; (brace = next_opening(code, 0, '$')) != npos;) {
    const std::size_t start = code.find_first_not_of(" \t\r\n", brace + 1);
    if (start == npos) break;
    const bool is_quoted = code[start] == '\'' || code[start] == '"';
    const std::size_t end = is_quoted
                                ? std::max(start, code.find(code[start], start + 1) + 1)
                                : std::find_if_not(code.begin() + start, code.end(), is_word_character) - code.begin();
    const std::string_view subject = code.substr(start, end - start);
    const std::string_view name = is_quoted && subject.size() >= 2 ? subject.substr(1, subject.size() - 2) : subject;
    const std::size_t next = code.find_first_not_of(" \t\r\n", end);
    const Group* owner = next != npos && (code[next] == ':' || code[next] == '}') ? &site.group : nullptr;
    while (owner != nullptr && !owner->variables.contains(name)) owner = owner->parent;

    const std::size_t passed = owner == nullptr ? start : end;
    result += code.substr(0, start);
    code.remove_prefix(passed);
    if (owner == nullptr) continue;
    const std::string& value = owner->variables.find(name)->second;
    std::string& own = declared_[&value];
    if (own.empty()) {
      // The reference may stand inside quotes, so it must need none.
      const bool is_word = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80 && is_word_character(c); });
      own = declare(is_word ? std::string(name) : slug(name, "-"), {.value = value, .location = owner->location});
    }
    // An attribute of the same name wins over a variable.
    const std::string reference = expression::parameter_reference(own);
    result +=
        site.expressions == Expressions::flowfile ? fmt::format("{}:replaceNull({})", subject, reference) : reference;
  }
  return result.append(code);
}

std::string ParameterTranslator::translate(std::string_view text, const Site& site) {
  const auto plain = [&](std::string_view part) {
    return flow_.knows_parameters ? with_parameters(part, site, false) : without_parameters(part);
  };
  std::string result;
  for (std::size_t brace = 0; site.expressions != Expressions::none && (brace = next_opening(text, 0, '$')) != npos;) {
    const std::size_t end = end_of_expression(text, brace);
    if (end == npos) return result + plain(without_expressions(text));
    const std::string_view code = text.substr(brace - 1, end + 2 - brace);
    // Inside quotes, `#{` is plain text.
    const bool may_be_plain = code.find("'#{") != npos || code.find("\"#{") != npos;
    result += plain(text.substr(0, brace - 1));
    result +=
        with_variables(flow_.knows_parameters ? with_parameters(code, site, may_be_plain) : std::string(code), site);
    text.remove_prefix(end + 1);
  }
  return result + plain(text);
}

}  // namespace sluice::nifi
