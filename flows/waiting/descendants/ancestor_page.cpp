#include <algorithm>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/waiting/descendants/ancestor_page.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view page_prefix = "f";

/// A page keeps the content of all its flowfiles until the last has left.
constexpr std::size_t max_flowfiles = 256;
constexpr std::uint64_t max_content_bytes = mebibytes(1).bytes;

std::string page_key(const Uuid& last) { return Encoder(page_prefix).uuid(last).take(); }

bool follows(const session::DescendantWait& next, const session::DescendantWait& page) {
  const Siblings& some = page.flowfile;
  const Siblings& more = next.flowfile;
  if (more.traits != some.traits || more.storage != some.storage || more.first != some.first + some.count) return false;
  const std::uint64_t serial = more.rows().front().serial;
  return next.timeout == page.timeout && serial > some.rows().back().serial &&
         next.id == Uuid{page.id.high, page.id.low + (serial - some.rows().front().serial)};
}

}  // namespace

std::vector<session::DescendantWait> join_siblings(std::vector<session::DescendantWait> waits) {
  // In this order, no page has the id of another's wait within its range.
  std::ranges::sort(waits, {}, &session::DescendantWait::id);
  std::vector<session::DescendantWait> pages;
  std::uint64_t bytes = 0;
  for (session::DescendantWait& wait : waits) {
    const std::uint64_t own_bytes = wait.flowfile.load().bytes;
    bytes += own_bytes;
    if (!pages.empty() && pages.back().flowfile.count < max_flowfiles && bytes <= max_content_bytes &&
        follows(wait, pages.back())) {
      ++pages.back().flowfile.count;
    } else {
      bytes = own_bytes;
      pages.push_back(std::move(wait));
    }
  }
  return pages;
}

Uuid wait_id_at(const Uuid& first, const Siblings& flowfiles, std::size_t index) {
  return {first.high, first.low + (flowfiles.rows()[index].serial - flowfiles.rows().front().serial)};
}

AncestorPage::AncestorPage(const Uuid& last, Siblings flowfiles)
    : first_{last.high, last.low - (flowfiles.rows().back().serial - flowfiles.rows().front().serial)},
      last_(last),
      flowfiles_(std::move(flowfiles)) {}

void AncestorPage::store(Table& table, const Uuid& first, const Siblings& flowfiles) {
  table.put(page_key(wait_id_at(first, flowfiles, flowfiles.count - 1)),
            {{}, std::make_shared<Batch>(Batch(flowfiles).compacted())});
}

std::optional<Uuid> AncestorPage::last_for(const Table& table, const Uuid& id) {
  const std::optional<std::string> key = table.seek(page_prefix, page_key(id));
  if (!key) return std::nullopt;
  return Decoder(std::string_view(*key).substr(page_prefix.size())).uuid();
}

std::optional<AncestorPage> AncestorPage::load_for(const Table& table, const Uuid& id) {
  const std::optional<Uuid> last = last_for(table, id);
  const std::optional<StoredValue> record = last ? table.get(page_key(*last)) : std::nullopt;
  if (!record) return std::nullopt;
  if (!record->batch || record->batch->empty()) throw Error("a stored wait is damaged: it has no flowfile");
  AncestorPage page(*last, record->batch->groups().front());
  return page.find(id) ? std::optional(std::move(page)) : std::nullopt;
}

std::optional<Siblings> AncestorPage::find(const Uuid& id) const {
  if (id < first_ || id > last_) return std::nullopt;
  const std::span<const Row> rows = flowfiles_.rows();
  const std::uint64_t serial = rows.front().serial + (id.low - first_.low);
  const auto row = std::ranges::lower_bound(rows, serial, {}, &Row::serial);
  if (row == rows.end() || row->serial != serial) return std::nullopt;
  return flowfiles_.part(static_cast<std::size_t>(row - rows.begin()), 1);
}

void AncestorPage::erase(Table& table) const { table.erase(page_key(last_)); }

}  // namespace sluice::waiting
