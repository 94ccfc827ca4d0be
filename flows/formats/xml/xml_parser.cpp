#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>

#include <libxml/SAX2.h>
#include <libxml/parserInternals.h>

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

/// xmlCtxtReset() leaves some of a parser's state, which is clean only after a whole document without a DTD.
bool is_reusable(const xmlParserCtxt& context) {
  constexpr std::size_t max_dictionary_bytes = std::size_t{64} << 10U;
  constexpr int max_table_size = 4096;
  return context.instate == XML_PARSER_EOF && context.errNo == XML_ERR_OK && context.wellFormed != 0 &&
         context.nsNr == 0 && context.intSubName == nullptr && context.maxatts <= max_table_size &&
         context.nsMax <= max_table_size && xmlDictGetUsage(context.dict) <= max_dictionary_bytes;
}

}  // namespace

std::string qualified_name(const xmlChar* prefix, const xmlChar* name) {
  if (prefix == nullptr) return std::string(xml_view(name));
  return fmt::format("{}:{}", xml_view(prefix), xml_view(name));
}

void append_escaped(std::string& out, std::string_view text, std::string_view special, std::string_view named) {
  std::uint64_t set = 0;
  for (const char c : special) set |= std::uint64_t{1} << static_cast<unsigned>(c);
  const auto is_special = [set](unsigned char c) { return c < 64 && ((set >> c) & 1U) != 0; };
  for (auto at = std::ranges::find_if(text, is_special); at != text.end();
       at = std::ranges::find_if(text, is_special)) {
    out.append(text.begin(), at).push_back('&');
    if (named.find(*at) != std::string_view::npos) {
      out += entity_name(*at);
    } else {
      out.append("#").append(std::to_string(static_cast<int>(*at)));
    }
    out += ';';
    text = {at + 1, text.end()};
  }
  out += text;
}

void XmlParser::initialize() {
  static std::once_flag once;
  std::call_once(once, xmlInitParser);
}

XmlParser::Context& XmlParser::spare(bool builds_tree) {
  thread_local Context for_trees;
  thread_local Context for_chunks;
  return builds_tree ? for_trees : for_chunks;
}

XmlParser::XmlParser(bool builds_tree) : builds_tree_(builds_tree), context_(std::move(spare(builds_tree))) {
  if (context_) return;
  initialize();
  context_.reset(xmlNewParserCtxt());
  if (!context_) throw std::bad_alloc();
}

XmlParser::XmlParser(const xmlSAXHandler& handlers, bool allows_dtd) : XmlParser(false) {
  *context_->sax = handlers;
  if (xmlCtxtResetPush(context(), nullptr, 0, nullptr, nullptr) != 0) throw std::bad_alloc();
  // As in a new push parser, the first bytes then tell the encoding.
  context_->charset = XML_CHAR_ENCODING_NONE;
  make_safe(allows_dtd, 0);
}

XmlParser::XmlParser(std::string_view text, bool allows_dtd) : XmlParser(true) {
  xmlSAXVersion(context_->sax, 2);
  XmlPointer<xmlParserInputBuffer, xmlFreeParserInputBuffer> buffer(
      xmlParserInputBufferCreateMem(text.data(), static_cast<int>(text.size()), XML_CHAR_ENCODING_NONE));
  xmlParserInput* input = buffer ? xmlNewIOInputStream(context(), buffer.get(), XML_CHAR_ENCODING_NONE) : nullptr;
  if (input == nullptr) throw std::bad_alloc();
  input->buf = buffer.release();
  inputPush(context(), input);
  // Without XML_PARSE_HUGE a text could take only 10 MB. The caller limits the size.
  make_safe(allows_dtd, XML_PARSE_HUGE | XML_PARSE_NOCDATA | XML_PARSE_COMPACT);
  context_->sax->startDocument = [](void* parser) {
    // Unless the text must be converted it is all there, and this keeps libxml2 from asking for more at each token.
    auto& state = *static_cast<xmlParserCtxt*>(parser);
    if (state.input->buf != nullptr && state.input->buf->encoder == nullptr) state.progressive = 1;
    xmlSAX2StartDocument(parser);
  };
  context_->sax->startElementNs = [](void* parser, auto... tag) {
    if (of(parser).admits_element()) xmlSAX2StartElementNs(parser, tag...);
  };
}

XmlParser::~XmlParser() {
  if (!problem_.empty() || !is_reusable(*context_)) return;
  xmlCtxtReset(context());
  context_->progressive = 0;
  context_->input_id = 1;
  spare(builds_tree_) = std::move(context_);
}

void XmlParser::make_safe(bool allows_dtd, int options) {
  xmlParserCtxt* const context = context_.get();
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
