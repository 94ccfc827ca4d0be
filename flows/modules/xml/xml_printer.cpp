#include <algorithm>
#include <set>

#include <sluice/flows/modules/xml/xml_printer.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::xml_module {
namespace {

std::string record_tag_of(const records::Schema& schema, const XmlStyle& style) {
  if (!style.record_tag.empty()) return style.record_tag;
  const records::Schema::Label& label = schema.label();
  if (label.is_inferred) throw Error("set Name of Record Tag: a schema that comes from the content has no name");
  return formats::xml::to_name(label.registered_name.empty() ? label.name : label.registered_name);
}

/// The declaration need not name UTF-8, its subset ASCII, or an encoding that has a byte order mark.
std::string declaration_of(const codecs::ContentCharset& charset) {
  const bool is_evident = charset.is_utf8 || charset.bom_bytes > 0 || equals_ignoring_case(charset.name, "US-ASCII");
  return is_evident ? R"(<?xml version="1.0" ?>)" : fmt::format(R"(<?xml version="1.0" encoding="{}"?>)", charset.name);
}

class XmlPrinter final : public records::RecordPrinter {
 public:
  XmlPrinter(const records::Schema& schema, const XmlStyle& style, const records::ValueFormats& formats)
      : schema_(schema), style_(style), formats_(formats), record_tag_(record_tag_of(schema, style)) {
    if (!style.charset.is_utf8) encoder_.emplace("UTF-8", style.charset.name);
  }

  void expect_single_record() override { is_single_ = true; }

  void begin(std::string& out) override {
    if (style_.has_declaration && !is_single_) text_ += declaration_of(style_.charset);
    if (has_root()) open(style_.root_tag, 0);
    drain(out, false);
  }

  void print(const records::Record& record, std::string& out) override {
    if (has_records_ && style_.root_tag.empty()) throw Error("there is more than one record: set Name of Root Tag");
    text_.clear();
    const std::size_t depth = has_root() ? 1 : 0;
    wrap(record_tag_, depth, true, [&] { print_members(&schema_, nullptr, record.fields, depth + 1); });
    has_records_ = true;
    drain(out, false);
  }

  void end(std::string& out) override {
    text_.clear();
    if (has_root() && has_records_) new_line(0);
    if (has_root()) close(style_.root_tag);
    if (!is_single_) new_line(0);
    drain(out, true);
  }

  std::string mime_type() const override { return "application/xml"; }

 private:
  bool has_root() const { return !is_single_ && !style_.root_tag.empty(); }

  void drain(std::string& out, bool is_last) {
    has_begun_ = has_begun_ || !text_.empty();
    encoder_ ? encoder_->convert(text_, is_last, out) : void(out += text_);
    text_.clear();
  }

  void new_line(std::size_t depth) {
    if (style_.is_indented && (has_begun_ || !text_.empty())) text_.append(1, '\n').append(2 * depth, ' ');
  }

  void open(std::string_view tag, std::size_t depth) {
    new_line(depth);
    text_.append(1, '<').append(tag).append(1, '>');
  }

  void close(std::string_view tag) { text_.append("</").append(tag).append(1, '>'); }

  /// An element around what `print_inside` prints. If that is nothing, it counts as a null unless it `stays`.
  template <class Print>
  void wrap(std::string_view tag, std::size_t depth, bool stays, Print print_inside) {
    const std::size_t before = text_.size();
    open(tag, depth);
    const std::size_t inside = text_.size();
    print_inside();
    if (text_.size() > inside) {
      new_line(depth);
    } else if (!stays && style_.nulls == XmlStyle::Nulls::left_out) {
      return text_.resize(before);
    }
    close(tag);
  }

