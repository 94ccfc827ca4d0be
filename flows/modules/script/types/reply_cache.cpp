#include <system_error>

#include <sluice/flows/modules/script/types/reply_cache.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/programs.hpp>

namespace sluice::script_module {

ReplyCache::ReplyCache(std::string_view question, std::string_view version)
    : first_line_(digest(version).text() + "\n") {
  auto variables = os::own_variables();
  std::filesystem::path caches = variables["XDG_CACHE_HOME"];
  if (!caches.is_absolute()) caches = std::filesystem::path(variables["HOME"]) / ".cache";
  if (caches.is_absolute()) file_ = caches / "sluice" / "types" / digest(question).text();
}

std::optional<json::Value> ReplyCache::read() const {
  try {
    FileSystem files;
    const std::string text = os::read_file(files, file_);
    if (!text.starts_with(first_line_)) return std::nullopt;
    return json::parse(std::string_view(text).substr(first_line_.size()));
  } catch (const Exception&) {
    return std::nullopt;
  }
}

void ReplyCache::write(const json::Value& reply) const {
  std::error_code failed;
  std::filesystem::create_directories(file_.parent_path(), failed);
  if (failed) return;
  try {
    FileSystem files;
    os::write_atomically(files, file_, first_line_ + json::serialize(reply), {.permissions = 0600});
  } catch (const Exception&) {
    return;
  }
}

}  // namespace sluice::script_module
