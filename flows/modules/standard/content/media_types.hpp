#pragma once

// Detects the MIME type of content, for IdentifyMimeType.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::standard_module {

/// Magic bytes that content of some type has near its start.
struct MagicSignature {
  std::string bytes;
  std::size_t first_offset = 0;
  std::size_t last_offset = 0;
  std::string mask;  ///< empty, or as long as `bytes`
  bool ignores_case = false;
  std::vector<MagicSignature> and_one_of;

  bool is_in(std::string_view head) const;
};

struct MediaType {
  struct Magic {
    int priority;
    MagicSignature signature;
  };

  /// The root element of an XML document. An empty part matches any.
  struct Root {
    std::string name;
    std::string space;
  };

  std::string name;
  std::string parent;                   ///< the type that it is a kind of, if that does not follow from its name
  std::vector<std::string> extensions;  ///< with their dots, the usual one first
  std::vector<std::string> globs;       ///< other patterns for file names
  std::vector<Magic> magic;
  std::vector<Root> roots;
};

/// Detects a type from the start of the content and the file's name. Immutable, so threads may share it.
class MediaTypeDetector {
 public:
  /// How much of the content counts.
  static constexpr std::size_t head_bytes = 65536;

  /// Of two types that fit equally well, the later wins. A type that is defined again takes the later usual extension.
  explicit MediaTypeDetector(std::vector<MediaType> types);

  /// The name decides only where it narrows down what the content shows.
  std::string identify(std::string_view head, const std::string& filename) const;

  /// Empty if it has none.
  std::string_view extension_of(std::string_view type) const;

 private:
  std::string by_content(std::string_view head) const;
  std::string by_root(std::string_view head) const;
  std::string by_name(const std::string& filename) const;
  bool is_kind_of(std::string_view type, std::string_view ancestor) const;

  std::vector<MediaType> types_;
  std::map<std::string, std::size_t, std::less<>> by_type_;
  std::map<std::string, std::size_t, std::less<>> by_extension_;
};

/// Guesses the character set of a text from its start, and returns Java's name for it.
std::string charset_of(std::string_view head);

}  // namespace sluice::standard_module
