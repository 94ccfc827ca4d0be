#pragma once

// Streams an XML document as small trees, one for each record.

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/formats/xml/xml_parser.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::formats::xml {

/// An element, or an attribute.
struct Element {
  std::string_view name;  ///< without its namespace; it stays valid as long as the stream
  bool is_attribute = false;
  int line = 0;
  std::string text;            ///< without any run between two tags that is only white space
  std::vector<Element> parts;  ///< attributes, and then elements
};

/// Returns the elements at one depth of a document, one at a time. Not thread-safe.
class ElementStream {
 public:
  /// The root is at depth 0.
  ElementStream(Content content, std::size_t depth, bool keeps_attributes);
  ElementStream(const ElementStream&) = delete;
  ElementStream& operator=(const ElementStream&) = delete;
  ~ElementStream();

  /// Nothing at the end. Throws Error, with the line, for bad XML, for any entity that is not XML's own, and for an
  /// element past `max_record_size`.
  std::optional<Element> next();

  std::uint64_t offset() const { return offset_; }

 private:
  static ElementStream& of(void* context);
  xmlSAXHandler handlers();

  void start(const xmlChar* name, std::span<const xmlChar*> attributes);
  void end();
  void add_text(std::string_view text, bool is_literal);
  void end_text();
  void hold(std::size_t bytes);
  void note(std::string_view problem);

  Content content_;
  std::uint64_t offset_ = 0;
  std::size_t depth_;
  bool keeps_attributes_;

  std::size_t level_ = 0;
  std::vector<Element> open_;
  std::deque<Element> complete_;
  std::string text_;  ///< since the last tag
  bool text_counts_ = false;
  std::uint64_t held_bytes_ = 0;
  std::string problem_;
  XmlParser parser_;
};

}  // namespace sluice::formats::xml
