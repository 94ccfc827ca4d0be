#pragma once

// An XML schema or a stylesheet can name other files and addresses, which libxml2 would open. ReadGuard confines that.

#include <functional>
#include <string>
#include <string_view>

#include <libxml/parser.h>

namespace sluice::formats::xml {

/// A schema or a stylesheet, and what else it may read.
struct XmlSource {
  std::string path;  ///< what its relative references start from
  std::string text;
  std::string directory;  ///< it may read the files below this one; none if empty

  /// The name under which libxml2 gets `text` within a ReadGuard.
  std::string url() const;
};

/// While it lives, libxml2 and libxslt can read on this thread only what the source allows, and their messages are
/// collected instead of printed. Guards do not nest.
class ReadGuard {
 public:
  /// The property that sets XmlSource::directory.
  static constexpr auto directory_property = "Import Directory";

  /// Returns a file's bytes, or throws.
  using ReadFile = std::function<std::string(const std::string& path)>;

  /// The source must outlive the guard.
  ReadGuard(const XmlSource& source, ReadFile read_file);
  ~ReadGuard();
  ReadGuard(const ReadGuard&) = delete;
  ReadGuard& operator=(const ReadGuard&) = delete;

  /// The error function for xsltSetGenericErrorFunc(). Outside a guard it drops the message.
  static void collect(void* context, const char* format, ...) __attribute__((format(printf, 2, 3)));

  /// Throws Error if a read was refused or failed. Otherwise, unless `has_succeeded`, throws Error with `failure` and
  /// the last messages.
  void check(bool has_succeeded, std::string_view failure) const;

 private:
  static xmlParserInput* load(const char* url, const char* id, xmlParserCtxt* parser);
  std::string read(const char* url) const;
  void add_message(std::string_view text);

  const XmlSource& source_;
  ReadFile read_file_;
  std::string refusal_;
  std::string messages_;

  xmlGenericErrorFunc outer_generic_;
  void* outer_generic_context_;
  xmlStructuredErrorFunc outer_structured_;
  void* outer_structured_context_;
};

}  // namespace sluice::formats::xml
