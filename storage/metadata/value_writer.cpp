#include <algorithm>
#include <utility>

#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/storage/metadata/batch_format.hpp>
#include <sluice/storage/metadata/value_writer.hpp>

namespace sluice::metadata {
namespace {

using namespace batch_format;

// Estimates. If they are too low, the buffer grows.
constexpr std::size_t usual_row_bytes = 10;
constexpr std::size_t usual_traits_bytes = 256;

std::int64_t difference(std::uint64_t value, std::uint64_t base) { return static_cast<std::int64_t>(value - base); }

/// Collects numbers in a small buffer, which is several times faster than appending their bytes to an Encoder.
class RowWriter {
 public:
  explicit RowWriter(Encoder& out) : out_(out) {}

  void number(std::uint64_t value) { used_ = static_cast<std::size_t>(write_number(value, room()) - buffer_.data()); }

  void rows(std::span<const Row> rows) {
    Row last = last_;
    for (const Row& row : rows) {
      char* next = write_integer(difference(row.serial, last.serial), room());
      next = write_integer(difference(row.offset, last.offset + last.length), next);
      next = write_integer(difference(row.measure, row.length), write_number(row.length, next));
      used_ = static_cast<std::size_t>(next - buffer_.data());
      last = row;
    }
    last_ = last;
  }

  void flush() { out_.raw({buffer_.data(), std::exchange(used_, 0)}); }

 private:
  /// Space for one row.
  char* room() {
    if (used_ + 4 * max_number_bytes > buffer_.size()) flush();
    return buffer_.data() + used_;
  }

