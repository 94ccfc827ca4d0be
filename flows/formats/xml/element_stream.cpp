#include <array>
#include <utility>

#include <libxml/SAX2.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/formats/xml/element_stream.hpp>
#include <sluice/flows/records/value.hpp>

namespace sluice::formats::xml {
namespace {

constexpr std::size_t buffer_bytes = kibibytes(32).bytes;

/// libxml2 buffers a whole tag, comment or CDATA section, and fails at 10,000,000 bytes with an "internal error".
constexpr ByteSize max_markup_size = mebibytes(9);

/// libxml2 gives each attribute as a name, a prefix, a URI, and the two ends of the value.
constexpr std::size_t attribute_pointers = 5;

constexpr std::size_t usual_fields = 8;
constexpr std::size_t usual_depth = 4;

/// The namespace of `xsi:nil`.
constexpr std::string_view schema_instance = "http://www.w3.org/2001/XMLSchema-instance";

std::string_view view_of(const xmlChar* text, std::ptrdiff_t size) {
  return {reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)};
}

}  // namespace

ElementStream::ElementStream(Content content, std::size_t depth, bool keeps_attributes)
    : content_(std::move(content)), depth_(depth), keeps_attributes_(keeps_attributes), parser_(handlers(), true) {
  if (content_.size() == 0) throw Error("the XML cannot be read: it is empty");
}

ElementStream::~ElementStream() { xmlFreeDoc(std::exchange(parser_.context()->myDoc, nullptr)); }

ElementStream& ElementStream::of(void* context) {
  return *static_cast<ElementStream*>(static_cast<xmlParserCtxt*>(context)->sax->_private);
}

xmlSAXHandler ElementStream::handlers() {
  xmlSAXHandler sax{};
  sax.initialized = XML_SAX2_MAGIC;
  sax._private = this;
  // Without a document to declare entities in, libxml2 would make its own, and so bypass XmlParser's check of entities.
  sax.startDocument = xmlSAX2StartDocument;
  sax.internalSubset = xmlSAX2InternalSubset;
  sax.startElementNs = [](void* context, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* /*uri*/,
                          int /*namespace_count*/, const xmlChar** /*namespaces*/, int count, int defaulted,
                          const xmlChar** attributes) {
    of(context).start(name, {attributes, attribute_pointers * static_cast<std::size_t>(count - defaulted)});
  };
  sax.endElementNs = [](void* context, const xmlChar*, const xmlChar*, const xmlChar*) { of(context).end(); };
  sax.characters = sax.ignorableWhitespace = [](void* context, const xmlChar* text, int size) {
    of(context).add_text(view_of(text, size), false);
  };
  sax.cdataBlock = [](void* context, const xmlChar* text, int size) {
    of(context).add_text(view_of(text, size), true);
  };
  return sax;
}

std::optional<Element> ElementStream::next() {
  while (complete_.empty()) {
    if (offset_ == content_.size()) return std::nullopt;
    std::array<char, buffer_bytes> buffer;
    const std::size_t size = content_.read(offset_, buffer);
    offset_ += size;
    xmlParseChunk(parser_.context(), buffer.data(), static_cast<int>(size), offset_ == content_.size() ? 1 : 0);
    const xmlParserInput* const input = parser_.context()->input;
    if (input != nullptr && std::cmp_greater(input->end - input->cur, max_markup_size.bytes)) {
      note(fmt::format("a tag, comment or CDATA section takes more than {}", to_text(max_markup_size)));
    }
    if (!problem_.empty()) throw Error("the XML cannot be read {}", problem_);
    parser_.check();
  }
  Element element = std::move(complete_.front());
  complete_.pop_front();
  return element;
}

void ElementStream::start(const xmlChar* name, std::span<const xmlChar*> attributes) {
  if (!parser_.admits_element()) return;
  end_text();
  if (level_++ < depth_) return;
  open_.reserve(usual_depth);
  hold(sizeof(Element));
  Element& element =
      open_.emplace_back(Element{.name = xml_view(name), .line = xmlSAX2GetLineNumber(parser_.context())});
  if (open_.size() == 1) element.parts.reserve(usual_fields);
  for (; keeps_attributes_ && !attributes.empty(); attributes = attributes.subspan(attribute_pointers)) {
    const std::string_view value = view_of(attributes[3], attributes[4] - attributes[3]);
    // It only says whether the element is empty, and an empty one is null already.
    if (xml_view(attributes[0]) == "nil" && attributes[2] != nullptr && xml_view(attributes[2]) == schema_instance) {
      continue;
    }
    hold(sizeof(Element) + value.size());
    element.parts.push_back({.name = xml_view(attributes[0]), .is_attribute = true, .text = std::string(value)});
  }
}

void ElementStream::end() {
  end_text();
  if (level_-- <= depth_) return;
  Element element = std::move(open_.back());
  open_.pop_back();
  if (!open_.empty()) return open_.back().parts.push_back(std::move(element));
  complete_.push_back(std::move(element));
  held_bytes_ = 0;
}

void ElementStream::add_text(std::string_view text, bool is_literal) {
  text_counts_ = text_counts_ || is_literal || text.find_first_not_of(" \t\r\n") != std::string_view::npos;
  if (open_.empty()) {
    if (text_counts_) note("text stands outside any record; if the root is the record, do not expect an array");
    return;
  }
  hold(text.size());
  text_ += text;
}

void ElementStream::end_text() {
  if (std::exchange(text_counts_, false) && !open_.empty()) open_.back().text += text_;
  text_.clear();
}

void ElementStream::hold(std::size_t bytes) {
  held_bytes_ += bytes;
  if (held_bytes_ <= records::max_record_size.bytes) return;
  note(fmt::format("a record takes more than {}{}", to_text(records::max_record_size),
                   depth_ == 0 ? "; if the root holds many records, set Expect Records as Array" : ""));
}

void ElementStream::note(std::string_view problem) {
  if (problem_.empty()) problem_ = fmt::format("at line {}: {}", xmlSAX2GetLineNumber(parser_.context()), problem);
}

}  // namespace sluice::formats::xml
