#include <algorithm>

#include <sluice/flows/modules/sql/write/flowfile_records.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

/// The content of a flowfile this small is read together with that of its siblings, and parsed only once.
constexpr std::uint64_t max_small_bytes = kibibytes(16).bytes;

}  // namespace

FlowFileRecords::FlowFileRecords(const records::RecordReader& reader, bool needs_schema)
    : reader_(reader), needs_schema_(needs_schema) {}

void FlowFileRecords::open(const FlowFile& flowfile, Step& step) {
  source_.reset();
  names_.clear();
  if (!known_names_.empty()) known_names_ = {};
  kept_.clear();
  arena_.clear();
  is_kept_ = false;
  number_ = 0;
  stop_ = step.stop_token();

  FlowFile input = flowfile;
  const bool is_small = flowfile.size() <= max_small_bytes;
  if (is_small) input.set_content(memory_.view(step.read(flowfile)));
  const auto start_pass = [&] {
    source_ = reader_.open(input);
    source_->prepare_without_inference();
  };
  start_pass();

  // In XML, only inference tells numbers and arrays within a nested record.
  const bool is_nested_text = reader_.typing() == records::Typing::textual && source_->columns().empty();
  if (!source_->schema() && (needs_schema_ || is_nested_text)) {
    source_ = reader_.open(input);
    while (!source_->prepare()) {
      if (stop_.stop_requested()) throw Stopped();
    }
  }
  if (source_->schema()) {
    for (const records::Field& field : source_->schema()->fields()) names_.emplace_back(field.name);
  } else if (!source_->columns().empty()) {
    names_.assign(source_->columns().begin(), source_->columns().end());
  } else {
    collect_names(is_small);
    if (!is_small) start_pass();
  }
}

void FlowFileRecords::collect_names(bool keeps_records) {
  while (read()) {
    if (keeps_records) kept_.push_back(arena_.keep(record_.fields));
    add_names(keeps_records ? kept_.back() : record_.fields);
  }
  is_kept_ = keeps_records;
}

void FlowFileRecords::add_names(const Value& fields) {
  const std::span<const records::Member> members = fields.members();
  if (std::ranges::equal(members, names_, {}, &records::Member::name)) return;
  const bool is_first = names_.empty();
  if (known_names_.empty()) known_names_.insert(names_.begin(), names_.end());
  for (const records::Member& member : members) {
    if (!is_first && known_names_.contains(member.name)) continue;
    names_.push_back(kept_.empty() ? arena_.keep(member.name) : member.name);
    if (!is_first) known_names_.insert(names_.back());
  }
  if (names_.size() > records::max_fields) {
    throw Error("the records have more than {} different fields", records::max_fields);
  }
}

bool FlowFileRecords::read() {
  if (stop_.stop_requested()) throw Stopped();
  return source_->next(record_);
}

records::Record* FlowFileRecords::next() {
  if (is_kept_ ? number_ == kept_.size() : !read()) return nullptr;
  if (is_kept_) {
    record_.arena.clear();
    record_.fields = kept_[number_];
  }
  ++number_;
  return &record_;
}

std::string FlowFileRecords::location() const {
  if (is_kept_ && number_ > 0) return fmt::format("record {}", number_);
  return source_ ? source_->location() : "";
}

}  // namespace sluice::sql_module
