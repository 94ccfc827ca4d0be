#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/storage/metadata/batch_format.hpp>
#include <sluice/storage/metadata/column_codec.hpp>
#include <sluice/storage/metadata/value_codec.hpp>
#include <sluice/storage/metadata/value_writer.hpp>

namespace sluice::metadata {
namespace {

using namespace batch_format;

constexpr std::size_t min_row_bytes = 4;

[[noreturn]] void damaged() { throw Error("a stored batch is damaged: restore the data directory from a backup"); }

class BatchReader {
 public:
  BatchReader(Decoder& in, const ContentFiles& files, const ColumnLookup& lookup)
      : in_(in), files_(files), lookup_(lookup) {}

  Batch read() {
    Batch batch;
    const auto rows = std::make_shared<std::vector<Row>>();
    Row last;
    for (std::size_t groups = in_.count(); groups > 0; --groups) {
      Siblings group{shared(traits_, &BatchReader::traits), rows, rows->size(), in_.count()};
      if (!group.traits || group.count > in_.rest().size() / min_row_bytes) damaged();
      if (rows->empty()) rows->reserve(group.count);
      for (std::size_t left = group.count; left > 0; --left) {
        last.serial += static_cast<std::uint64_t>(in_.integer());
        last.offset += last.length + static_cast<std::uint64_t>(in_.integer());
        last.length = in_.number();
        last.measure = last.length + static_cast<std::uint64_t>(in_.integer());
        if (last.length > 0 && !group.traits->file) damaged();
        rows->push_back(last);
      }
      batch.append(std::move(group));
    }
    return batch;
  }

 private:
  template <class Object>
  using Known = std::vector<std::shared_ptr<const Object>>;

  template <class Object>
  std::shared_ptr<const Object> shared(Known<Object>& known, std::shared_ptr<const Object> (BatchReader::*read_new)()) {
    const std::uint64_t number = in_.number();
    if (number == no_object) return nullptr;
    if (number != new_object) {
      if (number - first_known >= known.size()) damaged();
      return known[number - first_known];
    }
    if (++depth_ > Split::max_depth + 1) damaged();
    known.push_back((this->*read_new)());
    --depth_;
    return known.back();
  }

  std::shared_ptr<const ContentFile> file() {
    const std::uint64_t number = in_.number();
    if (number > files_.size()) damaged();
    return number == 0 ? nullptr : files_[number - 1];
  }

  std::shared_ptr<const AttributeLayer> layer() {
    auto below = shared(layers_, &BatchReader::layer);
    AttributeChanges changes;
    std::shared_ptr<const AttributeColumns> own;
    for (std::size_t left = in_.count(); left > 0; --left) {
      const std::uint64_t source = in_.number();
      if (source == columns_here) {
        own = shared(columns_, &BatchReader::columns);
      } else if (source == columns_elsewhere && lookup_) {
        own = lookup_(in_.number());
      } else {
        if (source > static_cast<std::uint64_t>(AttributeChanges::Source::masked)) damaged();
        const std::string_view name = in_.text();
        changes.put(name, static_cast<AttributeChanges::Source>(source), in_.text());
      }
    }
    // No stack is written that needs flattening. With columns, flattening could take far more memory than was read.
    if (below && (own || below->column_rows > 0)) {
      const std::size_t bytes = below->flowfile_bytes + changes.text_bytes() + (own ? own->flowfile_bytes() : 0);
      if (below->depth >= AttributeLayer::max_depth || bytes > max_attribute_bytes) damaged();
    }
    return AttributeLayer::stack(std::move(below), std::move(changes), std::move(own));
  }

  std::shared_ptr<const AttributeColumns> columns() { return read_columns(in_); }

  std::shared_ptr<const Split> split() {
    auto split = std::make_shared<Split>(Split{std::string(in_.text()), in_.uuid(), in_.number(), in_.number(),
                                               shared(splits_, &BatchReader::split), in_.number(), in_.attributes()});
    const MemberId followed = in_.member();
    split->is_followed = followed > 0;
    if (followed > 0) split->home = followed - 1;
    return split;
  }

  std::shared_ptr<const std::vector<Uuid>> waits() {
    auto ids = std::make_shared<std::vector<Uuid>>(in_.count());
    for (Uuid& id : *ids) id = in_.uuid();
    return ids;
  }

  std::shared_ptr<const FailureCause> cause() {
    return std::make_shared<FailureCause>(
        FailureCause{std::string(in_.text()), std::string(in_.text()), std::string(in_.text()), in_.time()});
  }

  std::shared_ptr<const std::vector<FailureMark>> marks() {
    auto marks = std::make_shared<std::vector<FailureMark>>(in_.count());
    for (FailureMark& mark : *marks) {
      mark = {in_.uuid(), shared(causes_, &BatchReader::cause)};
      if (!mark.cause) damaged();
    }
    return marks;
  }

  Content head() {
    Content content;
    for (std::size_t left = in_.count(); left > 0; --left) {
      Slice slice{file(), in_.number(), in_.number()};
      if (!slice.file) damaged();
      content.append(std::move(slice));
    }
    return content;
  }

  std::shared_ptr<const Traits> traits() {
    auto traits = std::make_shared<Traits>(
        Traits{shared(layers_, &BatchReader::layer), in_.uuid(), head(), file(), shared(splits_, &BatchReader::split)});
    const std::uint64_t bits = in_.number();
    traits->is_fragment = (bits & fragment_bit) != 0;
    traits->entered = in_.time();
    traits->lineage_started = in_.time();
    traits->awaited_by = shared(waits_, &BatchReader::waits);
    if ((bits & term_bit) != 0) traits->term = in_.term();
    if ((bits & failures_bit) != 0) traits->failures = shared(marks_, &BatchReader::marks);
    traits->is_replayed = (bits & replayed_bit) != 0;
    return traits;
  }

  Decoder& in_;
  const ContentFiles& files_;
  const ColumnLookup& lookup_;
  Known<AttributeLayer> layers_;
  Known<AttributeColumns> columns_;
  Known<Split> splits_;
  Known<std::vector<Uuid>> waits_;
  Known<FailureCause> causes_;
  Known<std::vector<FailureMark>> marks_;
  Known<Traits> traits_;
  std::size_t depth_ = 0;
};

std::vector<std::uint64_t> read_file_ids(Decoder& in) {
  std::vector<std::uint64_t> ids(in.count());
  for (std::uint64_t& id : ids) id = in.number();
  return ids;
}

}  // namespace

std::string encode_value(const StoredValue& record, ContentFiles& files, const ColumnNumbering& columns) {
  ValueWriter writer(record, files, columns ? &columns : nullptr);
  Encoder out;
  out.reserve(writer.expected_bytes());
  writer.write(out);
  return out.take();
}

StoredValue decode_value(std::string_view bytes, const FileLookup& lookup, const ColumnLookup& columns) {
  Decoder in(bytes);
  ContentFiles files;
  for (const std::uint64_t id : read_file_ids(in)) files.push_back(lookup(id));
  StoredValue record{std::string(in.text())};
  if (!in.at_end()) record.batch = std::make_shared<Batch>(BatchReader(in, files, columns).read());
  return record;
}

std::vector<std::uint64_t> files_of_value(std::string_view bytes) {
  Decoder in(bytes);
  return read_file_ids(in);
}

}  // namespace sluice::metadata
