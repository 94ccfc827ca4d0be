#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/formats/xml/xml_document.hpp>

namespace sluice::formats::xml {

void XmlDocument::check_size(std::uint64_t bytes) {
  if (bytes == 0) throw Error("the XML cannot be read: it is empty");
  if (bytes > max_size.bytes) throw Error("the XML is larger than {}: use SplitXml first", to_text(max_size));
}

XmlDocument XmlDocument::parse(std::string_view text, bool allows_dtd) {
  XmlParser parser(text, allows_dtd);
  xmlParseDocument(parser.context());
  parser.note_unread_end();
  XmlDocument document{XmlPointer<xmlDoc, xmlFreeDoc>(std::exchange(parser.context()->myDoc, nullptr))};
  parser.check();
  return document;
}

}  // namespace sluice::formats::xml
