#include <new>
#include <utility>

#include <libxml/globals.h>
#include <libxslt/imports.h>
#include <libxslt/xsltutils.h>

#include <sluice/flows/modules/xslt/memory_limit.hpp>
#include <sluice/flows/modules/xslt/result_printer.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml_documents.hpp>

namespace sluice::xslt_module {
namespace {

using formats::xml::xml_text;
using formats::xml::xml_view;

/// The setting of the stylesheet, or else of the first import that has it.
template <class Setting>
Setting output_setting(xsltStylesheet* stylesheet, Setting xsltStylesheet::* setting, Setting unset) {
  for (; stylesheet != nullptr; stylesheet = xsltNextImport(stylesheet)) {
    if (stylesheet->*setting != unset) return stylesheet->*setting;
  }
  return unset;
}

bool is_text(const xmlNode& node) { return node.type == XML_TEXT_NODE || node.type == XML_CDATA_SECTION_NODE; }

/// libxml2 indents only elements without text, so this removes the line breaks that stand between elements.
void remove_old_indentation(xmlNode& element, std::size_t depth) {
  if (depth > formats::xml::XmlParser::max_depth || xmlNodeGetSpacePreserve(&element) == 1) return;
  bool has_element = false;
  for (const xmlNode* child = element.children; child != nullptr; child = child->next) {
    if (is_text(*child) && xmlIsBlankNode(child) == 0) return;
    has_element = has_element || child->type == XML_ELEMENT_NODE;
  }
  for (xmlNode* next = has_element ? element.children : nullptr; next != nullptr;) {
    xmlNode* const child = std::exchange(next, next->next);
    if (child->type == XML_ELEMENT_NODE) remove_old_indentation(*child, depth + 1);
    if (!is_text(*child)) continue;
    xmlUnlinkNode(child);
    xmlFreeNode(child);
  }
}

void print_xml(xmlOutputBuffer* output, xmlDoc& result, xsltStylesheet* stylesheet, const std::string& encoding) {
  // Without it, all but ASCII would be escaped in attributes.
  if (result.encoding == nullptr) result.encoding = xmlStrdup(xml_text(encoding));
  const bool has_declaration = output_setting(stylesheet, &xsltStylesheet::omitXmlDeclaration, -1) != 1;
  if (has_declaration) {
    const int standalone = output_setting(stylesheet, &xsltStylesheet::standalone, -1);
    std::string declaration = fmt::format(R"(<?xml version="1.0" encoding="{}")", encoding);
    if (standalone >= 0) declaration += fmt::format(R"( standalone="{}")", standalone == 1 ? "yes" : "no");
    xmlOutputBufferWriteString(output, (declaration + "?>").c_str());
  }
  const char* const outer_indent = std::exchange(xmlTreeIndentString, "   ");
  bool is_line_open = has_declaration;
  for (xmlNode* node = result.children; node != nullptr; node = node->next) {
    const bool indents = stylesheet->indent == 1 && !is_text(*node);
    if (stylesheet->indent == 1 && xmlIsBlankNode(node) != 0 && xmlDocGetRootElement(&result) != nullptr) continue;
    if (indents && node->type == XML_ELEMENT_NODE) remove_old_indentation(*node, 0);
    if (indents && is_line_open) xmlOutputBufferWriteString(output, "\n");
    xmlNodeDumpOutput(output, &result, node, 0, indents ? 1 : 0, encoding.c_str());
    is_line_open = indents;
  }
  if (is_line_open && result.children != nullptr) xmlOutputBufferWriteString(output, "\n");
  xmlTreeIndentString = outer_indent;
}

}  // namespace

std::string print_result(xmlDoc& result, xsltStylesheet* stylesheet, std::uint64_t max_bytes) {
  std::string encoding(xml_view(output_setting<xmlChar*>(stylesheet, &xsltStylesheet::encoding, nullptr)));
  if (encoding.empty()) encoding = "UTF-8";
  const bool is_utf8 = equals_ignoring_case(encoding, "UTF-8");
  xmlCharEncodingHandler* const encoder = is_utf8 ? nullptr : xmlFindCharEncodingHandler(encoding.c_str());
  if (!is_utf8 && encoder == nullptr) throw Error("xsl:output names the unknown encoding {}", quote(encoding));

  // Nodes share their names, and escapes and indentation add bytes, so a small tree can print as a large text.
  struct Printed {
    std::string bytes;
    std::uint64_t max_bytes;
    bool is_too_large = false;
  } printed{.max_bytes = max_bytes};
  const auto append = [](void* target, const char* piece, int size) {
    auto& [bytes, most, is_too_large] = *static_cast<Printed*>(target);
    is_too_large = is_too_large || bytes.size() + static_cast<std::size_t>(size) > most;
    if (is_too_large) return -1;
    bytes.append(piece, static_cast<std::size_t>(size));
    return size;
  };
  xmlOutputBuffer* const output = xmlOutputBufferCreateIO(append, nullptr, &printed, encoder);
  if (output == nullptr) throw std::bad_alloc();
  const std::string_view method = xml_view(output_setting<xmlChar*>(stylesheet, &xsltStylesheet::method, nullptr));
  int status = 0;
  if (method == "text" || result.type == XML_HTML_DOCUMENT_NODE) {
    status = xsltSaveResultTo(output, &result, stylesheet);
  } else {
    print_xml(output, result, stylesheet, encoding);
  }
  const bool is_closed = xmlOutputBufferClose(output) >= 0;
  if (printed.is_too_large) MemoryLimit::refuse();
  if (!is_closed || status < 0) throw Error("the result cannot be written in {}", encoding);
  return std::move(printed.bytes);
}

}  // namespace sluice::xslt_module
