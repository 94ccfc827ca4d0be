#include <algorithm>
#include <array>
#include <cstring>

#include <sluice/flows/modules/json/json_printer.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/short_text.hpp>

namespace sluice::json_module {
namespace {

/// A number that would take more digits than this keeps its exponent.
constexpr std::int64_t max_expanded_digits = 1000;

bool needs_escapes(std::string_view text) {
  constexpr std::uint64_t each_byte = 0x0101010101010101U;
  const auto has_below = [](std::uint64_t word, std::uint64_t limit) { return (word - each_byte * limit) & ~word; };
  const auto needs = [&](const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return (has_below(word, ' ') | has_below(word ^ (each_byte * '"'), 1) | has_below(word ^ (each_byte * '\\'), 1)) &
           (each_byte * 0x80U);
  };
  if (text.size() >= sizeof(std::uint32_t) && text.size() < sizeof each_byte) {
    std::array<char, sizeof each_byte> ends{};
    std::memcpy(ends.data(), text.data(), sizeof(std::uint32_t));
    std::memcpy(ends.data() + sizeof(std::uint32_t), text.data() + text.size() - sizeof(std::uint32_t),
                sizeof(std::uint32_t));
    return needs(ends.data()) != 0;
  }
  if (text.size() < sizeof each_byte) {
    return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; });
  }
  std::uint64_t found = needs(text.data() + text.size() - sizeof each_byte);
  for (std::size_t at = 0; at + sizeof each_byte < text.size(); at += sizeof each_byte)
    found |= needs(text.data() + at);
  return found != 0;
}

bool has_null(const records::Value& value) {
  return value.is_null() || std::ranges::any_of(value.elements(), has_null) ||
         std::ranges::any_of(value.members(), has_null, &records::Member::value);
}

/// The option of a type, if any, that describes what is within the container.
const records::Type* container_type(const records::Type* type, const records::Value& value) {
  if (type == nullptr || type->kind != records::TypeKind::choice) return type;
  const auto suits = [&](const records::Type& option) {
    return option.kind >= records::TypeKind::array &&
           (option.kind == records::TypeKind::array) == (value.kind() == records::Kind::array);
  };
  if (std::ranges::count_if(type->items, suits) != 1) return records::option_for(*type, value);
  return &*std::ranges::find_if(type->items, suits);
}

std::string since_1970(const records::Value& timestamp, JsonStyle::Timestamps unit) {
  const std::int64_t millis = records::to_millis(timestamp);
  if (unit == JsonStyle::Timestamps::milliseconds) return std::to_string(millis);
  return fmt::format("{}{}.{:03}", millis < 0 ? "-" : "", std::abs(millis / 1000), std::abs(millis % 1000));
}

class JsonPrinter final : public records::RecordPrinter {
 public:
  JsonPrinter(const records::Schema& schema, JsonStyle style, const records::ValueFormats& formats)
      : schema_(schema),
        style_(style),
        formats_(formats),
        writer_(style.layout, [this](std::string_view text) { out_->append(text); }) {}

  void expect_single_record() override { style_.is_array = false; }

  void keep_own_fields() override { keeps_own_fields_ = true; }

  void begin(std::string& out) override {
    if (style_.is_array) out += '[';
  }

  void print(const records::Record& record, std::string& out) override {
    const bool is_indented = style_.layout == json::JsonLayout::indented;
    if (std::exchange(has_begun_, true)) out += style_.is_array ? ',' : '\n';
    if (is_indented && style_.is_array) out += ' ';
    out_ = &out;
    is_verbatim_ = record.is_verbatim && style_.keeps_verbatim && !is_indented;
    if (!is_indented && !style_.expands_exponents && print_flat(record.fields, out)) return;
    writer_.separate("");
    print_record(schema_, record.fields);
    writer_.flush();
  }

  std::unique_ptr<RecordPrinter> fork() const override {
    auto forked = std::make_unique<JsonPrinter>(schema_, style_, formats_);
    forked->keeps_own_fields_ = keeps_own_fields_;
    forked->has_begun_ = true;
    return forked;
  }

  /// A fork puts a separator before each record.
  void append(std::string_view printed, std::string& out) override {
    out += printed.substr(std::exchange(has_begun_, true) ? 0 : 1);
  }

  void end(std::string& out) override {
    if (style_.is_array) out += style_.layout == json::JsonLayout::indented ? " ]" : "]";
    if (style_.ends_last_line && has_begun_) out += '\n';
  }

  bool restart() override {
    has_begun_ = false;
    return true;
  }

  std::string mime_type() const override { return "application/json"; }

