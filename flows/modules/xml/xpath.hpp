#pragma once

// XPath for EvaluateXPath, on libxml2.

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <sluice/flows/modules/xml/indented_xml.hpp>

namespace sluice::xml_module {

/// An expression of XPath 1.0, with `*:name` and a few functions from XPath 2.0. Safe to use from several threads.
/// An evaluation throws Error if it fails or runs away, and Stopped at the first step after a stop is requested.
class XPath {
 public:
  /// Throws Error.
  explicit XPath(std::string_view source);

  /// Sets `text` to the string value of the result: for nodes, that of the first.
  void text_in(const XmlDocument& document, const std::stop_token& stop, std::string& text) const;

  /// The one node that it finds as XML, or nothing if there is none. Throws Error for any other result.
  std::optional<std::string> node_in(const XmlDocument& document, const std::stop_token& stop) const;

 private:
  /// libxml2 writes to a compiled expression as it evaluates it, so each thread compiles its own, once.
  std::string source_;
};

}  // namespace sluice::xml_module
