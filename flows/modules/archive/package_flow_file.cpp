#include <algorithm>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::archive_module {
namespace {

constexpr auto batch_size = "Maximum Batch Size";
constexpr auto batch_content_size = "Maximum Batch Content Size";

/// Larger content is not copied: the package refers to it, until it has `max_slices`.
constexpr std::uint64_t block_bytes = kibibytes(64).bytes;
constexpr std::size_t max_slices = 32;

/// It holds no flowfiles, and has the gathering form to be offered many at a time.
class PackageFlowFile final : public Gathering {
 public:
  explicit PackageFlowFile(Setup& setup)
      : most_{static_cast<std::uint64_t>(setup.integer(batch_size)), setup.size(batch_content_size).bytes},
        success_(setup.relationship("success")),
        original_(setup.relationship("original")) {}

  std::size_t flowfiles_per_turn() const override { return most_.count; }

  std::size_t gather(const Siblings& input, Step& step) const override { return gather_groups(input, {}, step); }

  std::size_t gather_groups(const Siblings& input, std::span<const Siblings> following, Step& step) const override {
    ContentWindow window;
    std::size_t taken = 0;
    Siblings rest = input;
    while (rest.count > 0 && (taken == 0 || (step.room() > 0 && !step.is_overdue()))) {
      const std::vector<Members> members = take_batch(rest, following);
      send_package(members, window, step);
      for (const Members& some : members) taken += some.count;
    }
    return taken;
  }

  void notice(const Notice& /*notice*/, Step& /*step*/) const override {}
  std::optional<TimePoint> tend(Step& /*step*/, bool /*is_drained*/) const override { return std::nullopt; }

 private:
  /// The first `count` of the siblings. The others let their content be read in the same call.
  struct Members {
    Siblings siblings;
    std::size_t count = 0;
  };

  /// Takes the members of one package, at least one, from `rest` and then from `following`.
  std::vector<Members> take_batch(Siblings& rest, std::span<const Siblings>& following) const {
    std::vector<Members> batch;
    for (Load load; rest.count > 0;) {
      std::size_t count = 0;
      for (; count < rest.count && load.count < most_.count; ++count) {
        const std::uint64_t size = rest.traits->head.size() + rest.rows()[count].length;
        if (load.count > 0 && load.bytes + size > most_.bytes) break;
        load += {1, size};
      }
      if (count > 0) batch.push_back({rest, count});
      rest = rest.part(count, rest.count - count);
      if (rest.count > 0 || following.empty()) break;
      rest = following.front();
      following = following.subspan(1);
    }
    return batch;
  }

  void send_package(const std::vector<Members>& batch, ContentWindow& window, Step& step) const {
    FlowFile package = step.create();
    MergedAttributes common(MergedAttributes::Keep::common);
    for (const auto& [siblings, count] : batch) {
      common.add(siblings.part(0, count));
      step.join(package, siblings.part(0, count));
    }
    for (const auto& [name, value] : common.kept()) {
      const bool is_own =
          name == "filename" || name == "path" || name == "alternate.identifier" || name == "discard.reason";
      if (!is_own) package.set(name, value);
    }
    package.set("mime.type", "application/flowfile-v3");
    package.set_content(pack(batch, window, step));
    step.send(package, success_);
    for (const auto& [siblings, count] : batch) {
      for (std::size_t sent = 0; sent < count;) sent += step.send_all(siblings.part(sent, count - sent), original_);
    }
  }

  static Content pack(const std::vector<Members>& batch, ContentWindow& window, Step& step) {
    const std::unique_ptr<BundleWriter> format = flowfile_stream_bundle_writer(3);
    ContentWriter& out = step.content();
    Content package;
    for (const auto& [siblings, count] : batch) {
      for (std::size_t index = 0; index < count; ++index) {
        const FlowFile member = siblings[index];
        format->open(member);
        out.write(format->output);
        format->output.clear();
        if (member.size() <= block_bytes) {
          out.write(window.read(*siblings.traits, siblings.rows().subspan(index)));
          continue;
        }
        const Content content = member.content();
        if (package.slices().size() + content.slices().size() + 2 <= max_slices) {
          package.append(out.finish());
          package.append(content);
          continue;
        }
        for (std::uint64_t offset = 0; offset < content.size(); offset += block_bytes) {
          if (step.stop_token().stop_requested()) throw Stopped();
          out.write(window.read(content.part(offset, block_bytes)));
        }
      }
    }
    package.append(out.finish());
    return package;
  }

  Load most_;
  Relationship success_;
  Relationship original_;
};

}  // namespace

Spec package_flow_file_spec() {
  return {
      .type = "PackageFlowFile",
      .summary = "Packs flowfiles with their attributes into NiFi's FlowFile Stream v3 format.",
      .details =
          "UnpackContent and ListenHTTP unpack it. A package takes the flowfiles that are at hand, and never "
          "waits for more: for that, use MergeContent. It has the attributes that all its members share, and a "
          "new `filename` and `path`.",
      .properties = {{.name = batch_size,
                      .summary = "The most flowfiles in a package.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .minimum = 1},
                     {batch_content_size, "The most content in a package. A larger flowfile is packed alone.",
                      PropertyType::size, "1 GB"}},
      .relationships = {{"success", "The packages."}, {"original", "Their members."}},
      .writes = {{"mime.type", "`application/flowfile-v3`."}},
      .example = R"({"Maximum Batch Size": 100})",
      .create = construct<PackageFlowFile>,
      .nifi = {.old_keys = {{"max-batch-size", batch_size}}},
  };
}

}  // namespace sluice::archive_module
