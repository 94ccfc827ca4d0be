#include <sluice/flows/modules/http/posted_parts.hpp>
#include <sluice/flows/sdk/archives.hpp>

namespace sluice::http_module {
namespace {

// A post enters the flow in one transaction, so what describes its flowfiles is all in memory.
constexpr std::size_t max_flowfiles = 100'000;
constexpr ByteSize max_attributes = mebibytes(64);

std::unique_ptr<formats::archives::EntryReader> package_reader(std::string_view type, const Content& body) {
  if (http::has_media_type(type, "application/flowfile-v3"))
    return formats::archives::read_flowfile_stream(body, 0, true);
  if (http::has_media_type(type, "application/flowfile-v2"))
    return formats::archives::read_flowfile_stream(body, 0, false);
  const bool is_tar =
      http::has_media_type(type, "application/flowfile-v1") || http::has_media_type(type, "application/flowfile");
  return is_tar ? formats::archives::read_flowfile_tar(body, 0) : nullptr;
}

}  // namespace

std::vector<Part> posted_parts(const http::Request& request, const Content& body) {
  if (is_form(request)) return form_parts(request, body);
  const std::unique_ptr<formats::archives::EntryReader> package =
      package_reader(http::header_text(request.headers, "Content-Type"), body);
  if (!package) return {{{}, body}};

  // Each flowfile may get the headers too.
  std::uint64_t head_bytes = request.path.size();
  for (const auto& [name, value] : request.headers) head_bytes += name.size() + value.size();
  constexpr std::uint64_t overhead_bytes = 32;

  std::vector<Part> parts;
  std::uint64_t attribute_bytes = 0;
  while (const std::optional<formats::archives::ArchiveEntry> entry = package->next()) {
    formats::archives::OpenEntry opened = package->open();
    attribute_bytes += head_bytes + entry->header_bytes + opened.attributes.size() * overhead_bytes;
    if (parts.size() == max_flowfiles || attribute_bytes > max_attributes.bytes) {
      throw Error("a package may have at most {} flowfiles and {} of attributes; send several", max_flowfiles,
                  to_text(max_attributes));
    }
    parts.push_back({std::move(opened.attributes), std::move(*opened.stored)});
  }
  if (parts.empty()) throw Error("the package has no flowfiles");
  return parts;
}

}  // namespace sluice::http_module
