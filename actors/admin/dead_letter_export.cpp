#include <sluice/actors/admin/dead_letter_export.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::admin {
namespace {

constexpr std::size_t max_reasons = 10;
constexpr std::size_t max_name_bytes = 200;
constexpr std::uint64_t piece_bytes = mebibytes(1).bytes;

/// One name in a directory, whatever the attribute holds. A long one keeps its end, which has the extension.
std::string content_name(const FlowFile& flowfile) {
  std::string name = printable(flowfile.get("filename").text());
  for (char& c : name) c = c == '/' || c == '\\' ? '_' : c;
  if (name.size() > max_name_bytes) {
    name.erase(0, name.size() - max_name_bytes);
    while (!name.empty() && (static_cast<unsigned char>(name.front()) & 0xc0U) == 0x80U) name.erase(0, 1);
  }
  return flowfile.uuid().text() + '_' + name;
}

std::string description(const store::DeadLetters& letters, const FlowFile& flowfile) {
  json::JsonWriter json(json::JsonLayout::indented);
  const auto member = [&](std::string_view name, std::string_view value) {
    json.key(name);
    json.string(value);
  };
  json.begin_object();
  member("content_file", content_name(flowfile));
  member("processor", letters.processor);
  member("relationship", letters.relationship);
  member("reason", letters.reason);
  json.key("failed_epoch_ms");
  json.literal(std::to_string(epoch_millis(letters.time)));
  json.key("attributes");
  json.begin_object();
  for (const auto& [name, value] : flowfile.attributes()) member(name, value);
  json.end_object();
  json.end_object();
  return json.take() + '\n';
}

class Export {
 public:
  Export(const std::string& directory, Environment& environment)
      : directory_(directory + '/'),
        files_(environment.files()),
        unfinished_(directory_ + ".sluice-" + environment.random_uuid().text()) {}

  void write(const store::DeadLetters& letters, const FlowFile& flowfile) {
    const std::string content_path = directory_ + content_name(flowfile);
    const std::string description_path = directory_ + flowfile.uuid().text() + ".json";
    for (const std::string& path : {content_path, description_path}) {
      if (files_.link_status(path)) throw taken(path);
    }
    create(content_path, [&](File& file) {
      const Content content = flowfile.content();
      for (std::uint64_t offset = 0; offset < content.size(); offset += piece_bytes) {
        file.write(offset, content.part(offset, piece_bytes).text());
      }
    });
    create(description_path, [&](File& file) { file.write(0, description(letters, flowfile)); });
  }

 private:
  static Error taken(const std::string& path) { return {"{} is there already, and was left as it is", path}; }

  void create(const std::string& path, const std::function<void(File&)>& fill) {
    const std::unique_ptr<File> file = files_.open(unfinished_, OpenMode::create);
    try {
      fill(*file);
      file->sync();
      if (!files_.rename_unless_taken(unfinished_, path)) throw taken(path);
    } catch (const Exception&) {
      files_.remove(unfinished_);
      throw;
    }
  }

  const std::string directory_;
  FileSystem& files_;
  const std::string unfinished_;
};

}  // namespace

ExportResult export_dead_letters(const StoredFlow& flow, const DeadLetterFilter& filter, Selection selection,
                                 const std::string& directory, Environment& environment) {
  environment.files().make_directories(directory);
  Export target(directory, environment);
  const Redactor redactor(flow.topology().secret_attributes);
  ExportResult exported;
  FlowFileScanner(flow).dead_letters(filter, [&](std::uint64_t, const store::DeadLetters& letters) {
    for (const FlowFile& flowfile : selection.divide(*letters.batch).picked.flowfiles()) {
      try {
        target.write(letters, redactor.flowfile(flowfile));
        exported.load += {1, flowfile.size()};
      } catch (const Exception& error) {
        if (++exported.failed <= max_reasons) exported.reasons.emplace_back(error.what());
      }
    }
    return !selection.is_exhausted();
  });
  environment.files().sync_directory(directory);
  return exported;
}

}  // namespace sluice::admin
