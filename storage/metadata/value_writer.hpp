#pragma once

// Encodes a StoredValue in two passes. The first finds what its flowfiles use: content files, traits and cells. The
// second writes the bytes straight into their final buffer.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/metadata/column_codec.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice {
struct FailureCause;
}

namespace sluice::metadata {

/// Writes one value, once. Its arguments must outlive it.
class ValueWriter {
 public:
  /// Fills `files`. `numbering` may be null: see ColumnNumbering.
  ValueWriter(const StoredValue& value, ContentFiles& files, const ColumnNumbering* numbering);

  /// For each of the files, the bytes of it that the flowfiles refer to.
  const std::vector<std::uint64_t>& bytes_needed() const { return bytes_needed_; }

  /// What to reserve for write(). It is mostly more than enough.
  std::size_t expected_bytes() const { return expected_bytes_; }

  void write(Encoder& out);

 private:
  /// Numbers objects from 0, by their addresses. The first few need no allocation.
  class Numbers {
   public:
    std::optional<std::size_t> find(const void* object) const;
    std::size_t add(const void* object);

   private:
    std::array<const void*, 8> first_{};
    std::unordered_map<const void*, std::size_t> others_;
    std::size_t size_ = 0;
  };

  /// What the siblings with one Traits use.
  struct TraitsUse {
    std::size_t file = 0;             ///< as add_file() gives it
    std::size_t first_selection = 0;  ///< their part of `selections_of_traits_`
    std::size_t end_selection = 0;
  };

  void survey(const Siblings& group);
  void add_traits(const Traits& traits);
  std::size_t add_file(const std::shared_ptr<const ContentFile>& file);

  void write_batch(const Batch& batch);
  template <class Object>
  void shared(const Object* object, Numbers& numbers);
  void write(const Traits& traits);
  void write(const AttributeLayer& layer);
  void write(const AttributeColumns& columns);
  void write(const Split& split);
  void write(const std::vector<Uuid>& waits);
  void write(const std::vector<FailureMark>& marks);
  void write(const FailureCause& cause);

  const StoredValue& value_;
  ContentFiles& files_;
  const ColumnNumbering* numbering_;
  Encoder* out_ = nullptr;

  // What the first pass finds.
  Numbers file_numbers_;
  std::vector<std::uint64_t> bytes_needed_;
  Numbers traits_numbers_;
  std::vector<TraitsUse> traits_uses_;
  Numbers selection_numbers_;  ///< by AttributeColumns
  std::vector<ColumnSelection> selections_;
  std::vector<std::size_t> selections_of_traits_;
  std::size_t expected_bytes_ = 0;

  // What the second has written.
  Numbers layers_;
  Numbers columns_;
  Numbers splits_;
  Numbers waits_;
  Numbers causes_;
  Numbers marks_;
};

}  // namespace sluice::metadata
