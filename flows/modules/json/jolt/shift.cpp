// Shift walks the input and the spec together, and copies what matches to the places that the spec names.

#include <algorithm>
#include <memory>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>
#include <sluice/flows/modules/json/jolt/references.hpp>

namespace sluice::json_module::jolt {
namespace {

struct Rule;

/// What a key of the spec leads to: places in the output, or more keys.
struct Body {
  bool is_leaf = true;
  std::vector<DottedPath> outputs;

  std::vector<Rule> sources;  ///< `@`, `$` and `#`, which match no key
  std::vector<Rule> literals;
  std::vector<Rule> patterns;
  /// Whether a pattern could match a literal key. If so, keys are matched in the input's order, and otherwise in the
  /// spec's.
  bool has_overlap = false;
};

struct Rule {
  enum class Type { key, computed_key, current_value, lookup, matched_key, constant };

  Type type = Type::key;
  KeyPattern pattern{""};
  KeyTemplate computed;
  std::optional<Lookup> lookup;
  KeyReference reference;
  std::string text;  ///< the constant, or else the source
  std::shared_ptr<const Body> body;
};

Rule compile_key(std::string_view key, std::shared_ptr<const Body> body) {
  using Type = Rule::Type;
  Rule rule{.text = std::string(key), .body = std::move(body)};
  if (key == "@") {
    rule.type = Type::current_value;
  } else if (key.starts_with('@')) {
    rule.type = Type::lookup;
    rule.lookup.emplace(key);
  } else if (key.starts_with('$')) {
    std::string_view rest = key.substr(1);
    rule.type = Type::matched_key;
    rule.reference = KeyReference::take(rest);
    if (!rest.empty()) refuse(key, "put \\\\ before a $ that is part of a name");
  } else if (key.starts_with('#')) {
    rule.type = Type::constant;
    rule.text = unescape(key.substr(1));
  } else if (has_unescaped(key, "@") || key.starts_with('[')) {
    refuse(key, "put \\\\ before an @ or [ that is part of a name");
  } else if (has_unescaped(key, "&")) {
    if (has_unescaped(key, "*")) refuse(key, "a key cannot have both & and *");
    rule.type = Type::computed_key;
    rule.computed = KeyTemplate(key);
  } else {
    rule.pattern = KeyPattern(key);
  }
  if (!rule.body->is_leaf &&
      (rule.type == Type::current_value || rule.type == Type::matched_key || rule.type == Type::constant)) {
    refuse(key, "it must lead to a path, and not to more keys");
  }
  return rule;
}

bool is_tried_before(const Rule& one, const Rule& other) {
  if (one.type != other.type) return one.type == Rule::Type::computed_key;
  if (one.type == Rule::Type::key) return one.pattern.precedes(other.pattern);
  return one.text.size() != other.text.size() ? one.text.size() > other.text.size() : one.text < other.text;
}

std::shared_ptr<const Body> compile_body(std::string_view key, const json::Value& spec) {
  auto body = std::make_shared<Body>();
  const auto add_output = [&](const json::Value& path) {
    if (!path.is_string()) refuse(key, "it must lead to a path, an array of paths, null or an object");
    body->outputs.push_back(parse_dotted_path(path.text()));
  };
  if (spec.object() == nullptr) {
    if (spec.array() != nullptr) spec.each(add_output);
    if (!spec.is_container() && !spec.is_null()) add_output(spec);
    return body;
  }

  if (spec.size() == 0) refuse(key, "an empty object matches nothing");
  body->is_leaf = false;
  for (const json::Member& member : *spec.object()) {
    const std::shared_ptr<const Body> inner = compile_body(member.name, member.value);
    for (const std::string_view alternative : alternatives(member.name)) {
      Rule rule = compile_key(alternative, inner);
      if (rule.type == Rule::Type::key && rule.pattern.is_literal()) {
        // Of two rules for one name, the later one wins.
        const auto same_name = std::ranges::find(body->literals, rule.text, &Rule::text);
        (same_name != body->literals.end() ? *same_name : body->literals.emplace_back()) = std::move(rule);
      } else {
        (rule.type <= Rule::Type::computed_key ? body->patterns : body->sources).push_back(std::move(rule));
      }
    }
  }
  std::ranges::sort(body->patterns, is_tried_before);
  body->has_overlap = std::ranges::any_of(body->patterns, [&](const Rule& rule) {
    return rule.type == Rule::Type::computed_key || std::ranges::any_of(body->literals, [&](const Rule& literal) {
             return rule.pattern.matches(literal.pattern.literal());
           });
  });
  return body;
}

/// Whether anything in the spec may be a lookup, which can reach any part of the input.
bool has_lookups(const json::Value& spec) {
  bool found = spec.text().find('@') != std::string_view::npos;
  each_keyed(spec, [&](std::string_view key, const json::Value& value) {
    found = found || key.find('@') != std::string_view::npos || has_lookups(value);
  });
  return found;
}

/// Keeps what the body can read of the value that `names` lead to.
void keep_input(const Body& body, std::vector<std::string>& names, json::Projection& input) {
  // A projection compares names one by one, and keeps no part of an array.
  constexpr std::size_t max_names = 32;
  const auto is_index = [](const Rule& rule) { return to_index(rule.pattern.literal()).has_value(); };
  if (body.literals.empty() || body.literals.size() > max_names || !body.patterns.empty() ||
      std::ranges::any_of(body.literals, is_index)) {
    return input.keep(names);
  }
  for (const Rule& rule : body.literals) {
    names.push_back(rule.pattern.literal());
    // Alternatives share a body, and walking it for each would take exponential time.
    rule.body.use_count() > 1 ? input.keep(names) : keep_input(*rule.body, names, input);
    names.pop_back();
  }
}

/// One step of the output path that is being written.
struct OutputKey {
  std::string_view text;
  std::string buffer;
};

class Shift {
 public:
  Shift(WorkBudget& work, std::vector<OutputKey>& keys) : work_(work), keys_(keys) {}

