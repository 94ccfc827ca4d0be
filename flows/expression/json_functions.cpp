#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/compiled_argument.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/token_list.hpp>
#include <sluice/flows/json/value_pool.hpp>

namespace sluice::expression {
namespace {

using enum Type;

/// The first value of the subject. An edit would drop any others, so it allows none.
json::Value document_of(Value subject, const Arguments& arguments, bool allows_more) {
  try {
    json::Reader reader(subject.text());
    reader.begin_document();
    json::Value document = reader.read();
    while (allows_more && reader.next()) reader.skip();
    if (!allows_more) reader.end_document();
    return document;
  } catch (const json::ParseError& error) {
    arguments.fail(fmt::format("cannot read its subject: {}", error.what()));
  }
}

/// What is known of a call before it runs.
struct Site {
  explicit Site(const Call& call)
      : path(call, 0, "JSON path", InvalidConstant::fails_validation), adds_text(call.arguments.back().type == text) {}

  CompiledArgument<json::Path> path;
  /// A boolean or number may stand in for its text, so only the compiler can tell that the new value is text.
  bool adds_text;
};

Prepared prepare(const Call& call) { return std::make_shared<Site>(call); }

/// The result may be in `room`.
const json::Path& path_of(const Arguments& arguments, std::optional<json::Path>& room) {
  const json::Path* path = arguments.prepared<Site>().path.get(arguments, room);
  if (path == nullptr) arguments.fail_on_null(0);
  return *path;
}

/// The last argument. It keeps its type, and text is never read as JSON.
json::Value new_value(const Arguments& arguments) {
  Value value = arguments[arguments.size() - 1];
  if (arguments.prepared<Site>().adds_text || value.is_moment()) value = convert(value, text, arguments.scratch());
  switch (value.kind()) {
    case Value::Kind::text:
      return json::Value::string(std::string(value.text()));
    case Value::Kind::boolean:
      return json::Value::boolean(value.is_true());
    case Value::Kind::whole:
      return json::Value::integer(value.whole());
    case Value::Kind::decimal:
      return json::Value::decimal(value.decimal());
    default:
      return {};
  }
}

Value find_in_tree(const json::Path& path, const json::Value& document, const Arguments& arguments) {
  const json::PathResult found = path.find(document);
  if (!found) return gives_empty;
  // A list of one stands for that one.
  const json::Value* one = found.has_items() && found.size() == 1 ? &found[0] : found.one();
  if (one == nullptr) {
    json::JsonWriter writer;
    found.write(writer);
    return arguments.scratch().join(writer.text());
  }
  if (one->is_container()) return arguments.scratch().join(json::serialize(*one));
  return one->is_null() ? gives_empty : arguments.scratch().join(one->text());
}

/// The usual case needs no tree: a small document, and a plain path that finds a scalar or nothing.
std::optional<Value> find_scalar(const json::Path& path, std::string_view document, const Arguments& arguments) {
  thread_local json::TokenList tokens;
  const json::Token* root = path.is_plain() ? tokens.scan_document(document, json::max_tree_size) : nullptr;
  if (root == nullptr) return std::nullopt;
  const json::Token* found = path.find(*root);
  if (found == nullptr || found->kind == json::Kind::null) return gives_empty;
  if (found->is_container()) return std::nullopt;
  return arguments.scratch().join(found->text());
}

Value json_path(Value subject, const Arguments& arguments) {
  std::optional<json::Path> room;
  const json::Path& path = path_of(arguments, room);
  if (const std::optional<Value> scalar = find_scalar(path, subject.text(), arguments)) return *scalar;
  json::Value document = document_of(subject, arguments, true);
  const Value result = find_in_tree(path, document, arguments);
  json::recycle(document);
  return result;
}

template <class Edit>
Value edited(Value subject, const Arguments& arguments, Edit edit) {
  json::Value document = document_of(subject, arguments, false);
  std::optional<json::Path> room;
  edit(path_of(arguments, room), document);
  json::JsonWriter writer;
  json::write(document, writer);
  json::recycle(document);
  return arguments.scratch().join(writer.text());
}

/// Copies a value to any number of places, within the limit on a text.
class ValueCopier {
 public:
  explicit ValueCopier(json::Value value, std::size_t extra_bytes = 0)
      : value_(std::move(value)), bytes_(value_.text().size() + extra_bytes) {}

  const json::Value& next() {
    check_text_size(++copies_ * bytes_);
    return value_;
  }

 private:
  json::Value value_;
  std::size_t bytes_;
  std::size_t copies_ = 0;
};

Value json_path_delete(Value subject, const Arguments& arguments) {
  return edited(subject, arguments, [&](const json::Path& path, json::Value& document) {
    if (path.is_root()) arguments.fail("cannot delete the whole document");
    path.erase(document);
  });
}

Value json_path_set(Value subject, const Arguments& arguments) {
  return edited(subject, arguments, [&](const json::Path& path, json::Value& document) {
    if (path.is_root()) arguments.fail("cannot replace the whole document");
    ValueCopier copier(new_value(arguments));
    path.update(document, [&](json::Value& value) { value = copier.next(); });
  });
}

Value json_path_add(Value subject, const Arguments& arguments) {
  return edited(subject, arguments, [&](const json::Path& path, json::Value& document) {
    ValueCopier copier(new_value(arguments));
    path.update(document, [&](json::Value& value) {
      if (value.is_null()) return;
      if (value.array() == nullptr) arguments.fail("needs an array, and its path finds something else");
      value.array()->push_back(copier.next());
    });
  });
}

Value json_path_put(Value subject, const Arguments& arguments) {
  return edited(subject, arguments, [&](const json::Path& path, json::Value& document) {
    const std::string_view name = arguments.required(1).text();
    ValueCopier copier(new_value(arguments), name.size());
    const bool is_found = path.update(document, [&](json::Value& value) {
      if (value.is_null()) return;
      if (value.object() == nullptr) arguments.fail("needs an object, and its path finds something else");
      (*value.object())[name] = copier.next();
    });
    if (!is_found) arguments.fail("needs an object, and its path finds nothing");
  });
}

Value is_json(Value subject, const Arguments& /*arguments*/) {
  const std::string_view source = trim(subject.text());
  const bool is_object = source.starts_with('{') && source.ends_with('}');
  if (!is_object && !(source.starts_with('[') && source.ends_with(']'))) return gives_false;
  try {
    json::Reader(source).skip();
    return Value::of(true);
  } catch (const json::ParseError&) {
    return gives_false;
  }
}

constexpr auto functions = std::to_array<Function>({
    {"isJson", text, {}, boolean, is_json, gives_false},
    {"jsonPath", text, {text}, text, json_path, {}, 0, false, prepare},
    {"jsonPathDelete", text, {text}, text, json_path_delete, {}, 0, false, prepare},
    {"jsonPathAdd", text, {text, any}, text, json_path_add, {}, 0, false, prepare},
    {"jsonPathSet", text, {text, any}, text, json_path_set, {}, 0, false, prepare},
    {"jsonPathPut", text, {text, text, text}, text, json_path_put, {}, 0, false, prepare},
});

}  // namespace

std::span<const Function> json_functions() { return functions; }

}  // namespace sluice::expression
