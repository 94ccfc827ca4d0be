#include <unordered_map>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice::metadata {
namespace {

// A shared object is written where it is first used. After that its number stands for it.
constexpr std::uint64_t no_object = 0;
constexpr std::uint64_t new_object = 1;
constexpr std::uint64_t first_known = 2;

constexpr std::uint64_t fragment_bit = 1;
constexpr std::uint64_t term_bit = 2;
constexpr std::uint64_t failures_bit = 4;
constexpr std::uint64_t replayed_bit = 8;

[[noreturn]] void damaged() { throw Error("a stored batch is damaged: restore the data directory from a backup"); }

std::int64_t difference(std::uint64_t value, std::uint64_t base) { return static_cast<std::int64_t>(value - base); }

class BatchWriter {
 public:
  BatchWriter(Encoder& out, ContentFiles& files) : out_(out), files_(files) {}

  void write(const Batch& batch) {
    out_.number(batch.groups().size());
    Row last;
    for (const Siblings& group : batch.groups()) {
      shared(group.traits.get(), traits_);
      out_.number(group.count);
      for (const Row& row : group.rows()) {
        out_.integer(difference(row.serial, last.serial)).integer(difference(row.offset, last.offset + last.length));
        out_.number(row.length).integer(difference(row.measure, row.length));
        last = row;
      }
    }
  }

 private:
  using Numbers = std::unordered_map<const void*, std::uint64_t>;

  template <class Object>
  void shared(const Object* object, Numbers& numbers) {
    const auto known = numbers.find(object);
    out_.number(object == nullptr ? no_object : known == numbers.end() ? new_object : first_known + known->second);
    if (object == nullptr || known != numbers.end()) return;
    write(*object);
    numbers.emplace(object, numbers.size());
  }

  void file(const std::shared_ptr<const ContentFile>& file) {
    if (file && file_numbers_.try_emplace(file.get(), files_.size() + 1).second) files_.push_back(file);
    out_.number(file ? file_numbers_[file.get()] : 0);
  }

  void write(const AttributeLayer& layer) {
    shared(layer.below.get(), layers_);
    out_.number(layer.changes.entries().size());
    for (const auto& entry : layer.changes.entries()) {
      out_.number(static_cast<std::uint64_t>(entry.source));
      out_.text(layer.changes.key_of(entry).name()).text(layer.changes.value_of(entry));
    }
  }

  void write(const Split& split) {
    out_.text(split.splitter).uuid(split.id).number(split.count).number(split.first_index);
    shared(split.outer.get(), splits_);
    out_.number(split.outer_index).attributes(split.covered).number(split.is_followed ? 1 + split.home : 0);
  }

  void write(const std::vector<Uuid>& waits) {
    out_.number(waits.size());
    for (const Uuid& id : waits) out_.uuid(id);
  }

  void write(const FailureCause& cause) {
    out_.text(cause.processor).text(cause.relationship).text(cause.reason).time(cause.time);
  }

  void write(const std::vector<FailureMark>& marks) {
    out_.number(marks.size());
    for (const FailureMark& mark : marks) {
      out_.uuid(mark.wait);
      shared(mark.cause.get(), causes_);
    }
  }

  void write(const Traits& traits) {
    shared(traits.attributes.get(), layers_);
    out_.uuid(traits.seed).number(traits.head.slices().size());
    for (const Slice& slice : traits.head.slices()) {
      file(slice.file);
      out_.number(slice.offset).number(slice.length);
    }
    file(traits.file);
    shared(traits.split.get(), splits_);
    const bool has_term = traits.term != Term{};
    out_.number((traits.is_fragment ? fragment_bit : 0) | (has_term ? term_bit : 0) |
                (traits.failures ? failures_bit : 0) | (traits.is_replayed ? replayed_bit : 0));
    out_.time(traits.entered).time(traits.lineage_started);
    shared(traits.awaited_by.get(), waits_);
    if (has_term) out_.term(traits.term);
    if (traits.failures) shared(traits.failures.get(), marks_);
  }

  Encoder& out_;
  ContentFiles& files_;
  Numbers file_numbers_;
  Numbers layers_;
  Numbers splits_;
  Numbers waits_;
  Numbers causes_;
  Numbers marks_;
  Numbers traits_;
};

class BatchReader {
 public:
  BatchReader(Decoder& in, const ContentFiles& files) : in_(in), files_(files) {}

  Batch read() {
    Batch batch;
    const auto rows = std::make_shared<std::vector<Row>>();
    Row last;
    for (std::size_t groups = in_.count(); groups > 0; --groups) {
      Siblings group{shared(traits_, &BatchReader::traits), rows, rows->size(), in_.count()};
      if (!group.traits) damaged();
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
    for (std::size_t left = in_.count(); left > 0; --left) {
      const std::uint64_t source = in_.number();
      if (source > static_cast<std::uint64_t>(AttributeChanges::Source::masked)) damaged();
      const std::string_view name = in_.text();
      changes.put(name, static_cast<AttributeChanges::Source>(source), in_.text());
    }
    return AttributeLayer::stack(std::move(below), std::move(changes));
  }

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
  Known<AttributeLayer> layers_;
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

std::string encode_value(const StoredValue& record, ContentFiles& files) {
  files.clear();
  Encoder batch;
  if (record.batch) BatchWriter(batch, files).write(*record.batch);

  Encoder out;
  out.number(files.size());
  for (const auto& file : files) out.number(file->id());
  return out.text(record.bytes).raw(batch.take()).take();
}

StoredValue decode_value(std::string_view bytes, const FileLookup& lookup) {
  Decoder in(bytes);
  ContentFiles files;
  for (const std::uint64_t id : read_file_ids(in)) files.push_back(lookup(id));
  StoredValue record{std::string(in.text())};
  if (!in.at_end()) record.batch = std::make_shared<Batch>(BatchReader(in, files).read());
  return record;
}

std::vector<std::uint64_t> files_of_value(std::string_view bytes) {
  Decoder in(bytes);
  return read_file_ids(in);
}

}  // namespace sluice::metadata