  json::Value take() { return std::move(output_); }

  void run(const Body& body, const MatchStack& stack) {
    work_.visit();
    for (const DottedPath& path : body.outputs) write(path, stack);
    for (const Rule& rule : body.sources) run_source(rule, stack);
    if (body.literals.empty() && body.patterns.empty()) return;

    const json::Value& input = stack.value;
    const auto match_first = [&](const std::vector<Rule>& rules, std::string_view key, const json::Value& value) {
      return std::ranges::any_of(rules, [&](const Rule& rule) { return run_if_matching(rule, key, value, stack); });
    };
    const auto match_any = [&](std::string_view key, const json::Value& value) {
      if (!match_first(body.literals, key, value)) match_first(body.patterns, key, value);
    };
    if (!input.is_container()) {
      // A scalar matches as a key that has no value.
      if (!input.is_null()) match_any(input.text(), json::Value());
    } else if (body.has_overlap) {
      each_keyed(input, match_any);
    } else {
      for (const Rule& rule : body.literals) {
        const std::string& key = rule.pattern.literal();
        if (const json::Value* value = find_keyed(input, key)) run_matched(rule, key, *value, stack);
      }
      if (body.patterns.empty()) return;
      each_keyed(input,
                 [&](std::string_view key, const json::Value& value) { match_first(body.patterns, key, value); });
    }
  }

 private:
  bool run_if_matching(const Rule& rule, std::string_view key, const json::Value& value, const MatchStack& outer) {
    const bool is_computed = rule.type == Rule::Type::computed_key;
    if (is_computed ? rule.computed.in(outer, computed_key_) != key : !rule.pattern.matches(key)) return false;
    run_matched(rule, key, value, outer);
    return true;
  }

  void run_matched(const Rule& rule, std::string_view key, const json::Value& value, const MatchStack& outer) {
    Match match{key, &rule.pattern};
    run(*rule.body, {&outer, value, match});
    ++outer.match.matched_children;
  }

