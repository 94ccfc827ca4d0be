#include <cerrno>

#include <sluice/flows/modules/files/file_settings.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

constexpr std::string_view not_a_time = "is not a time such as 2024-03-01T14:30:00+0100";
constexpr std::string_view not_permissions = "is not a set of permissions such as rw-r--r-- or 644";

template <class Parse>
auto parsed(const std::string& text, Parse parse, std::string_view problem_text) -> decltype(parse(text)) {
  if (trim(text).empty()) return std::nullopt;
  const auto value = parse(std::string(trim(text)));
  if (!value) throw BadFileSetting("{} {}", quote(text), problem_text);
  return value;
}

}  // namespace

void FileSettings::apply(File& file, const std::string& path) const {
  if (modified) file.set_modified(*modified);
  if (permissions) file.set_permissions(*permissions);
  if (group) file.set_group(*group);
  if (user) file.set_owner(*user);
  if (!permissions && !group && !user) return;

  // FAT, and some CIFS and FUSE mounts, accept these calls and change nothing.
  const FileStatus status = file.status();
  if (permissions && ((status.permissions ^ *permissions) & 0777U) != 0)
    throw FileError("set the permissions of", path, EOPNOTSUPP);
  if (group && status.group != *group) throw FileError("set the group of", path, EOPNOTSUPP);
  if (user && status.owner != *user) throw FileError("set the owner of", path, EOPNOTSUPP);
}

void FileSettings::apply_to_directory(const std::string& path, Step& step) const {
  if (!permissions && !user && !group) return;
  const auto directory = step.environment().files().open(path, OpenMode::read);
  FileSettings settings{.user = user, .group = group};
  if (permissions) {
    const std::uint32_t may_enter = ((*permissions >> 2U) | (*permissions >> 1U)) & 0111U;
    // Only takes away from what the umask allowed, and keeps an inherited set-group-id bit.
    settings.permissions = directory->status().permissions & (*permissions | may_enter | 07000U);
  }
  settings.apply(*directory, path);
}

FileSettingProperties::FileSettingProperties(Setup& setup)
    : modified_(setup.expression("Last Modified Time")),
      permissions_(setup.expression("Permissions")),
      user_(setup.expression("Owner")),
      group_(setup.expression("Group")) {
  if (const auto text = permissions_.constant(); text && !text->empty() && !os::parse_permissions(*text)) {
    setup.refuse("Permissions", fmt::format("{} {}", quote(*text), not_permissions));
  }
  if (const auto text = modified_.constant(); text && !text->empty() && !os::parse_file_time(std::string(*text))) {
    setup.refuse("Last Modified Time", fmt::format("{} {}", quote(*text), not_a_time));
  }
}

FileSettings FileSettingProperties::evaluate(const FlowFile& flowfile) const {
  return {.modified = parsed(modified_.text(flowfile), os::parse_file_time, not_a_time),
          .permissions = parsed(permissions_.text(flowfile), os::parse_permissions, not_permissions),
          .user = parsed(user_.text(flowfile), os::find_user, "is no user of this machine"),
          .group = parsed(group_.text(flowfile), os::find_group, "is no group of this machine")};
}

}  // namespace sluice::files_module
