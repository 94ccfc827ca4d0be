#include <algorithm>
#include <array>
#include <memory_resource>
#include <tuple>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/formats/xml/element_values.hpp>

namespace sluice::formats::xml {
namespace {

/// An attribute, an element or the text, under the name of its field.
struct Part {
  std::string_view name;
  std::size_t place = 0;
  const Element* element = nullptr;
  bool is_text = false;
};

using Run = std::span<const Part>;

/// The type, or the first of its options, that passes the test.
template <class Test>
const records::Type* option_where(const records::Type* type, Test test) {
  if (type == nullptr) return nullptr;
  const std::span<const records::Type> options =
      type->kind == records::TypeKind::choice ? std::span(type->items) : std::span(type, 1);
  const auto found = std::ranges::find_if(options, test, &records::Type::kind);
  return found == options.end() ? nullptr : &*found;
}

bool is_scalar(records::TypeKind kind) { return kind < records::TypeKind::array; }
bool is_array(records::TypeKind kind) { return kind == records::TypeKind::array; }
bool is_object(records::TypeKind kind) { return kind == records::TypeKind::record || kind == records::TypeKind::map; }

class Conversion {
 public:
  Conversion(const Naming& naming, records::Arena& arena) : naming_(naming), arena_(arena) {}

  /// `item` is the type of a map's values.
  records::Value object(const Element& element, const records::Schema* schema, const records::Type* item) {
    std::pmr::vector<Part> parts = parts_of(element);
    std::ranges::sort(parts, {}, [](const Part& part) { return std::tuple(part.name.size(), part.name, part.place); });
    std::pmr::vector<Run> runs(&scratch_);
    runs.reserve(parts.size());
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = std::find_if(first, parts.end(), [&](const Part& part) { return part.name != first->name; });
      runs.emplace_back(std::exchange(first, last), last);
    }
    std::ranges::sort(runs, {}, [](const Run& run) { return run.front().place; });

    const std::span<records::Member> members = arena_.make<records::Member>(runs.size());
    for (std::size_t at = 0; at < runs.size(); ++at) {
      const Part& first = runs[at].front();
      const std::optional<std::size_t> index = schema != nullptr ? schema->find(first.name, at) : std::nullopt;
      if (schema != nullptr && !index) refuse_bare_name(first, element, *schema);
      members[at] = {first.name, field(runs[at], index ? &schema->fields()[*index].type : item)};
    }
    return records::Value::object(members);
  }

 private:
  std::pmr::vector<Part> parts_of(const Element& element) {
    std::pmr::vector<Part> parts(&scratch_);
    parts.reserve(element.parts.size() + 1);
    for (const Element& part : element.parts) {
      const bool has_prefix = part.is_attribute && !naming_.attribute_prefix.empty();
      parts.push_back({has_prefix ? arena_.keep(naming_.attribute_prefix + std::string(part.name)) : part.name,
                       parts.size(), &part});
    }
    if (!element.text.empty()) parts.push_back({naming_.content_field, parts.size(), &element, true});
    return parts;
  }

  /// Refuses a schema that names an attribute without its prefix: the field would stay null, and the attribute would be
  /// dropped.
  static void refuse_bare_name(const Part& part, const Element& owner, const records::Schema& schema) {
    const std::string_view name = part.element->name;
    if (!part.element->is_attribute || !schema.find(name)) return;
    if (std::ranges::count(owner.parts, name, &Element::name) > 1) return;
    throw Error("line {}: the schema has the field {}, but with the Attribute Prefix it must be named {}", owner.line,
                quote(name), quote(part.name));
  }

  records::Value field(Run run, const records::Type* type) {
    const records::Type* const array = option_where(type, is_array);
    const bool may_be_single =
        array == nullptr || option_where(type, run.front().element->parts.empty() ? is_scalar : is_object) != nullptr;
    if (run.size() == 1 && may_be_single) return value(run.front(), type);
    const std::span<records::Value> elements = arena_.make<records::Value>(run.size());
    std::ranges::transform(run, elements.begin(), [&](const Part& part) {
      return value(part, array != nullptr ? &array->items.front() : nullptr);
    });
    return run.size() == 1 && elements.front().is_null() ? records::Value() : records::Value::array(elements);
  }

  records::Value value(const Part& part, const records::Type* type) {
    const Element& element = *part.element;
    const records::Value text =
        element.text.empty() && !element.is_attribute ? records::Value() : records::Value::string(element.text);
    if (part.is_text || element.is_attribute || (element.parts.empty() && text.is_null())) return text;

    const records::Type* const container = option_where(type, is_object);
    const bool may_be_scalar = option_where(type, is_scalar) != nullptr;
    const bool has_elements = !element.parts.empty() && !element.parts.back().is_attribute;
    if (element.parts.empty() ? container == nullptr || may_be_scalar
                              : container == nullptr && may_be_scalar && !has_elements) {
      return text;
    }
    if (container == nullptr) return object(element, nullptr, nullptr);
    return object(element, container->record.get(), container->items.empty() ? nullptr : &container->items.front());
  }

  const Naming& naming_;
  records::Arena& arena_;
  std::array<std::byte, 4096> buffer_;  ///< enough for the usual record
  std::pmr::monotonic_buffer_resource scratch_{buffer_.data(), buffer_.size()};
};

}  // namespace

records::Value to_object(const Element& element, const records::Schema* schema, const Naming& naming,
                         records::Arena& arena) {
  return Conversion(naming, arena).object(element, schema, nullptr);
}

}  // namespace sluice::formats::xml
