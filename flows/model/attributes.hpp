#pragma once

// The names and values of attributes, and the changes that a processor makes to one flowfile's. attribute_layer.hpp
// says how those of many flowfiles are kept.

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/attribute_map.hpp>
#include <sluice/flows/base/byte_buffer.hpp>

namespace sluice {

/// A view of an attribute's name, with its hash. Make it `constexpr`, or keep an AttributeName, to hash only once.
class AttributeKey {
 public:
  constexpr AttributeKey(std::string_view name) : name_(name), hash_(hash_of(name)) {}
  constexpr AttributeKey(const char* name) : AttributeKey(std::string_view(name)) {}
  AttributeKey(const std::string& name) : AttributeKey(std::string_view(name)) {}
  constexpr AttributeKey(std::string_view name, std::uint32_t hash) : name_(name), hash_(hash) {}

  constexpr std::string_view name() const { return name_; }
  constexpr std::uint32_t hash() const { return hash_; }
  constexpr bool operator==(const AttributeKey& other) const { return hash_ == other.hash_ && name_ == other.name_; }

 private:
  static constexpr std::uint32_t hash_of(std::string_view name) {
    std::uint32_t hash = 2166136261U;  // FNV-1a
    for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    return hash;
  }

  std::string_view name_;
  std::uint32_t hash_;
};

/// An AttributeKey that owns its text.
class AttributeName {
 public:
  explicit AttributeName(std::string name) : name_(std::move(name)), hash_(AttributeKey(name_).hash()) {}

  const std::string& name() const { return name_; }
  operator AttributeKey() const { return {name_, hash_}; }

 private:
  std::string name_;
  std::uint32_t hash_;
};

/// An attribute as read from a flowfile. To users it is always text, but numbers and uuids that the engine made become
/// text only when asked to. Valid until the flowfile changes.
struct AttributeValue {
  enum class Kind : std::uint8_t { absent, text, number, uuid };

  Kind kind = Kind::absent;
  std::string_view view;     ///< the text; for a uuid, the bytes of its seed
  std::uint64_t number = 0;  ///< the number; for a uuid, its serial
  bool is_own = false;       ///< its siblings may have other values, or lack it

  explicit operator bool() const { return kind != Kind::absent; }

  /// Empty if absent.
  std::string text() const;

  /// The same without allocating. The result may be a view of `buffer`.
  using Buffer = std::array<char, 36>;
  std::string_view text(Buffer& buffer) const {
    return kind == Kind::text || kind == Kind::absent ? view : format(buffer);
  }

 private:
  std::string_view format(Buffer& buffer) const;
};

/// A set of attribute changes in two flat buffers, cheap to clear, refill and compare.
class AttributeChanges {
 public:
  /// Where an entry's value comes from. `serial`, `measure` and `uuid` let siblings share one entry and still differ.
  /// The numbers are stored on disk.
  enum class Source : std::uint8_t {
    text = 0,
    removed = 1,
    serial = 2,   ///< the flowfile's Row::serial
    measure = 3,  ///< the flowfile's Row::measure
    uuid = 4,     ///< derived from the seed in the value and Row::serial
    masked = 5,   ///< text in which a Redactor has masked a secret; never in a flowfile that the flow works on
  };

  struct Entry {
    std::uint32_t hash;
    std::uint32_t offset;
    std::uint32_t name_size;
    std::uint32_t value_size;
    Source source;
    bool operator==(const Entry&) const = default;
  };

  /// Throws Error past `max_attribute_bytes`.
  void put(AttributeKey key, Source source, std::string_view value = {});

  const Entry* find(AttributeKey key) const {
    for (const Entry& entry : entries_) {
      if (entry.hash == key.hash() && key_of(entry).name() == key.name()) return &entry;
    }
    return nullptr;
  }

  AttributeKey key_of(const Entry& entry) const {
    return {{bytes_.data() + entry.offset, entry.name_size}, entry.hash};
  }
  std::string_view value_of(const Entry& entry) const {
    return {bytes_.data() + entry.offset + entry.name_size, entry.value_size};
  }

  const std::vector<Entry>& entries() const { return entries_; }
  bool empty() const { return entries_.empty(); }
  std::size_t text_bytes() const { return bytes_.size(); }
  std::size_t memory_bytes() const { return bytes_.size() + entries_.size() * sizeof(Entry); }
  void clear() {
    entries_.clear();
    bytes_.clear();
  }

  bool operator==(const AttributeChanges&) const = default;

 private:
  std::vector<Entry> entries_;
  ByteBuffer bytes_;
};

/// The most that the names and values of one flowfile's attributes may take.
inline constexpr std::size_t max_attribute_bytes = std::size_t{64} << 20U;

/// Throws the Error for attributes that take more.
[[noreturn]] void refuse_large_attributes();

}  // namespace sluice
