#include <sluice/processor.hpp>

/// Writes a batch to a hidden file, and commits it by a rename. The file's final name is the receipt.
class LineWriter final : public sluice::BatchSink::Writer {
 public:
  LineWriter(const std::string& directory, std::string_view task_id, sluice::Relationship success)
      : directory_(directory), hidden_(directory + "/." + std::string(task_id)), success_(success) {}

  void begin(sluice::Step&) override { lines_.clear(); }

  void write(const sluice::FlowFile& flowfile, sluice::Step& step) override {
    if (flowfile.size() > sluice::mebibytes(1).bytes) throw sluice::Error("it is larger than 1 MB");
    const std::string_view line = step.read(flowfile);
    if (line.find('\n') != std::string_view::npos) throw sluice::Error("it is more than one line");
    lines_.append(line).push_back('\n');
  }

  std::string prepare(sluice::Step& step) override {
    with_files(step, [&](sluice::FileSystem& files) {
      if (files.status(hidden_)) files.remove(hidden_);
      const auto file = files.open(hidden_, sluice::OpenMode::create);
      file->write(0, lines_);
      file->sync();
    });
    return path_ = directory_ + '/' + step.environment().random_uuid().text() + ".txt";
  }

  void commit(sluice::Step& step) override {
    with_files(step, [&](sluice::FileSystem& files) {
      files.rename(hidden_, path_);
      files.sync_directory(directory_);
    });
  }

  sluice::Relationship route(sluice::FlowFile& flowfile, std::size_t index, sluice::Step&) override {
    flowfile.set("lines.file", path_);
    flowfile.set("lines.number", std::to_string(index + 1));
    return success_;
  }

  bool has_committed(std::string_view receipt, sluice::Step& step) override {
    sluice::FileSystem& files = step.environment().files();
    files.sync_directory(directory_);
    return files.status(std::string(receipt)).has_value();
  }

  void restore(std::string_view receipt) override { path_ = receipt; }

 private:
  /// No flowfile is to blame if the disk fails.
  template <class Work>
  static void with_files(sluice::Step& step, Work work) {
    try {
      work(step.environment().files());
    } catch (const sluice::FileError& error) {
      throw sluice::Outage(error.what());
    }
  }

  std::string directory_;
  std::string hidden_;
  sluice::Relationship success_;
  std::string lines_;
  std::string path_;
};

class PutLines final : public sluice::BatchSink {
 public:
  explicit PutLines(sluice::Setup& setup)
      : directory_(setup.text("Directory")), success_(setup.relationship("success")) {}

  Policy policy() const override { return {.count = 1000, .linger = std::chrono::seconds(1)}; }

  std::unique_ptr<Writer> make_writer(std::string_view task_id, sluice::Step&) const override {
    return std::make_unique<LineWriter>(directory_, task_id, success_);
  }

 private:
  std::string directory_;
  sluice::Relationship success_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "PutLines",
      .summary = "Writes each flowfile as one line, exactly once, to files of up to 1,000 lines.",
      .properties = {{.name = "Directory", .summary = "Where to write. It must exist.", .required = true}},
      .relationships = {{"success", "It is on the disk."}, {"failure", "It is no single line."}},
      .example = R"({"Directory": "out"})",
      .create = sluice::construct<PutLines>,
  });
}
