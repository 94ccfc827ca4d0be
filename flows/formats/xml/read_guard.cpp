#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <utility>

#include <libxml/globals.h>
#include <libxml/parserInternals.h>
#include <libxml/uri.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/xml/read_guard.hpp>
#include <sluice/flows/formats/xml/xml_parser.hpp>

namespace sluice::formats::xml {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_message_bytes = 600;

thread_local ReadGuard* current = nullptr;

/// The loader is the whole process's, so an application that uses libxml2 itself keeps its own outside a guard.
xmlExternalEntityLoader outer_loader = nullptr;

std::string take(void* text) {
  std::string copy(xml_view(static_cast<xmlChar*>(text)));
  xmlFree(text);
  return copy;
}

fs::path normal(const std::string& path) { return fs::absolute(path).lexically_normal(); }

}  // namespace

std::string XmlSource::url() const { return take(xmlURIEscapeStr(xml_text(normal(path).string()), xml_text("/"))); }

ReadGuard::ReadGuard(const XmlSource& source, ReadFile read_file) : source_(source), read_file_(std::move(read_file)) {
  static std::once_flag once;
  std::call_once(once, [] {
    XmlParser::initialize();
    outer_loader = xmlGetExternalEntityLoader();
    xmlSetExternalEntityLoader(load);
  });
  current = this;
  outer_generic_ = xmlGenericError;
  outer_generic_context_ = xmlGenericErrorContext;
  outer_structured_ = xmlStructuredError;
  outer_structured_context_ = xmlStructuredErrorContext;
  xmlSetGenericErrorFunc(nullptr, collect);
  xmlSetStructuredErrorFunc(this, [](void* guard, auto error) {
    if (error->level == XML_ERR_WARNING || error->message == nullptr) return;
    const std::string place = error->line > 0 ? fmt::format("line {}: ", error->line) : "";
    static_cast<ReadGuard*>(guard)->add_message(place + error->message);
  });
}

ReadGuard::~ReadGuard() {
  current = nullptr;
  xmlSetGenericErrorFunc(outer_generic_context_, outer_generic_);
  xmlSetStructuredErrorFunc(outer_structured_context_, outer_structured_);
}

void ReadGuard::collect(void* /*context*/, const char* format, ...) {  // NOLINT(modernize-avoid-variadic-functions)
  if (current == nullptr) return;
  std::array<char, max_message_bytes> text{};
  va_list arguments;
  va_start(arguments, format);
  const int size = std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  if (size > 0) current->add_message(text.data());
}

void ReadGuard::add_message(std::string_view text) {
  // Whole lines are dropped from the start, since the cause of a failure follows any number of xsl:message.
  messages_ += text;
  while (messages_.size() > max_message_bytes && messages_.find('\n') < messages_.size() - 1) {
    messages_.erase(0, messages_.find('\n') + 1);
  }
  messages_.resize(std::min(messages_.size(), max_message_bytes));
}

std::string ReadGuard::read(const char* url) const {
  const std::string name = take(xmlURIUnescapeString(url, 0, nullptr));
  const std::string path = name.starts_with("file://") ? name.substr(std::string_view("file://").size()) : name;
  if (path.find("://") != std::string::npos) throw Error("it refers to {}, and nothing is fetched", quote(name));
  if (normal(path) == normal(source_.path)) return source_.text;
  if (!source_.directory.empty()) {
    const fs::path real = fs::weakly_canonical(normal(path));
    const fs::path relative = real.lexically_relative(fs::canonical(source_.directory));
    if (!relative.empty() && *relative.begin() != "..") return read_file_(real.string());
  }
  throw Error("it refers to {}, and may read only the files below {}", quote(name), directory_property);
}

xmlParserInput* ReadGuard::load(const char* url, const char* id, xmlParserCtxt* parser) {
  if (current == nullptr) return outer_loader(url, id, parser);
  try {
    if (url == nullptr) throw Error("it refers to an entity outside itself");
    const std::string text = current->read(url);
    xmlParserInputBuffer* const buffer =
        xmlParserInputBufferCreateMem(text.data(), static_cast<int>(text.size()), XML_CHAR_ENCODING_NONE);
    xmlParserInput* const input = xmlNewIOInputStream(parser, buffer, XML_CHAR_ENCODING_NONE);
    if (input != nullptr) input->filename = xmlMemStrdup(url);
    return input;
  } catch (const std::exception& error) {
    if (current->refusal_.empty()) current->refusal_ = error.what();
    return nullptr;
  }
}

void ReadGuard::check(bool has_succeeded, std::string_view failure) const {
  if (!refusal_.empty()) throw Error("{}: {}", failure, refusal_);
  if (has_succeeded) return;
  std::string messages(trim(messages_));
  std::ranges::replace(messages, '\n', ' ');
  throw Error("{}: {}", failure, printable(messages));
}

}  // namespace sluice::formats::xml
