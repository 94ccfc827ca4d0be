#include <array>
#include <charconv>

#include <sluice/storage/content/content_directory.hpp>

namespace sluice::content {
namespace {

std::uint64_t number_of(TimePoint time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); }
TimePoint time_of(std::uint64_t number) { return TimePoint(Duration(static_cast<std::int64_t>(number))); }

}  // namespace

std::string ContentName::text() const {
  if (form == Form::written) return fmt::format("{:016x}", id);
  if (form != Form::adopted) return fmt::format("{:016x}.{}", id, form == Form::trimmed ? "trimmed" : "trimming");
  return fmt::format("{:016x}.{:x}.{:x}.{:x}.adopted", id, size, number_of(modified), number_of(marker_time));
}

std::optional<ContentName> ContentName::parse(std::string_view text) {
  std::array<std::uint64_t, 4> numbers{};
  const char* next = text.data();
  const char* const end = next + text.size();
  for (std::uint64_t& number : numbers) {
    next = std::from_chars(next, end, number, 16).ptr;
    if (next != end) ++next;
  }
  for (const Form form : {Form::written, Form::adopted, Form::trimmed, Form::trimming}) {
    const ContentName name{numbers[0], form, numbers[1], time_of(numbers[2]), time_of(numbers[3])};
    if (name.text() == text) return name;
  }
  return std::nullopt;
}

std::vector<ContentLocation> list_content(FileSystem& files, const ContentDirectory& directory) {
  std::vector<ContentLocation> found;
  if (!files.status(directory.path)) return found;
  for (const std::string& text : files.list(directory.path)) {
    if (const auto name = ContentName::parse(text)) found.push_back({directory, *name});
  }
  return found;
}

}  // namespace sluice::content
