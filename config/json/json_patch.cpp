#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include <sluice/config/json/json_patch.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::config_json {
namespace {

constexpr std::size_t max_operations = 2000;
constexpr std::size_t none = std::string::npos;
constexpr std::size_t line_width = 120;

/// Where an element or a member is in the text.
struct Item {
  std::size_t start;  ///< of its key, if it has one
  std::size_t value;
  std::size_t end;
  std::size_t comma = none;
};

/// The text of a valid document.
class Source {
 public:
  explicit Source(std::string text) : text_(std::move(text)) {}

  std::string take() { return std::move(text_); }

  void apply(const std::string& operation, std::string_view path, const Json* value) {
    const Json document = parse_json(text_);
    const Json* json = &document;
    for (std::size_t open = skip_blank(text_.starts_with("\xEF\xBB\xBF") ? 3 : 0);;) {
      const bool is_object = json->kind == Json::Kind::object;
      if (!path.starts_with('/') || (!is_object && json->kind != Json::Kind::array)) break;
      std::string key(path.substr(1, path.find('/', 1) - 1));
      path.remove_prefix(key.size() + 1);
      boost::replace_all(key, "~1", "/");
      boost::replace_all(key, "~0", "~");

      const std::vector<Item> items = items_of(open);
      const auto index =
          static_cast<std::size_t>(is_object ? std::ranges::find(json->items, key, &Json::key) - json->items.begin()
                                             : parse_integer(key).value_or(-1));
      if (path.empty() && operation == "add" && (is_object ? index == items.size() : key == "-")) {
        return append(open, items, is_object ? to_text(Json(key)) + ": " : "", *value);
      }
      if (index >= items.size() || (path.empty() && operation == "add" && !is_object)) break;
      if (path.empty()) return operation == "remove" ? remove(items, index) : replace(items[index], *value);
      json = &json->items[index];
      open = items[index].value;
    }
    throw Error("the file has no such place");
  }

 private:
  std::size_t skip_comment(std::size_t at) const {
    if (text_[at] != '/') return at;
    return text_[at + 1] == '*' ? text_.find("*/", at + 2) + 2
                                : std::min(text_.find_first_of("\r\n", at), text_.size());
  }

  std::size_t skip_blank(std::size_t at, std::string_view blanks = " \t\r\n") const {
    for (std::size_t before = none; at != before;) {
      before = at;
      at = skip_comment(std::min(text_.find_first_not_of(blanks, at), text_.size()));
    }
    return at;
  }

  std::size_t skip_value(std::size_t at) const {
    if (text_[at] == '"') {
      for (++at; text_[at] != '"';) at += text_[at] == '\\' ? 2 : 1;
      return at + 1;
    }
    if (text_[at] != '{' && text_[at] != '[') return text_.find_first_of(",]}/ \t\r\n", at);
    const std::vector<Item> items = items_of(at);
    return skip_blank(items.empty() ? at + 1 : after(items.back())) + 1;
  }

  static std::size_t after(const Item& item) { return item.comma == none ? item.end : item.comma + 1; }

  std::vector<Item> items_of(std::size_t open) const {
    std::vector<Item> items;
    for (std::size_t at = skip_blank(open + 1); text_[at] != '}' && text_[at] != ']';) {
      const std::size_t value = text_[open] == '{' ? skip_blank(skip_blank(skip_value(at)) + 1) : at;
      Item& item = items.emplace_back(Item{at, value, skip_value(value)});
      at = skip_blank(item.end);
      if (text_[at] == ',') at = skip_blank((item.comma = at) + 1);
    }
    return items;
  }

  std::size_t line_start(std::size_t at) const { return at == 0 ? 0 : text_.find_last_of("\r\n", at - 1) + 1; }
  bool begins_line(std::size_t at) const { return text_.find_first_not_of(" \t", line_start(at)) == at; }
  bool is_line_end(std::size_t at) const { return text_[at] == '\r' || text_[at] == '\n'; }

