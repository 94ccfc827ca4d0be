#include <algorithm>
#include <memory>
#include <optional>

#include <libxml/xmlreader.h>

#include <sluice/config/nifi/xml.hpp>

namespace sluice::nifi {
namespace {

constexpr std::size_t max_depth = 128;

std::string text_of(const xmlChar* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

class TreeReader {
 public:
  explicit TreeReader(std::string_view bytes)
      : unread_(needs_columns(bytes) ? bytes : ""),
        reader_(xmlReaderForMemory(bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr,
                                   XML_PARSE_NONET | XML_PARSE_BIG_LINES),
                xmlFreeTextReader) {
    if (!reader_) throw JsonError(0, "cannot read it as XML");
    // libxml2 2.12 made the second parameter const.
    xmlTextReaderSetStructuredErrorHandler(
        reader_.get(), [](void* self, auto* error) { static_cast<TreeReader*>(self)->note(*error); }, this);
  }

  Json read() {
    int status = 0;
    while ((status = xmlTextReaderRead(reader_.get())) == 1) take_node();
    if (status != 0 || open_.size() != 1) throw problem_.value_or(JsonError(0, "broken XML"));
    return std::move(root_);
  }

 private:
  void note(const xmlError& error) {
    if (problem_ || error.level != XML_ERR_FATAL || error.message == nullptr) return;
    // Further lines quote the file, which may hold secrets.
    const std::string_view message = error.message;
    problem_.emplace(std::max(error.line, 0),
                     fmt::format("broken XML at column {}: {}", error.int2, message.substr(0, message.find('\n'))));
  }

  void take_node() {
    switch (xmlTextReaderNodeType(reader_.get())) {
      case XML_READER_TYPE_DOCUMENT_TYPE:
        throw JsonError(0, "it has a DOCTYPE, which NiFi never writes and Sluice never follows; remove it");
      case XML_READER_TYPE_ELEMENT:
        return open();
      case XML_READER_TYPE_END_ELEMENT:
        return close();
      case XML_READER_TYPE_TEXT:
      case XML_READER_TYPE_CDATA:
      case XML_READER_TYPE_WHITESPACE:
      case XML_READER_TYPE_SIGNIFICANT_WHITESPACE:
        if (open_.back()->items.empty()) open_.back()->text += text_of(xmlTextReaderConstValue(reader_.get()));
        return;
      default:
        return;
    }
  }

  /// That of the present element's tag, or zero. libxml2 keeps only the lines of elements.
  std::size_t find_column() {
    const std::size_t tag = unread_.find("<" + text_of(xmlTextReaderConstName(reader_.get())));
    if (tag == std::string_view::npos) {
      unread_ = {};
      return 0;
    }
    const std::string_view passed = unread_.substr(0, tag + 1);
    unread_.remove_prefix(passed.size());
    const std::size_t last_break = passed.rfind('\n');
    return column_ = (last_break == std::string_view::npos ? column_ : 0) + columns_in(passed.substr(last_break + 1));
  }

  Json& add(Json value, Location location) {
    if (++count_ > max_document_values)
      throw JsonError(location.line, fmt::format("it has more than {} values", max_document_values));
    value.set_location(location);
    open_.back()->add(text_of(xmlTextReaderConstLocalName(reader_.get())), std::move(value));
    return open_.back()->items.back();
  }

  void open() {
    const auto line = static_cast<std::size_t>(std::max(xmlGetLineNo(xmlTextReaderCurrentNode(reader_.get())), 0L));
    if (open_.size() > max_depth)
      throw JsonError(line, fmt::format("it is nested more than {} levels deep", max_depth));
    const bool is_empty = xmlTextReaderIsEmptyElement(reader_.get()) == 1;
    const Location location{line, find_column()};
    open_.push_back(&add(Json(Json::Kind::object), location));
    while (xmlTextReaderMoveToNextAttribute(reader_.get()) == 1)
      add(text_of(xmlTextReaderConstValue(reader_.get())), location);
    if (is_empty) close();
  }

  void close() {
    Json& element = *open_.back();
    open_.pop_back();
    if (element.items.empty()) {
      element.kind = Json::Kind::string;
    } else {
      element.text.clear();
    }
  }

  std::string_view unread_;  ///< what follows the last tag that find_column() found
  std::size_t column_ = 0;
  std::unique_ptr<xmlTextReader, void (*)(xmlTextReader*)> reader_;
  Json root_{Json::Kind::object};
  std::vector<Json*> open_{&root_};
  std::size_t count_ = 0;
  std::optional<JsonError> problem_;
};

}  // namespace

bool looks_like_xml(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv);
  return first != std::string_view::npos && bytes[first] == '<';
}

Json parse_xml(std::string_view bytes) {
  if (bytes.size() > max_document_bytes)
    throw JsonError(0, fmt::format("it is larger than {} MB", max_document_bytes >> 20U));
  return TreeReader(bytes).read();
}

}  // namespace sluice::nifi
