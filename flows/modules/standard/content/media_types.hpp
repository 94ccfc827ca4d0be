#pragma once

// Detects the MIME type of content, for IdentifyMimeType.

#include <array>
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
  std::string_view identify(std::string_view head, std::string_view filename) const;

  /// Empty if it has none.
  std::string_view extension_of(std::string_view type) const;

 private:
  std::string_view by_content(std::string_view head) const;
  std::string_view by_root(std::string_view head) const;
  std::string_view by_name(std::string_view filename) const;
  bool is_kind_of(std::string_view type, std::string_view ancestor) const;

  /// A type's magic or glob, by its place in `types_` and there.
  struct Place {
    std::size_t type;
    std::size_t item;
  };

  std::vector<MediaType> types_;
  std::array<std::vector<Place>, 256> magic_by_first_byte_;  ///< what may fit content that begins with it, in order
  std::vector<Place> globs_;
  std::map<std::string, std::size_t, std::less<>> by_type_;
  std::map<std::string, std::size_t, std::less<>> by_extension_;
};

/// Guesses the character set of a text from its start, and returns Java's name for it.
std::string_view charset_of(std::string_view head);

}  // namespace sluice::standard_module
