#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include <sluice/storage/content/checksum.hpp>
#include <sluice/storage/metadata/database_scan.hpp>

namespace sluice::metadata {
namespace {

// LMDB's data format 1, on a 64-bit machine with the low byte first.
static_assert(sizeof(std::size_t) == 8);

struct PageHeader {
  static constexpr std::uint16_t branch = 1, leaf = 2, overflow = 4;

  std::uint64_t number;
  std::uint16_t padding, kind;
  std::uint16_t lower, upper;  ///< the gap between the nodes' offsets and the nodes; of an overflow page, its run
};

struct NodeHeader {
  static constexpr std::uint16_t in_overflow = 1;

  std::uint16_t low, high;  ///< the value's size; in a branch, with `flags`, the child's page
  std::uint16_t flags, key_bytes;
};

struct TreeHeader {
  std::uint32_t padding;
  std::uint16_t flags, depth;
  std::uint64_t branch_pages, leaf_pages, overflow_pages, entries, root;
};

struct MetaPage {
  PageHeader page;
  std::uint32_t magic, version;
  std::uint64_t address, map_bytes;
  TreeHeader free_list, records;
  std::uint64_t last_page, transaction;
};

constexpr std::uint64_t meta_pages = 2;
constexpr std::uint64_t no_page = ~std::uint64_t{0};
constexpr std::size_t max_depth = 32;

template <class Plain>
std::optional<Plain> plain_at(std::string_view bytes, std::size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Plain)) return std::nullopt;
  Plain plain;
  std::memcpy(&plain, bytes.data() + offset, sizeof plain);
  return plain;
}

class PageScanner {
 public:
  PageScanner(File& file, std::size_t page_bytes, const RecordVisitor& visit)
      : file_(file), page_bytes_(page_bytes), visit_(visit) {}

  DatabaseDamage run() && {
    const auto meta = [&](std::uint64_t number) { return plain_at<MetaPage>(read(number, sizeof(MetaPage)), 0); };
    const MetaPage last =
        std::ranges::max(meta(0).value_or(MetaPage{}), meta(1).value_or(MetaPage{}), {}, &MetaPage::transaction);
    last_page_ = last.last_page;
    is_taken_.resize(std::min(last_page_ + 1, file_.status().size / page_bytes_));
    walk(last.records);
    in_free_list_ = true;
    walk(last.free_list);
    return damage_;
  }

 private:
  struct Node {
    NodeHeader header;
    std::string_view key;
    std::string_view rest;  ///< of its page
  };

  /// The keys that a page may hold: from `low` on, and below `high` unless that is empty.
  struct Bounds {
    std::string_view low, high;
  };

  std::string read(std::uint64_t page, std::size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(file_.read(page * page_bytes_, bytes));
    return bytes;
  }

  /// Each page has one use, which also keeps the walk from going round in circles.
  bool take(std::uint64_t first, std::uint64_t count) {
    if (first < meta_pages || first >= is_taken_.size() || count > is_taken_.size() - first) return false;
    for (std::uint64_t page = first; page < first + count; ++page) {
      if (is_taken_[page]) return false;
      is_taken_[page] = true;
    }
    return true;
  }

  void walk(const TreeHeader& tree) {
    entries_ = 0;
    const DatabaseDamage before = damage_;
    if (tree.root != no_page) walk(tree.root, 1, {});
    if (damage_.pages == before.pages && entries_ != tree.entries) ++damage_.pages;
  }

