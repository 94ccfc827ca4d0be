#include <sluice/actors/admin/selection.hpp>
#include <sluice/tools/inspect/listing.hpp>

namespace sluice::inspect {
namespace {

/// Columns are aligned within a page, which is all that is kept in memory.
constexpr std::uint64_t page_rows = 1000;

}  // namespace

std::uint64_t limit_of(const Request& request, std::uint64_t by_default) {
  return request.limit == 0U ? admin::unlimited : request.limit.value_or(by_default);
}

Listing::Listing(const Request& request, std::string key, std::string alignments, Cells heading)
    : request_(request),
      limit_(limit_of(request)),
      key_(std::move(key)),
      alignments_(std::move(alignments)),
      heading_(std::move(heading)),
      page_(alignments_) {}

bool Listing::add(const std::function<Cells()>& cells, const std::function<Json()>& json) {
  has_more_ = rows_ == limit_;
  if (has_more_) return false;
  if (request_.json) {
    request_.print("{}\n  {}", rows_ == 0 ? fmt::format("{{\"{}\": [", key_) : ",", to_text(json()));
  } else {
    if (rows_ == 0) page_.add(heading_);
    page_.add(cells());
  }
  if (++rows_ % page_rows == 0) request_.print("{}", std::exchange(page_, command::TextTable(alignments_)).text());
  return true;
}

void Listing::finish(std::string_view if_empty) {
  if (request_.json) {
    request_.print("{}], \"more\": {}}}\n", rows_ == 0 ? fmt::format("{{\"{}\": [", key_) : "\n", has_more_);
  } else if (rows_ == 0) {
    request_.print("{}\n", if_empty);
  } else {
    request_.print("{}{}", page_.text(), has_more_ ? "There are more: --limit 0 lists all.\n" : "");
  }
}

}  // namespace sluice::inspect