  /// A line break, and the indentation of the line that `at` is in.
  std::string margin_of(std::size_t at) const {
    const std::size_t start = line_start(at);
    return (text_.find("\r\n") != none ? "\r\n" : "\n") +
           text_.substr(start, text_.find_first_not_of(" \t", start) - start);
  }

  static std::string written(const Json& value, const std::string& margin) {
    Json alone = value;
    alone.key.clear();
    const std::string line = to_text(alone);
    return line.size() + margin.size() <= line_width ? line
                                                     : boost::replace_all_copy(to_wrapped_text(alone), "\n", margin);
  }

  void replace(const Item& item, const Json& value) {
    text_.replace(item.value, item.end - item.value, written(value, margin_of(item.start)));
  }

  void append(std::size_t open, const std::vector<Item>& items, const std::string& key, const Json& value) {
    if (items.empty()) {
      const std::string margin = margin_of(open);
      if (value.kind != Json::Kind::object) return insert(open + 1, key + written(value, margin));
      const bool has_lines = text_.find_first_of("\r\n", open) < skip_blank(open + 1);
      const std::size_t at = has_lines ? skip_blank(open + 1, " \t") : open + 1;
      return insert(at, margin + "  " + key + written(value, margin + "  ") + (has_lines ? "" : margin));
    }
    const Item& last = items.back();
    const std::string margin = margin_of(last.start);
    const std::string added = key + written(value, margin) + (last.comma == none ? "" : ",");
    const std::size_t rest = skip_blank(after(last), " \t");
    if (is_line_end(rest)) {
      insert(rest,
             (begins_line(last.start) || line_start(open) != line_start(last.start) ? margin : margin + "  ") + added);
    } else {
      insert(after(last), (begins_line(last.start) ? margin : " ") + added);
    }
    if (last.comma == none) insert(last.end, ",");
  }

  void remove(const std::vector<Item>& items, std::size_t index) {
    const Item& item = items[index];
    const bool is_last = index + 1 == items.size();
    const std::size_t rest = skip_blank(after(item), " \t");
    std::size_t from = item.start;
    std::size_t to = is_last ? after(item) : text_.find_first_not_of(" \t", after(item));
    if (begins_line(item.start) && is_line_end(rest)) {
      from = line_start(item.start);
      to = rest + (text_.compare(rest, 2, "\r\n") == 0 ? 2 : 1);
    } else if (index > 0 && (is_last || is_line_end(to))) {
      const std::size_t previous = items[index - 1].comma + 1;
      if (text_.find_first_not_of(" \t\r\n", previous) == item.start) from = previous;
    }
    text_.erase(from, to - from);
    if (item.comma == none && index > 0) text_.erase(items[index - 1].comma, 1);
  }

  void insert(std::size_t at, const std::string& text) { text_.insert(at, text); }

  std::string text_;
};

}  // namespace

std::string pointer_token(std::string_view key) {
  return boost::replace_all_copy(boost::replace_all_copy(std::string(key), "~", "~0"), "/", "~1");
}

std::string apply_json_patch(std::string text, const Json& patch) {
  if (patch.kind != Json::Kind::array || patch.items.size() > max_operations) {
    throw Error("a patch is a list of at most {} operations", max_operations);
  }
  Source source(std::move(text));
  for (const Json& change : patch.items) {
    const Json* operation = change.find("op");
    const Json* path = change.find("path");
    const Json* value = change.find("value");
    if (operation == nullptr || path == nullptr ||
        (operation->text != "remove" &&
         (value == nullptr || (operation->text != "add" && operation->text != "replace")))) {
      throw Error(R"(an operation has a "path" and an "op": remove, or add or replace with a "value")");
    }
    try {
      source.apply(operation->text, path->text, value);
    } catch (const Error& error) {
      throw Error("cannot {} {}: {}", operation->text, quote(path->text), error.what());
    }
  }
  return source.take();
}

}  // namespace sluice::config_json
