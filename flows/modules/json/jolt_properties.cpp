#include <algorithm>
#include <array>

#include <sluice/flows/modules/json/jolt_properties.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

constexpr auto transform = "Jolt Transform";
constexpr auto specification = "Jolt Specification";
constexpr auto cache_size = "Transform Cache Size";

constexpr ByteSize max_file_size = mebibytes(16);

std::atomic<std::uint64_t> last_cache_version = 0;

struct Transform {
  const char* value;
  const char* display_name;
  const char* operation;
};

constexpr auto transforms = std::to_array<Transform>({
    {"jolt-transform-chain", "Chain", "chain"},
    {"jolt-transform-shift", "Shift", "shift"},
    {"jolt-transform-default", "Default", "default"},
    {"jolt-transform-remove", "Remove", "remove"},
    {"jolt-transform-card", "Cardinality", "cardinality"},
    {"jolt-transform-sort", "Sort", "sort"},
    {"jolt-transform-modify-default", "Modify - Default", "modify-default-beta"},
    {"jolt-transform-modify-define", "Modify - Define", "modify-define-beta"},
    {"jolt-transform-modify-overwrite", "Modify - Overwrite", "modify-overwrite-beta"},
});

bool is_json(std::string_view source) {
  source = trim(source);
  return source.starts_with('{') || source.starts_with('[') || source.starts_with("//") || source.starts_with("/*");
}

std::string read_spec(const std::string& path, FileSystem& files) {
  const std::unique_ptr<File> file = files.open(path, OpenMode::read);
  const std::uint64_t size = file->status().size;
  if (size > max_file_size.bytes) throw Error("{} is larger than {}", quote(path), to_text(max_file_size));
  std::string text(size, '\0');
  text.resize(file->read(0, text));
  return text;
}

}  // namespace

std::vector<PropertySpec> JoltProperties::specs(std::vector<PropertySpec> own) {
  std::vector<Choice> choices;
  choices.reserve(transforms.size());
  for (const Transform& one : transforms) choices.push_back({one.value, one.display_name});
  own.insert(
      own.begin(),
      {{.name = transform,
        .summary = "The operation that the spec is for, or a chain of them.",
        .type = PropertyType::choice,
        .default_value = transforms.front().value,
        .choices = std::move(choices)},
       {.name = specification,
        .summary = "The [spec](reference/jolt.md) as JSON, or the path of a file that holds it. Sorting needs none.",
        .expressions = Expressions::flowfile},
       {.name = cache_size,
        .summary = "How many compiled specs to keep, where an expression or a file gives them.",
        .type = PropertyType::integer,
        .default_value = "1",
        .minimum = 1}});
  return own;
}

JoltProperties::JoltProperties(Setup& setup)
    : spec_(setup.expression(specification)), cache_size_(setup.integer(cache_size)) {
  const std::string chosen = setup.text(transform);
  operation_ = std::ranges::find_if(transforms, [&](const Transform& one) { return one.value == chosen; })->operation;
  const std::optional<std::string_view> constant = spec_.constant();
  try {
    if (operation_ == "sort") {
      fixed_.emplace(operation_, "");
    } else if (!setup.has(specification)) {
      throw Error("it is required unless {} is Sort", transform);
    } else if (constant && is_json(*constant)) {
      fixed_.emplace(operation_, *constant);
    }
  } catch (const Error& error) {
    setup.refuse(specification, error.what());
  }
}

void JoltProperties::check(Environment& environment) const {
  if (!fixed_ && spec_.constant()) compiled(std::string(*spec_.constant()), environment);
}

const Jolt& JoltProperties::transformation(const FlowFile& flowfile, Environment& environment) const {
  if (fixed_) return *fixed_;
  thread_local Compiled last;
  thread_local std::string buffer;
  const std::string_view source = spec_.text(flowfile, buffer);
  if (!last.jolt || last.cache_version != cache_version_ || last.source != source) {
    last = compiled(std::string(source), environment);
  }
  return *last.jolt;
}

JoltProperties::Compiled JoltProperties::compiled(std::string source, Environment& environment) const {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(cache_, source, &std::pair<std::string, Jolt>::first);
  if (known != cache_.end()) {
    cache_.splice(cache_.begin(), cache_, known);
    return {cache_version_, std::move(source), known->second};
  }
  try {
    const std::string text = is_json(source) ? source : read_spec(std::string(trim(source)), environment.files());
    cache_.emplace_front(source, Jolt(operation_, text));
  } catch (const Error& error) {
    throw Error("{}: {}", specification, error.what());
  }
  if (cache_.size() > cache_size_) cache_.pop_back();
  cache_version_ = ++last_cache_version;
  return {cache_version_, std::move(source), cache_.front().second};
}

}  // namespace sluice::json_module
