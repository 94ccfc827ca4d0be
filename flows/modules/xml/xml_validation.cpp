#include <array>
#include <new>
#include <span>
#include <utility>

#include <libxml/SAX2.h>

#include <sluice/flows/modules/xml/xml_validation.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::xml_module {
namespace {

using formats::xml::XmlParser;
using formats::xml::XmlPointer;

constexpr std::size_t buffer_bytes = std::size_t{64} << 10U;
constexpr std::size_t attribute_pointers = 5;

/// Of what must be in memory at once: a tag, a comment or, with a schema, an element's text.
constexpr ByteSize max_piece_size = mebibytes(64);

/// Passes the events of an XmlParser on to libxml2's schema validator.
class Validation {
 public:
  explicit Validation(xmlSchema* schema) : parser_(handlers(), true) {
    if (schema == nullptr) return;
    validator_.reset(xmlSchemaNewValidCtxt(schema));
    if (!validator_) throw std::bad_alloc();
    const auto on_error = [](void* self, auto error) {
      if (error->level != XML_ERR_WARNING && error->message != nullptr) {
        static_cast<Validation*>(self)->note(error->message);
      }
    };
    xmlSchemaSetValidStructuredErrors(validator_.get(), on_error, this);
    plug_ = xmlSchemaSAXPlug(validator_.get(), &events_, &receiver_);
    if (plug_ == nullptr) throw std::bad_alloc();
  }
  Validation(const Validation&) = delete;
  Validation& operator=(const Validation&) = delete;
  ~Validation() {
    if (plug_ != nullptr) xmlSchemaSAXUnplug(plug_);
    xmlFreeDoc(std::exchange(parser_.context()->myDoc, nullptr));
  }

  std::string run(const Content& content) {
    std::array<char, buffer_bytes> buffer;
    for (std::uint64_t offset = 0; offset < content.size() && fault_.empty();) {
      check_interruption();
      const std::size_t size = content.read(offset, buffer);
      offset += size;
      xmlParseChunk(parser_.context(), buffer.data(), static_cast<int>(size), offset == content.size() ? 1 : 0);
      const xmlParserInput* const input = parser_.context()->input;
      if (text_.size() > max_piece_size.bytes ||
          (input != nullptr && std::cmp_greater(input->end - input->cur, max_piece_size.bytes))) {
        note(fmt::format("a tag, comment or text takes more than {}", to_text(max_piece_size)));
      }
      if (offset == content.size()) parser_.note_unread_end();
      try {
        parser_.check();
      } catch (const Error& error) {
        if (fault_.empty()) fault_ = error.what();
      }
    }
    return fault_;
  }

 private:
  static Validation& of(void* context) {
    return *static_cast<Validation*>(static_cast<xmlParserCtxt*>(context)->sax->_private);
  }

  xmlSAXHandler handlers() {
    xmlSAXHandler sax{};
    sax.initialized = XML_SAX2_MAGIC;
    sax._private = this;
    // XmlParser declares a DTD's entities in the document.
    sax.internalSubset = [](void* context, auto... names) {
      xmlSAX2StartDocument(context);
      xmlSAX2InternalSubset(context, names...);
    };
    sax.startElementNs = [](void* context, const xmlChar* name, const xmlChar* prefix, const xmlChar* uri,
                            int namespace_count, const xmlChar** namespaces, int count, int defaulted,
                            const xmlChar** attributes) {
      Validation& self = of(context);
      if (!self.parser_.admits_element()) return;
      self.check_prefix(prefix, uri);
      const std::span pointers(attributes, attribute_pointers * static_cast<std::size_t>(count));
      for (std::size_t at = 0; at < pointers.size(); at += attribute_pointers) {
        self.check_prefix(pointers[at + 1], pointers[at + 2]);
      }
      if (!self.pass_text()) return;
      self.events_->startElementNs(self.receiver_, name, prefix, uri, namespace_count, namespaces, count - defaulted, 0,
                                   attributes);
    };
    sax.endElementNs = [](void* context, auto... tag) {
      Validation& self = of(context);
      if (self.pass_text()) self.events_->endElementNs(self.receiver_, tag...);
    };
    sax.characters = sax.ignorableWhitespace = sax.cdataBlock = [](void* context, const xmlChar* text, int size) {
      Validation& self = of(context);
      if (self.plug_ != nullptr) self.text_.append(reinterpret_cast<const char*>(text), static_cast<std::size_t>(size));
    };
    return sax;
  }

  void check_prefix(const xmlChar* prefix, const xmlChar* uri) {
    if (prefix == nullptr || uri != nullptr) return;
    note(fmt::format("the prefix {} is not declared", quote(formats::xml::xml_view(prefix))));
  }

  /// The validator gets a text in one piece, since it takes quadratic time to join many. Returns whether it still runs.
  bool pass_text() {
    if (!text_.empty() && fault_.empty()) {
      events_->characters(receiver_, formats::xml::xml_text(text_), static_cast<int>(text_.size()));
    }
    text_.clear();
    return plug_ != nullptr && fault_.empty();
  }

  void note(std::string_view fault) {
    constexpr std::size_t max_bytes = 1000;
    if (!fault_.empty()) return;
    fault_ = fmt::format("line {}: {}", xmlSAX2GetLineNumber(parser_.context()),
                         printable(trim(fault.substr(0, max_bytes))));
  }

  XmlParser parser_;
  XmlPointer<xmlSchemaValidCtxt, xmlSchemaFreeValidCtxt> validator_;
  xmlSchemaSAXPlugStruct* plug_ = nullptr;
  xmlSAXHandler* events_ = nullptr;
  void* receiver_ = nullptr;
  std::string text_;
  std::string fault_;
};

}  // namespace

XmlSchema compile_schema(const formats::xml::XmlSource& source, formats::xml::ReadGuard::ReadFile read_file) {
  const formats::xml::ReadGuard guard(source, std::move(read_file));
  const XmlPointer<xmlSchemaParserCtxt, xmlSchemaFreeParserCtxt> parser(xmlSchemaNewParserCtxt(source.url().c_str()));
  XmlSchema schema(xmlSchemaParse(parser.get()));
  guard.check(schema != nullptr, "the schema cannot be used");
  return schema;
}

std::string find_fault(const Content& content, xmlSchema* schema) {
  if (content.size() == 0) return "the XML cannot be read: it is empty";
  return Validation(schema).run(content);
}

}  // namespace sluice::xml_module
