#include <algorithm>
#include <charconv>
#include <memory>

#include <sluice/flows/modules/standard/content/mime_info.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::standard_module {
namespace {

std::string attribute(const xmlNode& node, const std::string& name, const char* otherwise = "") {
  const std::unique_ptr<void, xmlFreeFunc> value(xmlGetProp(&node, formats::xml::xml_text(name)), xmlFree);
  return value ? static_cast<const char*>(value.get()) : otherwise;
}

std::vector<const xmlNode*> children(const xmlNode& node, std::string_view name) {
  std::vector<const xmlNode*> found;
  for (const xmlNode* child = node.children; child != nullptr; child = child->next) {
    if (child->type == XML_ELEMENT_NODE && formats::xml::xml_view(child->name) == name) found.push_back(child);
  }
  return found;
}

std::uint32_t number_of(std::string_view digits, int base = 10) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc() || end != digits.end()) throw Error("{} is not a number in base {}", quote(digits), base);
  return number;
}

std::string string_bytes(std::string_view text) {
  std::string bytes;
  const auto take_byte = [&](std::size_t skip, std::size_t length, int base) {
    bytes += static_cast<char>(number_of(text.substr(skip, length), base));
    text.remove_prefix(std::min(text.size(), skip + length));
  };
  if (text.starts_with("0x")) {
    for (text.remove_prefix(2); !text.empty();) take_byte(0, 2, 16);
  }
  while (!text.empty()) {
    if (text.front() != '\\' || text.size() == 1) {
      bytes += text.front();
      text.remove_prefix(1);
    } else if (text[1] == 'x') {
      take_byte(2, 2, 16);
    } else if (text[1] >= '0' && text[1] <= '7') {
      take_byte(1, std::min<std::size_t>(text.find_first_not_of("01234567", 1) - 1, 3), 8);
    } else {
      const std::size_t named = std::string_view("nrt").find(text[1]);
      bytes += named == std::string_view::npos ? text[1] : std::string_view("\n\r\t")[named];
      text.remove_prefix(2);
    }
  }
  return bytes;
}

std::string bytes_of(std::string_view text, const std::string& kind) {
  if (text.empty() || kind == "string" || kind == "stringignorecase") return string_bytes(text);
  if (kind == "unicodeLE" || kind == "unicodeBE") return encode_text(text, "UTF-16" + kind.substr(7));

  const Names numeric{"byte", "big16", "big32", "little16", "little32", "host16", "host32"};
  if (std::ranges::count(numeric, kind) == 0) throw Error("a <match> of type {} is not supported", quote(kind));
  std::uint32_t number =
      text.starts_with("0x") ? number_of(text.substr(2), 16) : number_of(text, text[0] == '0' ? 8 : 10);
  std::string bytes(kind == "byte" ? 1 : number_of(kind.substr(kind.size() - 2)) / 8, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>(number);
    number >>= 8U;
  }
  if (kind.starts_with("big")) std::ranges::reverse(bytes);
  return bytes;
}

MagicSignature signature_of(const xmlNode& match) {
  if (!attribute(match, "minShouldMatch").empty()) throw Error("minShouldMatch is not supported");
  const std::string kind = attribute(match, "type", "string");
  const std::string offsets = attribute(match, "offset", "0");
  MagicSignature signature{.bytes = bytes_of(attribute(match, "value"), kind),
                           .first_offset = number_of(offsets.substr(0, offsets.find(':'))),
                           .last_offset = number_of(offsets.substr(offsets.find(':') + 1)),
                           .mask = bytes_of(attribute(match, "mask"), kind),
                           .ignores_case = kind == "stringignorecase"};
  if (!signature.mask.empty()) signature.mask.resize(signature.bytes.size(), '\xFF');
  for (const xmlNode* inner : children(match, "match")) signature.and_one_of.push_back(signature_of(*inner));
  if (signature.bytes.empty() && signature.and_one_of.empty()) throw Error("a <match> has no value");
  return signature;
}

MediaType type_of(const xmlNode& node) {
  MediaType type{attribute(node, "type")};
  if (type.name.find('/') == std::string::npos) throw Error("{} is no name for a <mime-type>", quote(type.name));
  for (const xmlNode* parent : children(node, "sub-class-of")) type.parent = attribute(*parent, "type");
  for (const xmlNode* root : children(node, "root-XML")) {
    type.roots.push_back({attribute(*root, "localName"), attribute(*root, "namespaceURI")});
  }
  for (const xmlNode* glob : children(node, "glob")) {
    if (attribute(*glob, "isregex") == "true") throw Error("a <glob> with isregex is not supported");
    const std::string pattern = attribute(*glob, "pattern");
    if (pattern.starts_with("*.") && pattern.find_first_of("*?[", 1) == std::string::npos) {
      type.extensions.push_back(pattern.substr(1));
    } else {
      type.globs.push_back(pattern);
    }
  }
  for (const xmlNode* magic : children(node, "magic")) {
    const auto priority = static_cast<int>(number_of(attribute(*magic, "priority", "50")));
    for (const xmlNode* match : children(*magic, "match")) type.magic.push_back({priority, signature_of(*match)});
  }
  return type;
}

}  // namespace

std::vector<MediaType> parse_mime_info(std::string_view xml) {
  formats::xml::XmlParser::initialize();
  xml.remove_prefix(std::min(xml.size(), xml.find_first_not_of(" \t\r\n")));
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      xmlReadMemory(xml.data(), static_cast<int>(xml.size()), nullptr, nullptr,
                    XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING),
      xmlFreeDoc);
  if (!document) {
    const xmlError* error = xml.empty() ? nullptr : xmlGetLastError();
    if (error == nullptr || error->message == nullptr) throw Error("it is not well-formed XML");
    throw Error("it is not well-formed XML: line {}: {}", error->line, printable(trim(error->message)));
  }
  const xmlNode& root = *xmlDocGetRootElement(document.get());
  if (formats::xml::xml_view(root.name) != "mime-info" ||
      (document->intSubset != nullptr && document->intSubset->entities != nullptr)) {
    throw Error("it must be XML of <mime-info>, and declare no entities");
  }
  std::vector<MediaType> types;
  for (const xmlNode* node : children(root, "mime-type")) types.push_back(type_of(*node));
  return types;
}

}  // namespace sluice::standard_module