  Encoder& out_;
  Row last_;
  std::size_t used_ = 0;
  std::array<char, 4096> buffer_;
};

}  // namespace

std::optional<std::size_t> ValueWriter::Numbers::find(const void* object) const {
  for (std::size_t number = 0; number < std::min(size_, first_.size()); ++number) {
    if (first_[number] == object) return number;
  }
  if (others_.empty()) return std::nullopt;
  const auto found = others_.find(object);
  return found != others_.end() ? std::optional(found->second) : std::nullopt;
}

std::size_t ValueWriter::Numbers::add(const void* object) {
  if (size_ < first_.size()) {
    first_[size_] = object;
  } else {
    others_.emplace(object, size_);
  }
  return size_++;
}

ValueWriter::ValueWriter(const StoredValue& value, ContentFiles& files, const ColumnNumbering* numbering)
    : value_(value), files_(files), numbering_(numbering) {
  files_.clear();
  if (value.batch) {
    for (const Siblings& group : value.batch->groups()) survey(group);
    expected_bytes_ += value.batch->size() * usual_row_bytes;
    for (ColumnSelection& selection : selections_) expected_bytes_ += selection.max_bytes();
  }
  expected_bytes_ += value.bytes.size() + (files_.size() + 2) * max_number_bytes;
}

void ValueWriter::survey(const Siblings& group) {
  const std::optional<std::size_t> known = traits_numbers_.find(group.traits.get());
  if (!known) add_traits(*group.traits);
  const TraitsUse& use = known ? traits_uses_[*known] : traits_uses_.back();
  for (const Slice& slice : group.traits->head.slices()) bytes_needed_[add_file(slice.file) - 1] += slice.length;
  if (use.file != 0) {
    std::uint64_t bytes = 0;
    for (const Row& row : group.rows()) bytes += row.length;
    bytes_needed_[use.file - 1] += bytes;
  }
  for (std::size_t index = use.first_selection; index < use.end_selection; ++index) {
    ColumnSelection& selection = selections_[selections_of_traits_[index]];
    for (const Row& row : group.rows()) selection.add(row.serial);
  }
}

void ValueWriter::add_traits(const Traits& traits) {
  traits_numbers_.add(&traits);
  expected_bytes_ += usual_traits_bytes;
  TraitsUse use{add_file(traits.file), selections_of_traits_.size()};
  for (const AttributeLayer* layer = traits.attributes.get();
       numbering_ == nullptr && layer != nullptr && layer->column_rows > 0; layer = layer->below.get()) {
    if (!layer->columns) continue;
    const std::optional<std::size_t> known = selection_numbers_.find(layer->columns.get());
    if (!known) selections_.emplace_back(*layer->columns);
    selections_of_traits_.push_back(known ? *known : selection_numbers_.add(layer->columns.get()));
  }
  use.end_selection = selections_of_traits_.size();
  traits_uses_.push_back(use);
}

/// Returns the file's position in `files_` from 1, or 0 for null.
std::size_t ValueWriter::add_file(const std::shared_ptr<const ContentFile>& file) {
  if (!file) return 0;
  if (const std::optional<std::size_t> known = file_numbers_.find(file.get())) return *known + 1;
  files_.push_back(file);
  bytes_needed_.push_back(0);
  return file_numbers_.add(file.get()) + 1;
}

void ValueWriter::write(Encoder& out) {
  out_ = &out;
  out.number(files_.size());
  for (const auto& file : files_) out.number(file->id());
  out.text(value_.bytes);
  if (value_.batch) write_batch(*value_.batch);
}

void ValueWriter::write_batch(const Batch& batch) {
  RowWriter rows(*out_);
  rows.number(batch.groups().size());
  std::size_t written_traits = 0;
  for (const Siblings& group : batch.groups()) {
    // The first pass met the traits in the same order.
    const std::size_t number = *traits_numbers_.find(group.traits.get());
    rows.number(number < written_traits ? first_known + number : new_object);
    if (number == written_traits) {
      rows.flush();
      write(*group.traits);
      ++written_traits;
    }
    rows.number(group.count);
    rows.rows(group.rows());
  }
  rows.flush();
}

template <class Object>
void ValueWriter::shared(const Object* object, Numbers& numbers) {
  const std::optional<std::size_t> known = numbers.find(object);
  out_->number(object == nullptr ? no_object : known ? first_known + *known : new_object);
  if (object == nullptr || known) return;
  write(*object);
  numbers.add(object);
}

void ValueWriter::write(const AttributeLayer& layer) {
  shared(layer.below.get(), layers_);
  out_->number(layer.changes.entries().size() + (layer.columns ? 1 : 0));
  if (layer.columns && numbering_ != nullptr) {
    out_->number(columns_elsewhere).number((*numbering_)(layer.columns));
  } else if (layer.columns) {
    out_->number(columns_here);
    shared(layer.columns.get(), columns_);
  }
  for (const auto& entry : layer.changes.entries()) {
    out_->number(static_cast<std::uint64_t>(entry.source));
    out_->text(layer.changes.key_of(entry).name()).text(layer.changes.value_of(entry));
  }
}

void ValueWriter::write(const AttributeColumns& columns) {
  selections_[*selection_numbers_.find(&columns)].write(*out_);
}

void ValueWriter::write(const Split& split) {
  out_->text(split.splitter).uuid(split.id).number(split.count).number(split.first_index);
  shared(split.outer.get(), splits_);
  out_->number(split.outer_index).attributes(split.covered).number(split.is_followed ? 1 + split.home : 0);
}

void ValueWriter::write(const std::vector<Uuid>& waits) {
  out_->number(waits.size());
  for (const Uuid& id : waits) out_->uuid(id);
}

void ValueWriter::write(const FailureCause& cause) {
  out_->text(cause.processor).text(cause.relationship).text(cause.reason).time(cause.time);
}

void ValueWriter::write(const std::vector<FailureMark>& marks) {
  out_->number(marks.size());
  for (const FailureMark& mark : marks) {
    out_->uuid(mark.wait);
    shared(mark.cause.get(), causes_);
  }
}

void ValueWriter::write(const Traits& traits) {
  shared(traits.attributes.get(), layers_);
  out_->uuid(traits.seed).number(traits.head.slices().size());
  for (const Slice& slice : traits.head.slices()) {
    out_->number(add_file(slice.file));
    out_->number(slice.offset).number(slice.length);
  }
  out_->number(add_file(traits.file));
  shared(traits.split.get(), splits_);
  const bool has_term = traits.term != Term{};
  out_->number((traits.is_fragment ? fragment_bit : 0) | (has_term ? term_bit : 0) |
               (traits.failures ? failures_bit : 0) | (traits.is_replayed ? replayed_bit : 0));
  out_->time(traits.entered).time(traits.lineage_started);
  shared(traits.awaited_by.get(), waits_);
  if (has_term) out_->term(traits.term);
  if (traits.failures) shared(traits.failures.get(), marks_);
}

}  // namespace sluice::metadata
