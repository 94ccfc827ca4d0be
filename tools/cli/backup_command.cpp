#include <memory>

#include <sluice/actors/admin/backup.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/owned_files.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string data_directory = command::default_data_directory;
  std::string target;
  bool json = false;
};

ExitCode backup_command(const Arguments& arguments) {
  if (arguments.target.empty()) throw Error("the backup needs the name of a directory");
  FileSystem files;
  const operate::ControlDirectory control(arguments.data_directory);
  const admin::BackupResult done =
      admin::back_up(arguments.data_directory, arguments.target, files, [&](const std::string& directory) {
        if (!files.status(control.path())) return;
        const operate::ControlDirectory copy(directory);
        copy.create();
        const std::shared_ptr<FileSystem> owners_files = store::files_for_owner_of(arguments.data_directory, files);
        for (const std::string& name : files.list(control.path())) {
          if (name != operate::ControlDirectory::address_file && !name.starts_with('.'))
            admin::copy_file(*owners_files, control.path(name), copy.path(name));
        }
      });
  if (arguments.json) {
    fmt::print("{}\n", to_text(Json::object(
                           {{"records", done.records}, {"content_files", done.content_files}, {"bytes", done.bytes}})));
  } else {
    fmt::print("Copied {} and {} of content and provenance to {}.\n", command::counted(done.records, "record"),
               to_text(ByteSize{done.bytes}), printable(arguments.target));
  }
  return ExitCode::fine;
}

}  // namespace

void add_backup_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command backup = sluice.subcommand("backup", "Copy a data directory, even while its flow runs");
  command::add_data_directory(backup, arguments->data_directory);
  command::add_json(backup, arguments->json);
  backup.option("TARGET", arguments->target, "A new or empty directory").required();
  backup.on_run([arguments] { return backup_command(*arguments); });
}

}  // namespace sluice::cli
