#pragma once

// A safe wrapper around libxml2's parsers, through which all XML in Sluice is read.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <libxml/parser.h>

namespace sluice::formats::xml {

inline std::string_view xml_view(const xmlChar* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

inline const xmlChar* xml_text(const std::string& text) { return reinterpret_cast<const xmlChar*>(text.c_str()); }

/// `prefix:name`, or the name alone.
std::string qualified_name(const xmlChar* prefix, const xmlChar* name);

/// Appends text with each character of `special` as a reference: by name if it is among `named`, or else by number.
/// They must all come before `@` in ASCII.
void append_escaped(std::string& out, std::string_view text, std::string_view special, std::string_view named);

/// Owns what libxml2 has made.
template <class Type, void (*free)(Type*)>
using XmlPointer = std::unique_ptr<Type, std::integral_constant<void (*)(Type*), free>>;

/// Owns one libxml2 parser, and makes it safe for untrusted input: it fetches nothing, prints nothing, limits nesting,
/// and refuses a document that uses any entity but XML's five built-in ones. Callbacks must not throw; they call
/// refuse(). Not thread-safe.
///
/// A new one takes over the context and the dictionary of the last one on its thread, if that read a small document to
/// its end without a fault.
class XmlParser {
 public:
  static constexpr std::size_t max_depth = 1000;

  /// Call it before any other use of libxml2.
  static void initialize();

  /// For xmlParseChunk(), which calls these handlers.
  XmlParser(const xmlSAXHandler& handlers, bool allows_dtd);
  /// For xmlParseDocument(), which builds a tree of the text. The text is copied, and may not be empty.
  XmlParser(std::string_view text, bool allows_dtd);
  ~XmlParser();
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;

  /// The XmlParser for the context that a callback receives.
  static XmlParser& of(void* context);

  xmlParserCtxt* context() const { return context_.get(); }

  /// For the start of an element. Returns false, and stops the parser, if it lies too deep.
  bool admits_element();
  void refuse(std::string_view problem);

  /// Call it once all the text is parsed. Makes check() fail if libxml2 has skipped bytes at the end.
  void note_unread_end();

  /// Throws Error, with the line and column, if what has been parsed is not well-formed or was refused.
  void check() const;

 private:
  using Context = XmlPointer<xmlParserCtxt, xmlFreeParserCtxt>;

  static Context& spare(bool builds_tree);
  explicit XmlParser(bool builds_tree);
  void make_safe(bool allows_dtd, int options);
  void note(int line, int column, std::string_view problem);

  bool builds_tree_;
  Context context_;
  std::string problem_;
};

}  // namespace sluice::formats::xml