 private:
  /// The fast path for the usual record, which has the schema's fields in order, all of them scalars. It copies each
  /// text once.
  bool print_flat(const records::Value& object, std::string& out) {
    const std::span<const records::Member> members = object.members();
    const std::vector<records::Field>& fields = schema_.fields();
    if (members.size() != fields.size() || !has_plain_names_) return false;
    std::size_t most_bytes = 2;
    for (std::size_t index = 0; index < members.size(); ++index) {
      const auto& [name, value] = members[index];
      const std::string& own = fields[index].name;
      if (value.kind() > records::Kind::string || (name.data() != own.data() && !is_same_text(name, own))) return false;
      if (value.kind() == records::Kind::string && needs_escapes(value.text())) return false;
      most_bytes += name.size() + value.text().size() + sizeof R"(,"":null)";
    }

    const std::size_t start = out.size();
    out.resize(start + most_bytes);
    char* at = out.data() + start;
    const auto put = [&](std::string_view text) __attribute__((always_inline)) { at = copy_text(text, at); };
    char before = '{';
    for (const auto& [name, value] : members) {
      if (value.is_null() && style_.nulls == JsonStyle::Nulls::left_out) continue;
      *at++ = std::exchange(before, ',');
      *at++ = '"';
      put(name);
      *at++ = '"';
      *at++ = ':';
      if (value.kind() == records::Kind::string) *at++ = '"';
      put(value.is_null() ? "null" : value.text());
      if (value.kind() == records::Kind::string) *at++ = '"';
    }
    put(before == '{' ? "{}" : "}");
    out.resize(at - out.data());
    return true;
  }

  void print_member(std::string_view name, const records::Type* type, const records::Value& value) {
    if (value.is_null() && style_.nulls == JsonStyle::Nulls::left_out) return;
    writer_.key(name);
    print_value(type, value);
  }

  void print_record(const records::Schema& schema, const records::Value& object) {
    writer_.begin_object();
    if (keeps_own_fields_ || (is_verbatim_ && !has_null(object))) {
      for (const records::Member& member : object.members()) print_member(member.name, nullptr, member.value);
      return writer_.end_object();
    }
    const std::span<const records::Member> members = object.members();
    if (schema.is_order_of(object)) {
      for (std::size_t index = 0; index < members.size(); ++index) {
        print_member(members[index].name, &schema.fields()[index].type, members[index].value);
      }
      return writer_.end_object();
    }
    std::vector<const records::Value*> values;
    schema.align(object, values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const records::Field& field = schema.fields()[index];
      if (values[index] != nullptr || style_.nulls == JsonStyle::Nulls::written) {
        print_member(field.name, &field.type, values[index] != nullptr ? *values[index] : records::Value());
      }
    }
    writer_.end_object();
  }

  void print_container(const records::Type* type, const records::Value& value) {
    const records::Type* const item = type != nullptr && type->items.size() == 1 ? &type->items.front() : nullptr;
    if (value.kind() == records::Kind::array) {
      writer_.begin_array();
      for (const records::Value& element : value.elements()) print_value(item, element);
      return writer_.end_array();
    }
    if (type != nullptr && type->record) return print_record(*type->record, value);
    writer_.begin_object();
    for (const records::Member& member : value.members()) print_member(member.name, item, member.value);
    writer_.end_object();
  }

  void print_value(const records::Type* type, const records::Value& value) {
    const std::string_view text = value.text();
    if (value.is_container()) return print_container(container_type(type, value), value);
    if (value.kind() == records::Kind::string) return writer_.string(text);
    if (value.kind() == records::Kind::timestamp && style_.timestamps != JsonStyle::Timestamps::by_format) {
      return writer_.literal(since_1970(value, style_.timestamps));
    }
    if (value.kind() > records::Kind::string) return records::write_json(value, formats_, writer_);
    if (style_.expands_exponents && value.kind() == records::Kind::number && !records::PlainNumber::parse(text)) {
      const std::optional<records::DecimalNumber> numeral = records::DecimalNumber::parse(text);
      if (numeral && std::abs(numeral->point) <= max_expanded_digits) return writer_.literal(numeral->plain());
    }
    writer_.literal(value.is_null() ? "null" : text);
  }

  const records::Schema& schema_;
  JsonStyle style_;
  const records::ValueFormats& formats_;
  bool has_plain_names_ = std::ranges::none_of(schema_.fields(), needs_escapes, &records::Field::name);
  json::JsonWriter writer_;
  std::string* out_ = nullptr;
  bool has_begun_ = false;
  bool is_verbatim_ = false;
  bool keeps_own_fields_ = false;
};

}  // namespace

std::unique_ptr<records::RecordPrinter> json_printer(const records::Schema& schema, JsonStyle style,
                                                     const records::ValueFormats& formats) {
  return std::make_unique<JsonPrinter>(schema, style, formats);
}

}  // namespace sluice::json_module