  /// A record has a `schema`. A map has an `item`, if its type is known.
  void print_members(const records::Schema* schema, const records::Type* item, const records::Value& object,
                     std::size_t depth) {
    std::vector<const records::Value*> values;
    if (schema != nullptr) schema->align(object, values);
    const std::size_t count = schema != nullptr ? values.size() : object.members().size();
    const auto name_at = [&](std::size_t index) {
      return schema != nullptr ? std::string_view(schema->fields()[index].name) : object.members()[index].name;
    };
    std::set<std::string> taken;
    std::string tag;
    for (std::size_t index = 0; index < count; ++index) {
      const records::Value* value = schema != nullptr ? values[index] : &object.members()[index].value;
      if (value == nullptr && style_.nulls != XmlStyle::Nulls::written) continue;
      const std::string_view name = name_at(index);
      try {
        const bool is_renamed = !formats::xml::is_name(name);
        if (is_renamed) {
          for (std::size_t other = taken.size(); other < count; ++other) taken.emplace(name_at(other));
          tag = formats::xml::to_name(name);
          if (!taken.insert(tag).second)
            throw records::CoercionError("", "in XML its name is " + quote(tag) + ", as is another's");
        }
        if (!formats::xml::can_hold(style_.charset, name))
          throw records::CoercionError("", style_.charset.name + " cannot hold its name");
        print_value(is_renamed ? tag : name, schema != nullptr ? &schema->fields()[index].type : item,
                    value != nullptr ? *value : records::Value(), depth);
      } catch (const records::CoercionError& inner) {
        throw records::CoercionError(fmt::format("/{}{}", name, inner.path()), inner.problem());
      }
    }
  }

  void print_value(std::string_view tag, const records::Type* stated, const records::Value& value, std::size_t depth) {
    if (value.is_null() && style_.nulls == XmlStyle::Nulls::left_out) return;
    if (!value.is_container() && value.kind() != records::Kind::bytes) {
      return print_text(tag, records::to_text(value, formats_, buffer_), depth);
    }
    const records::Type* const type = stated != nullptr ? records::option_for(*stated, value) : nullptr;
    const records::Type* const item = type != nullptr && !type->items.empty() ? &type->items.front() : nullptr;
    if (value.kind() == records::Kind::object) {
      const records::Schema* const schema = type != nullptr ? type->record.get() : nullptr;
      return wrap(tag, depth, false, [&] { print_members(schema, item, value, depth + 1); });
    }
    if (style_.arrays == XmlStyle::Arrays::unwrapped) return print_elements(tag, item, value, depth);
    const bool tag_wraps = style_.arrays == XmlStyle::Arrays::tag_wraps;
    wrap(tag_wraps ? style_.array_tag : tag, depth, false,
         [&] { print_elements(tag_wraps ? tag : style_.array_tag, item, value, depth + 1); });
  }

  /// Bytes are an array of numbers, as in JSON.
  void print_elements(std::string_view tag, const records::Type* item, const records::Value& array, std::size_t depth) {
    for (const char byte : array.text()) print_text(tag, std::to_string(static_cast<std::int8_t>(byte)), depth);
    for (const records::Value& element : array.elements()) print_value(tag, item, element, depth);
  }

  void print_text(std::string_view tag, std::string_view text, std::size_t depth) {
    open(tag, depth);
    formats::xml::append_text(text, style_.charset, text_);
    close(tag);
    // Each element of an array repeats its name.
    if (text_.size() > records::max_record_size.bytes)
      throw Error("a record takes more than {} as XML", sluice::to_text(records::max_record_size));
  }

  const records::Schema& schema_;
  const XmlStyle& style_;
  const records::ValueFormats& formats_;
  std::string record_tag_;
  std::optional<Transcoder> encoder_;
  bool is_single_ = false;
  bool has_begun_ = false;
  bool has_records_ = false;
  std::string text_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<records::RecordPrinter> xml_printer(const records::Schema& schema, const XmlStyle& style,
                                                    const records::ValueFormats& formats) {
  return std::make_unique<XmlPrinter>(schema, style, formats);
}

}  // namespace sluice::xml_module
