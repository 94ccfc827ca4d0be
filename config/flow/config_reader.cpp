#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {
namespace {

constexpr std::size_t max_problems = 200;

std::string_view name_of(Json::Kind kind) {
  constexpr std::array names{"null", "true or false", "a number", "a string", "a list [...]", "an object {...}"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string label_of(const Json& value) { return value.key.empty() ? "this" : quote(value.key); }

}  // namespace

Problems ConfigReader::run(std::string file, const std::function<void(ConfigReader&)>& read) {
  ConfigReader reader(std::move(file));
  try {
    read(reader);
  } catch (const JsonError& error) {
    reader.problems_.push_back({true, reader.top_.file, error.line(), error.what()});
  }
  return std::move(reader.problems_);
}

void ConfigReader::note(Problem problem) {
  const auto order = [&](const Problem& each) {
    return std::tuple(each.file != top_.file, std::string_view(each.file), each.line, each.column);
  };
  const auto place = std::ranges::upper_bound(problems_, order(problem), {}, order);
  problems_.insert(place, std::move(problem));
}

void ConfigReader::report(const Json& at, Problem problem) {
  problem.file = file();
  problem.line = at.line;
  problem.column = at.column;
  if (problem.is_error && as_warnings_ != nullptr) {
    if (!as_warnings_->first_error) as_warnings_->first_error = problem.message;
    problem.is_error = false;
  }
  if (problem.is_error) {
    if (++errors_ > max_problems) throw JsonError(0, fmt::format("stopped after {} errors", max_problems));
    return note(std::move(problem));
  }
  const std::size_t warnings = problems_.size() - errors_;
  if (warnings == max_problems) problem.message = "further warnings are not shown";
  if (warnings <= max_problems) note(std::move(problem));
}

void ConfigReader::error(const Json& at, std::string message) { report(at, {.message = std::move(message)}); }

void ConfigReader::warn(const Json& at, std::string message) {
  report(at, {.is_error = false, .message = std::move(message)});
}

bool ConfigReader::expect(const Json* value, Json::Kind kind, std::string_view what) {
  if (value == nullptr) return false;
  if (value->kind != kind) {
    error(*value, fmt::format("{} must be {}, not {}", what.empty() ? label_of(*value) : what, name_of(kind),
                              name_of(value->kind)));
  }
  return value->kind == kind;
}

std::vector<const Json*> ConfigReader::members(const Json* object, std::string_view what) {
  std::vector<const Json*> members;
  if (!expect(object, Json::Kind::object, what)) return members;
  std::unordered_map<std::string_view, std::size_t> lines;
  for (const Json& member : object->items) {
    const auto [first, is_new] = lines.emplace(member.key, member.line);
    if (is_new) {
      members.push_back(&member);
    } else {
      error(member, fmt::format("the key {} is repeated in {}{}; remove or rename one", quote(member.key), what,
                                first->second == 0 ? "" : fmt::format(" (first on line {})", first->second)));
    }
  }
  return members;
}

bool ConfigReader::check_keys(const Json& object, std::string_view what, const Names& known, const Names& required) {
  Names misspelt;
  for (const Json* member : members(&object, what)) {
    if (std::ranges::find(known, member->key) != known.end()) continue;
    error(*member, fmt::format("unknown key {} in {}; {}", quote(member->key), what, suggest(member->key, known)));
    if (const auto meant = misspelling_of(member->key, known)) misspelt.push_back(*meant);
  }
  if (object.kind != Json::Kind::object) return false;
  for (const std::string_view key : required) {
    if (object.find(key) == nullptr && std::ranges::find(misspelt, key) == misspelt.end()) {
      error(object, fmt::format("{} needs the key {}", what, quote(key)));
    }
  }
  return true;
}

std::span<const Json> ConfigReader::list(const Json* value) {
  if (!expect(value, Json::Kind::array, "")) return {};
  return value->items;
}

std::vector<const Json*> ConfigReader::strings(const Json* value) {
  if (value != nullptr && value->kind == Json::Kind::string) return {value};
  std::vector<const Json*> strings;
  for (const Json& element : list(value)) {
    if (expect(&element, Json::Kind::string, "each of " + label_of(*value))) strings.push_back(&element);
  }
  return strings;
}

std::optional<std::string> ConfigReader::string(const Json* value) {
  if (!expect(value, Json::Kind::string, "")) return std::nullopt;
  return value->text;
}

std::optional<std::string> ConfigReader::scalar(const Json* value) {
  if (value == nullptr) return std::nullopt;
  if (value->kind == Json::Kind::null || value->kind == Json::Kind::array || value->kind == Json::Kind::object) {
    error(*value,
          fmt::format("{} must be a string, a number or a boolean, not {}", label_of(*value), name_of(value->kind)));
    return std::nullopt;
  }
  return value->text;
}

Parameters ConfigReader::scalars(const Json* object, std::string_view what) {
  Parameters values;
  for (const Json* member : members(object, what)) values[member->key] = scalar(member).value_or("");
  return values;
}

template <class Value>
std::optional<Value> ConfigReader::convert(const Json* value, const std::function<Value(std::string_view)>& parse) {
  const auto text = scalar(value);
  if (!text) return std::nullopt;
  try {
    if (const auto secret = scope_->parameters->secret_in(*text)) throw Error(misplaced_secret_message(*secret));
    return parse(substitute_parameters(*text, scope_->parameters->values));
  } catch (const Error& problem) {
    error(*value, fmt::format("{}: {}", label_of(*value), problem.what()));
    return std::nullopt;
  }
}

std::optional<std::string> ConfigReader::text(const Json* value) {
  return convert<std::string>(value, [](std::string_view text) { return std::string(text); });
}

std::optional<std::size_t> ConfigReader::choice(const Json* value, const Names& names) {
  return convert<std::size_t>(value, [&](std::string_view text) {
    const auto found = std::ranges::find_if(names, [&](auto name) { return equals_ignoring_case(name, text); });
    if (found == names.end()) throw Error("{} is not an allowed value; {}", quote(text), suggest(text, names));
    return found - names.begin();
  });
}

std::optional<std::string> ConfigReader::path(const Json* value) {
  if (!expect(value, Json::Kind::string, "")) return std::nullopt;
  return convert<std::string>(value, [](std::string_view text) {
    if (text.find('\0') != std::string_view::npos) throw Error("a path cannot hold a NUL character");
    return std::string(text);
  });
}

std::optional<bool> ConfigReader::boolean(const Json* value) { return convert<bool>(value, parse_boolean); }

std::optional<std::uint64_t> ConfigReader::count(const Json* value, std::int64_t least, std::int64_t most) {
  return convert<std::uint64_t>(value, [&](std::string_view text) {
    const auto number = parse_integer(text);
    if (!number || *number < least || *number > most) {
      throw Error("{} is not a whole number from {} to {}, in plain digits", quote(text), least, most);
    }
    return *number;
  });
}

std::optional<ByteSize> ConfigReader::size(const Json* value) { return convert<ByteSize>(value, parse_size); }

std::optional<Duration> ConfigReader::duration(const Json* value) { return convert<Duration>(value, parse_duration); }

}  // namespace sluice::config
