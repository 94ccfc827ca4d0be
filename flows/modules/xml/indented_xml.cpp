#include <set>

#include <sluice/flows/modules/xml/indented_xml.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::xml_module {
namespace {

constexpr std::size_t spaces_per_level = 3;

/// Indenting a deep document multiplies its size.
constexpr ByteSize max_indented_size = mebibytes(512);

/// Puts a line break between two tags that have nothing but white space between them.
class Indenter {
 public:
  std::string write(const xmlNode& node) {
    text_ = R"(<?xml version="1.0" encoding="UTF-8"?>)";
    const bool has_element = node.type == XML_ELEMENT_NODE || node.type == XML_DOCUMENT_NODE;
    if (has_element) text_ += '\n';
    write_node(node, !has_element);
    if (has_element) text_ += '\n';
    return std::move(text_);
  }

 private:
  enum class After { text, start_tag, end_tag };

  void write_node(const xmlNode& node, bool keeps_space) {
    if (node.type == XML_ELEMENT_NODE) {
      write_element(node, keeps_space);
    } else if (node.type == XML_DOCUMENT_NODE) {
      write_children(node, keeps_space);
    } else if (node.type == XML_TEXT_NODE) {
      space_ += formats::xml::xml_view(node.content);
      if (!keeps_space && space_.find_first_not_of(" \t\r\n") == std::string::npos) return;
      separate(false);
      after_ = After::text;
    } else if (node.type == XML_COMMENT_NODE || node.type == XML_PI_NODE) {
      const bool indents = !keeps_space && after_ == After::end_tag;
      separate(indents);
      text_ += node.type == XML_PI_NODE
                   ? fmt::format("<?{} {}?>", formats::xml::xml_view(node.name), formats::xml::xml_view(node.content))
                   : fmt::format("<!--{}-->", formats::xml::xml_view(node.content));
      if (!indents) after_ = After::text;
    }
  }

  void write_children(const xmlNode& node, bool keeps_space) {
    for (const xmlNode* child = node.children; child != nullptr; child = child->next) write_node(*child, keeps_space);
  }

  void write_element(const xmlNode& element, bool keeps_space) {
    separate(!keeps_space && after_ != After::text);
    const std::string name =
        formats::xml::qualified_name(element.ns != nullptr ? element.ns->prefix : nullptr, element.name);
    text_.append("<").append(name);
    write_namespaces(element);
    for (const xmlAttr* attribute = element.properties; attribute != nullptr; attribute = attribute->next) {
      std::string value;
      for (const xmlNode* part = attribute->children; part != nullptr; part = part->next)
        value += formats::xml::xml_view(part->content);
      const std::string label =
          formats::xml::qualified_name(attribute->ns != nullptr ? attribute->ns->prefix : nullptr, attribute->name);
      keeps_space = keeps_space || (label == "xml:space" && value == "preserve");
      write_attribute(label, value);
    }
    if (element.children == nullptr) {
      text_ += "/>";
    } else {
      text_ += '>';
      after_ = After::start_tag;
      ++level_;
      write_children(element, keeps_space);
      --level_;
      separate(!keeps_space && after_ == After::end_tag);
      text_.append("</").append(name).append(">");
    }
    after_ = After::end_tag;
  }

  /// The top element declares those that it inherits too.
  void write_namespaces(const xmlNode& element) {
    std::set<std::string_view> declared;
    for (const xmlNode* owner = &element; owner != nullptr && owner->type == XML_ELEMENT_NODE; owner = owner->parent) {
      for (const xmlNs* one = owner->nsDef; one != nullptr; one = one->next) {
        if (!declared.insert(formats::xml::xml_view(one->prefix)).second) continue;
        write_attribute(one->prefix != nullptr ? "xmlns:" + std::string(formats::xml::xml_view(one->prefix)) : "xmlns",
                        formats::xml::xml_view(one->href));
      }
      if (level_ > 0) break;
    }
  }

  void write_attribute(std::string_view name, std::string_view value) {
    text_.append(" ").append(name).append("=\"");
    formats::xml::append_escaped(text_, value, "<>&\"\r\n\t", "<>&");
    text_ += '"';
  }

  /// Writes the text that has been held back, or in its place a line break and the indentation.
  void separate(bool indents) {
    if (indents) {
      text_ += '\n';
      text_.append(spaces_per_level * level_, ' ');
    } else {
      formats::xml::append_escaped(text_, space_, "<>&\r", "<>&");
    }
    space_.clear();
    if (text_.size() > max_indented_size.bytes)
      throw Error("the result takes more than {}", to_text(max_indented_size));
  }

  std::string text_;
  std::string space_;
  std::size_t level_ = 0;
  After after_ = After::text;
};

}  // namespace

std::string to_indented_xml(const xmlNode& node) {
  if (node.type == XML_ATTRIBUTE_NODE || node.type == XML_NAMESPACE_DECL) {
    throw Error("an attribute cannot be written as XML: ask for a string");
  }
  return Indenter().write(node);
}

}  // namespace sluice::xml_module