  void walk(std::uint64_t number, std::size_t depth, Bounds bounds) {
    const std::string page = depth <= max_depth && take(number, 1) ? read(number, page_bytes_) : "";
    const PageHeader header = plain_at<PageHeader>(page, 0).value_or(PageHeader{});
    bool is_intact = header.number == number &&
                     (header.kind == PageHeader::branch || header.kind == PageHeader::leaf) &&
                     header.lower > sizeof header && header.lower <= header.upper && header.upper <= page.size();

    std::vector<Node> nodes;
    for (std::size_t slot = sizeof header; slot + 2 <= std::min<std::size_t>(header.lower, page.size()); slot += 2) {
      const std::size_t offset = *plain_at<std::uint16_t>(page, slot);
      const auto node = plain_at<NodeHeader>(page, offset);
      const std::string_view body = node ? std::string_view(page).substr(offset + sizeof *node) : "";
      const bool fits = node && node->key_bytes <= body.size();
      if (fits) nodes.push_back({*node, body.substr(0, node->key_bytes), body.substr(node->key_bytes)});
      is_intact = is_intact && fits && offset >= header.upper;
    }

    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const Node& node = nodes[index];
      if (header.kind != PageHeader::branch) {
        is_intact = check_entry(node, bounds) && is_intact;
        continue;
      }
      walk(node.header.low | std::uint64_t{node.header.high} << 16U | std::uint64_t{node.header.flags} << 32U,
           depth + 1,
           {index == 0 ? bounds.low : node.key, index + 1 == nodes.size() ? bounds.high : nodes[index + 1].key});
    }
    if (!is_intact) ++damage_.pages;
  }

  /// Returns false if it is the page that is at fault.
  bool check_entry(const Node& node, Bounds bounds) {
    ++entries_;
    const std::size_t size = node.header.low | std::size_t{node.header.high} << 16U;
    std::string run;
    std::string_view stored = node.rest;
    if (node.header.flags == NodeHeader::in_overflow) {
      const std::uint64_t first = plain_at<std::uint64_t>(node.rest, 0).value_or(0);
      if (first >= is_taken_.size() || size / page_bytes_ >= is_taken_.size()) return false;
      run = read(first, sizeof(PageHeader) + size);
      const PageHeader header = plain_at<PageHeader>(run, 0).value_or(PageHeader{});
      const std::uint64_t pages = header.lower | std::uint64_t{header.upper} << 16U;
      if (header.number != first || header.kind != PageHeader::overflow || pages * page_bytes_ < run.size())
        return false;
      if (!take(first, pages)) return false;
      stored = std::string_view(run).substr(sizeof header);
    } else if (node.header.flags != 0) {
      return false;
    }
    if (stored.size() < size) return false;
    stored = stored.substr(0, size);
    if (in_free_list_) return node.key.size() == sizeof(std::uint64_t) && are_free(stored);

    const auto value = content::checked_value(node.key, stored);
    if (!value) {
      ++damage_.records;
      return true;
    }
    visit_(node.key, *value);
    const bool is_in_order = node.key > last_key_;
    last_key_ = node.key;
    return is_in_order && node.key >= bounds.low && (bounds.high.empty() || node.key < bounds.high);
  }

  /// A count, and that many pages. Those at the end of the database may never have been written.
  bool are_free(std::string_view list) {
    const std::uint64_t count = plain_at<std::uint64_t>(list, 0).value_or(no_page);
    if (count >= list.size() / sizeof count) return false;
    for (std::uint64_t index = 1; index <= count; ++index) {
      const std::uint64_t page = *plain_at<std::uint64_t>(list, index * sizeof count);
      if (page > last_page_ || (page < is_taken_.size() && !take(page, 1))) return false;
    }
    return true;
  }

  File& file_;
  const std::size_t page_bytes_;
  const RecordVisitor& visit_;

  std::uint64_t last_page_ = 0;
  std::vector<bool> is_taken_;
  bool in_free_list_ = false;
  std::uint64_t entries_ = 0;
  std::string last_key_;
  DatabaseDamage damage_;
};

}  // namespace

std::string DatabaseDamage::text() const {
  const auto counted = [](std::uint64_t count, std::string_view what) {
    return fmt::format("{} damaged {}{}", count, what, count == 1 ? "" : "s");
  };
  if (pages == 0) return counted(records, "record");
  return records == 0 ? counted(pages, "page") : counted(records, "record") + " and " + counted(pages, "page");
}

DatabaseDamage scan_database_file(File& file, std::size_t page_bytes, const RecordVisitor& visit) {
  return PageScanner(file, page_bytes, visit).run();
}

}  // namespace sluice::metadata
