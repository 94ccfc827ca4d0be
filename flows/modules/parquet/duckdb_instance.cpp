#include <duckdb/common/error_data.hpp>
#include <duckdb/common/file_system.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/database.hpp>

#include <sluice/flows/modules/parquet/duckdb_instance.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::parquet_module {
namespace {

/// Every content has this path, because DuckDB keeps an entry for each path that it has ever opened.
constexpr auto content_path = "content";
constexpr auto content_option = "content";

/// It stops a damaged file from taking all memory. Sound files need a small part of it.
constexpr ByteSize memory_limit = gibibytes(1);

class ContentHandle final : public duckdb::FileHandle {
 public:
  ContentHandle(duckdb::FileSystem& files, duckdb::FileOpenFlags open_flags, const Content& content)
      : FileHandle(files, content_path, open_flags), content_(content) {}

  void Close() override {}
  const Content& content() const { return content_; }

 private:
  const Content& content_;
};

/// The base class refuses every operation that is not overridden.
class ContentFileSystem final : public duckdb::FileSystem {
 public:
  void Read(duckdb::FileHandle& handle, void* buffer, std::int64_t bytes, duckdb::idx_t location) override {
    const Content& content = handle.Cast<ContentHandle>().content();
    const auto size = static_cast<std::uint64_t>(bytes);
    if (location > content.size() || size > content.size() - location) throw Error("a page lies beyond its end");
    content.read(location, {static_cast<char*>(buffer), size});
  }

  std::int64_t GetFileSize(duckdb::FileHandle& handle) override {
    return static_cast<std::int64_t>(handle.Cast<ContentHandle>().content().size());
  }
  duckdb::timestamp_t GetLastModifiedTime(duckdb::FileHandle& /*handle*/) override { return duckdb::timestamp_t(0); }
  bool CanSeek() override { return true; }
  /// Otherwise DuckDB would read a whole row group at once.
  bool OnDiskFile(duckdb::FileHandle& /*handle*/) override { return true; }
  std::string GetName() const override { return "flowfile content"; }

 private:
  bool SupportsOpenFileExtended() const override { return true; }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(
      const duckdb::OpenFileInfo& file, duckdb::FileOpenFlags flags,
      duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    if (!file.extended_info) throw Error("DuckDB may open no file");
    const auto* content = std::bit_cast<const Content*>(file.extended_info->options.at(content_option).GetPointer());
    return duckdb::make_uniq<ContentHandle>(*this, flags, *content);
  }
};

duckdb::DuckDB start_duckdb() {
  duckdb::DBConfig config;
  config.file_system = duckdb::make_uniq<ContentFileSystem>();
  config.options.maximum_threads = 1;
  config.options.maximum_memory = memory_limit.bytes;
  config.options.use_temporary_directory = false;
  config.options.enable_external_file_cache = false;
  config.options.load_extensions = false;
  config.options.autoload_known_extensions = false;
  config.options.autoinstall_known_extensions = false;
  return duckdb::DuckDB(nullptr, &config);
}

}  // namespace

duckdb::ClientContext& duckdb_context() {
  static duckdb::DuckDB database = start_duckdb();
  static const duckdb::Connection connection(database);
  return *connection.context;
}

duckdb::OpenFileInfo duckdb_file(const Content& content) {
  duckdb::OpenFileInfo file(content_path);
  file.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
  file.extended_info->options[content_option] = duckdb::Value::POINTER(std::bit_cast<std::uintptr_t>(&content));
  return file;
}

std::string duckdb_message(const std::exception& exception) {
  const duckdb::ErrorData error(exception);
  if (error.Type() == duckdb::ExceptionType::OUT_OF_MEMORY) {
    return fmt::format("it needs more than {} of memory", to_text(memory_limit));
  }
  std::string_view message = error.RawMessage();
  const std::string prefix = fmt::format("Failed to read file \"{}\": ", content_path);
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return printable(message.substr(0, message.find('\n')));
}

}  // namespace sluice::parquet_module
