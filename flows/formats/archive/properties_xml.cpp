#include <memory>
#include <new>

#include <libxml/parser.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/formats/archive/properties_xml.hpp>

namespace sluice::formats::archives {
namespace {

// NiFi writes a control character as `&#1;`, which XML 1.0 forbids. Each passes the parser as one of the 32 code points
// that Unicode sets aside for a program's own use, whose UTF-8 is these two bytes and a third from 0x90.
constexpr std::int64_t first_stand_in = 0xFDD0;
constexpr std::string_view stand_in_start = "\xEF\xB7";
constexpr unsigned first_stand_in_end = 0x90;
constexpr unsigned control_characters = 32;

std::string hide_controls(std::string_view xml) {
  std::string hidden;
  for (std::size_t found = xml.find("&#"); found != std::string_view::npos; found = xml.find("&#")) {
    hidden += xml.substr(0, found + 2);
    xml.remove_prefix(found + 2);
    const std::size_t digits = xml.substr(0, 3).find(';');
    const auto code = digits == std::string_view::npos ? std::nullopt : parse_integer(xml.substr(0, digits));
    if (!code || *code < 0 || *code >= control_characters) continue;
    hidden += std::to_string(first_stand_in + *code);
    xml.remove_prefix(digits);
  }
  return hidden.append(xml);
}

std::string_view view_of(const xmlChar* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

/// The text of a node and its later siblings.
std::string text_from(const xmlNode* node) {
  std::string text;
  for (; node != nullptr; node = node->next) {
    if (node->type != XML_TEXT_NODE && node->type != XML_CDATA_SECTION_NODE) continue;
    for (std::string_view rest = view_of(node->content); !rest.empty();) {
      const bool may_hide = rest.size() >= 3 && rest.starts_with(stand_in_start);
      const unsigned code = may_hide ? static_cast<unsigned char>(rest[2]) - first_stand_in_end : control_characters;
      text += code < control_characters ? static_cast<char>(code) : rest.front();
      rest.remove_prefix(code < control_characters ? 3 : 1);
    }
  }
  return text;
}

}  // namespace

AttributeMap parse_properties_xml(std::string_view xml) {
  const std::string text = hide_controls(xml);
  xmlInitParser();
  const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser(xmlNewParserCtxt(), xmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      xmlCtxtReadMemory(parser.get(), text.data(), static_cast<int>(text.size()), nullptr, nullptr,
                        XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING),
      xmlFreeDoc);
  if (!document) {
    const xmlError* error = xmlCtxtGetLastError(parser.get());
    throw Error("its attributes are not well-formed XML: {}",
                error != nullptr && error->message != nullptr ? printable(trim(error->message)) : "they are empty");
  }
  const xmlNode* root = xmlDocGetRootElement(document.get());
  if (view_of(root->name) != "properties" ||
      (document->intSubset != nullptr && document->intSubset->children != nullptr)) {
    throw Error("its attributes must be XML of <properties>, with no declarations");
  }

  AttributeMap attributes;
  for (const xmlNode* node = root->children; node != nullptr; node = node->next) {
    if (node->type != XML_ELEMENT_NODE || view_of(node->name) != "entry") continue;
    const xmlAttr* key = node->properties;
    if (key == nullptr || view_of(key->name) != "key") throw Error("an <entry> among its attributes has no key");
    attributes[text_from(key->children)] = text_from(node->children);
  }
  return attributes;
}

}  // namespace sluice::formats::archives
