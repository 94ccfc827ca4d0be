#include <mutex>
#include <new>

#include <libxml/SAX2.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/xml/xml_parser.hpp>

namespace sluice::formats::xml {
namespace {

std::string_view entity_name(char c) {
  switch (c) {
    case '<':
      return "lt";
    case '>':
      return "gt";
    case '"':
      return "quot";
    case '\'':
      return "apos";
    default:
      return "amp";
  }
}

}  // namespace

std::string qualified_name(const xmlChar* prefix, const xmlChar* name) {
  if (prefix == nullptr) return std::string(xml_view(name));
  return fmt::format("{}:{}", xml_view(prefix), xml_view(name));
}

void append_escaped(std::string& out, std::string_view text, std::string_view special, std::string_view named) {
  for (std::size_t at = text.find_first_of(special); at != std::string_view::npos; at = text.find_first_of(special)) {
    out += text.substr(0, at);
    out += named.find(text[at]) != std::string_view::npos ? fmt::format("&{};", entity_name(text[at]))
                                                          : fmt::format("&#{};", static_cast<int>(text[at]));
    text.remove_prefix(at + 1);
  }
  out += text;
}

void XmlParser::initialize() {
  static std::once_flag once;
  std::call_once(once, xmlInitParser);
}

XmlParser::XmlParser(xmlParserCtxt* context, bool allows_dtd, int options) : context_(context) {
  if (context == nullptr) throw std::bad_alloc();
  // Substituting entities is safe because each is declared below as empty, whatever the DTD says of it.
  xmlCtxtUseOptions(context, options | XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
  context->_private = this;

  xmlSAXHandler& sax = *context->sax;
  sax.externalSubset = nullptr;
  sax.resolveEntity = nullptr;
  sax.unparsedEntityDecl = nullptr;
  sax.entityDecl = [](void* parser, const xmlChar* name, int type, const xmlChar*, const xmlChar*, xmlChar*) {
    const bool is_parameter = type == XML_INTERNAL_PARAMETER_ENTITY || type == XML_EXTERNAL_PARAMETER_ENTITY;
    xmlChar nothing = 0;
    xmlSAX2EntityDecl(parser, name, is_parameter ? XML_INTERNAL_PARAMETER_ENTITY : XML_INTERNAL_GENERAL_ENTITY, nullptr,
                      nullptr, &nothing);
  };
  sax.getEntity = [](void* parser, const xmlChar* name) -> xmlEntity* {
    if (static_cast<xmlParserCtxt*>(parser)->inSubset == 0) {
      of(parser).note(xmlSAX2GetLineNumber(parser), xmlSAX2GetColumnNumber(parser),
                      fmt::format("it uses the entity {}, and entities are never resolved", quote(xml_view(name))));
    }
    return nullptr;
  };
  if (!allows_dtd) {
    sax.internalSubset = [](void* parser, const xmlChar*, const xmlChar*, const xmlChar*) {
      of(parser).refuse("it has a DOCTYPE, which is not allowed");
    };
  }
  sax.serror = [](void* parser, auto error) {
    if (error->level != XML_ERR_FATAL || error->message == nullptr) return;
    // libxml2's push parser calls an early end "Extra content".
    const bool ends_early = error->code == XML_ERR_DOCUMENT_END && static_cast<xmlParserCtxt*>(parser)->nameNr > 0;
    of(parser).note(error->line, error->int2,
                    ends_early ? "it ends inside an element, so it may be cut short" : error->message);
  };
}

XmlParser& XmlParser::of(void* context) {
  return *static_cast<XmlParser*>(static_cast<xmlParserCtxt*>(context)->_private);
}

bool XmlParser::admits_element() {
  if (std::cmp_less(context_->nameNr, max_depth)) return true;
  refuse(fmt::format("it nests more than {} levels deep", max_depth));
  return false;
}

void XmlParser::refuse(std::string_view problem) {
  note(xmlSAX2GetLineNumber(context()), xmlSAX2GetColumnNumber(context()), problem);
  xmlStopParser(context());
}

void XmlParser::note(int line, int column, std::string_view problem) {
  if (!problem_.empty()) return;
  problem_ = fmt::format("at line {}, column {}: {}", line, column, printable(problem.substr(0, problem.find('\n'))));
}

void XmlParser::note_unread_end() {
  const xmlParserInput* const input = context_->input;
  if (input == nullptr) return;
  // libxml2 takes a zero byte after the top element for the end of the text, and leaves half a character unconverted.
  if (input->cur < input->end) return refuse("a zero byte follows the document");
  if (input->buf != nullptr && input->buf->raw != nullptr && xmlBufUse(input->buf->raw) > 0) {
    refuse("it ends in the middle of a character");
  }
}

void XmlParser::check() const {
  if (!problem_.empty()) throw Error("the XML cannot be read {}", problem_);
  if (context_->wellFormed == 0 || context_->disableSAX != 0) {
    throw Error("the XML cannot be read: its bytes are not in the encoding that it declares");
  }
}

}  // namespace sluice::formats::xml
