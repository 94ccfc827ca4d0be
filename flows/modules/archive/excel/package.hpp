#pragma once

// An .xlsx file is a zip archive of XML files, which are called its parts (ECMA-376, part 2).

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::archive_module::excel {

/// Finds parts by name, in any letter case. Any call throws Error if the content is at fault.
class Package {
 public:
  /// Refuses another format, and an archive that expands past max_expanded_bytes().
  explicit Package(Content content);

  std::uint64_t max_expanded_bytes() const;

  /// Unpacked.
  std::uint64_t size_of(const std::string& name) const { return find(name).size; }

  /// Ready for EntryReader::read().
  std::unique_ptr<formats::archives::EntryReader> open(const std::string& name) const;

  bool has(const std::string& name) const;

 private:
  struct Part {
    std::uint64_t directory_offset = 0;
    std::uint64_t size = 0;
  };

  const Part& find(const std::string& name) const;

  Content content_;
  std::map<std::string, Part> parts_;
};

/// The attributes of one start tag. Valid during PartParser::start().
class XmlAttributes {
 public:
  XmlAttributes(const xmlChar** pointers, std::size_t count) : pointers_(pointers), count_(count) {}

  std::size_t size() const { return count_; }
  std::string_view name(std::size_t index) const { return formats::xml::xml_view(of(index)[0]); }
  bool has_prefix(std::size_t index) const { return of(index)[1] != nullptr; }
  std::string_view value(std::size_t index) const {
    return {reinterpret_cast<const char*>(of(index)[3]), reinterpret_cast<const char*>(of(index)[4])};
  }

  /// By its name without a prefix. Empty if there is none.
  std::string_view find(std::string_view wanted) const;

 private:
  /// libxml2 gives each as a name, a prefix, a URI, and the two ends of the value.
  const xmlChar** of(std::size_t index) const { return pointers_ + 5 * index; }

  const xmlChar** pointers_;
  std::size_t count_;
};

/// Parses one part, a chunk at a time. Elements go by their names without a prefix, so the format's two sets of
/// namespaces, transitional and strict, read alike. The handlers may throw.
class PartParser {
 public:
  PartParser(const Package& package, std::string name);
  virtual ~PartParser() = default;
  PartParser(const PartParser&) = delete;
  PartParser& operator=(const PartParser&) = delete;

  /// Returns false once the whole part has been parsed, and has matched its checksum. Throws Error.
  bool parse_chunk();

  std::uint64_t parsed_bytes() const { return parsed_bytes_; }

 protected:
  virtual void start(std::string_view name, const XmlAttributes& attributes) = 0;
  virtual void end(std::string_view /*name*/) {}
  virtual void characters(std::string_view /*text*/) {}

 private:
  template <class Call>
  static void handle(void* context, const Call& call);
  xmlSAXHandler handlers();

  std::string name_;
  std::unique_ptr<formats::archives::EntryReader> entry_;  ///< null at the end
  formats::xml::XmlParser parser_;
  std::exception_ptr failure_;  ///< which must not unwind through C
  std::uint64_t parsed_bytes_ = 0;
};

}  // namespace sluice::archive_module::excel
