#include <sluice/processor.hpp>

class PutByUuid final : public sluice::Sink {
 public:
  explicit PutByUuid(sluice::Setup& setup)
      : directory_(setup.text("Directory")), success_(setup.relationship("success")) {}

  sluice::Relationship process(sluice::FlowFile& flowfile, sluice::Step& step) const override {
    if (flowfile.size() > sluice::mebibytes(1).bytes) return step.fail("it is larger than 1 MB");
    const std::string bytes = flowfile.content().text();
    try {
      // After a crash the same flowfile may come again. It then overwrites its own file.
      const std::string path = directory_ + '/' + flowfile.uuid().text();
      const auto file = step.environment().files().open(path, sluice::OpenMode::update);
      file->write(0, bytes);
      file->sync();
    } catch (const sluice::FileError& error) {
      throw sluice::Outage(error.what());  // no other flowfile would have done better
    }
    return success_;
  }

  void finish(sluice::Step& step) const override { step.environment().files().sync_directory(directory_); }

 private:
  std::string directory_;
  sluice::Relationship success_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "PutByUuid",
      .summary = "Writes each flowfile to a file that is named after its uuid.",
      .properties = {{.name = "Directory", .summary = "Where to write. It must exist.", .required = true}},
      .relationships = {{"success", "It is on the disk."}, {"failure", "It is too large."}},
      .example = R"({"Directory": "out"})",
      .create = sluice::construct<PutByUuid>,
  });
}