  void run_source(const Rule& rule, const MatchStack& outer) {
    if (rule.type == Rule::Type::current_value) return run(*rule.body, {&outer, outer.value, outer.match});
    if (rule.type == Rule::Type::lookup) {
      const json::Value* found = rule.lookup->in(outer);
      if (found == nullptr) return;
      if (rule.body->is_leaf) return write_all(*rule.body, *found, {&outer, outer.value, outer.match});
      run(*rule.body, {&outer, *found, outer.match});
      ++outer.match.matched_children;
      return;
    }
    Match match{rule.type == Rule::Type::constant ? std::string_view(rule.text) : rule.reference.in(outer)};
    json::Value text;
    work_.pool().make(text, json::Kind::string, match.key);
    write_all(*rule.body, text, {&outer, outer.value, match});
    work_.pool().recycle(text);
  }

  void write_all(const Body& body, const json::Value& value, const MatchStack& stack) {
    for (const DottedPath& path : body.outputs) write(path, value, stack);
  }

  void write(const DottedPath& path, const MatchStack& stack) { write(path, stack.value, stack); }

  void write(const DottedPath& path, const json::Value& value, const MatchStack& stack) {
    work_.visit();
    if (keys_.size() < path.size()) keys_.resize(path.size());
    for (std::size_t index = 0; index < path.size(); ++index) {
      const PathStep& step = path[index];
      OutputKey& key = keys_[index];
      if (step.is_name()) {
        key.text = step.key.in(stack, key.buffer);
      } else if (const std::optional<std::string_view> text = step.key_in(stack, key.buffer)) {
        key.text = *text;
      } else {
        return;
      }
    }
    json::Value* place = &output_;
    for (std::size_t index = 0; index < path.size() && place != nullptr; ++index) {
      place = descend(*place, path[index].into, keys_[index].text);
    }
    if (place == nullptr) return;
    if (place->is_null()) return work_.copy(value, *place);
    if (place->array() == nullptr) {
      json::Value first = std::move(*place);
      work_.pool().make(*place, json::Kind::array);
      place->array()->push_back(std::move(first));
    }
    work_.copy(value, place->array()->emplace_back());
  }

  /// Makes what is missing. Returns null if something of another kind is in the way.
  json::Value* descend(json::Value& container, PathStep::Into into, std::string_view key) {
    if (container.is_null())
      work_.pool().make(container, into == PathStep::Into::object ? json::Kind::object : json::Kind::array);
    if (into == PathStep::Into::object) {
      json::Object* members = container.object();
      if (members == nullptr) return nullptr;
      const std::size_t size = members->size();
      json::Value& member = work_.pool().member(*members, key);
      if (members->size() > size) work_.spend(sizeof(json::Member) + key.size());
      return &member;
    }
    json::Array* elements = container.array();
    if (elements == nullptr) return nullptr;
    return &work_.extend_to(*elements, into == PathStep::Into::array ? *to_index(key) : elements->size());
  }

  WorkBudget& work_;
  json::Value output_;
  std::vector<OutputKey>& keys_;
  std::string computed_key_;
};

}  // namespace

Operation compile_shift(const json::Value& spec) {
  return [body = compile_body("spec", spec)](json::Value& document, WorkBudget& work) {
    // Jolt has two levels at the top, both named `root`.
    Match above{"root"};
    Match top{"root"};
    const MatchStack start{nullptr, document, above};
    thread_local std::vector<OutputKey> keys;
    Shift shift(work, keys);
    shift.run(*body, {&start, document, top});
    work.pool().recycle(document);
    document = shift.take();
    std::erase_if(keys, [](const OutputKey& key) { return key.buffer.capacity() > kibibytes(4).bytes; });
  };
}

json::Projection input_of_shift(const json::Value& spec) {
  json::Projection input;
  std::vector<std::string> names;
  has_lookups(spec) ? input.keep(names) : keep_input(*compile_body("spec", spec), names, input);
  return input;
}

}  // namespace sluice::json_module::jolt
