#pragma once

// An XSLT 1.0 stylesheet on libxslt, with EXSLT. It can write no file, and read only what its source allows.

#include <span>
#include <stop_token>
#include <string>
#include <utility>

#include <libxslt/xsltInternals.h>

#include <sluice/flows/sdk/xml_documents.hpp>

namespace sluice::xslt_module {

/// Safe to use from several threads.
class Stylesheet {
 public:
  using Parameter = std::pair<std::string, std::string>;
  using ReadFile = formats::xml::ReadGuard::ReadFile;

  /// `indents` overrides `xsl:output`. Throws Error if the stylesheet is not valid, or is of a later version.
  Stylesheet(formats::xml::XmlSource source, bool indents, const ReadFile& read_file);

  /// The bytes of the result. Each parameter's value is a string, and never an expression. Throws Error or Stopped.
  /// `document_bytes` sets the MemoryLimit.
  std::string apply(formats::xml::XmlDocument document, std::uint64_t document_bytes,
                    std::span<const Parameter> parameters, const ReadFile& read_file,
                    const std::stop_token& stop) const;

 private:
  formats::xml::XmlSource source_;
  formats::xml::XmlPointer<xsltStylesheet, xsltFreeStylesheet> compiled_;
};

}  // namespace sluice::xslt_module
