#include <algorithm>
#include <cctype>

#include <sluice/actors/admin/selection.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::admin {
namespace {

bool matches(const Selection& selection, const FlowFile& flowfile) {
  if (!selection.uuids.empty() && !selection.uuids.contains(flowfile.uuid().text())) return false;
  return std::ranges::all_of(selection.attributes, [&](const auto& wanted) {
    const AttributeValue value = flowfile.get(wanted.first);
    return value && value.text() == wanted.second;
  });
}

Siblings with_rows(const Siblings& model, std::vector<Row> rows) {
  const std::size_t count = rows.size();
  return {model.traits, std::make_shared<std::vector<Row>>(std::move(rows)), 0, count};
}

}  // namespace

Selection::Division<Siblings> Selection::divide(const Siblings& flowfiles) {
  if (is_exhausted() || (uuids.empty() && attributes.empty())) {
    const std::size_t count = std::min<std::uint64_t>(left, flowfiles.count);
    if (left != unlimited) left -= count;
    return {flowfiles.part(0, count), flowfiles.part(count, flowfiles.count - count)};
  }
  std::vector<Row> picked;
  std::vector<Row> rest;
  for (const Row& row : flowfiles.rows()) {
    (picked.size() < left && matches(*this, {flowfiles.traits, row}) ? picked : rest).push_back(row);
  }
  if (left != unlimited) left -= picked.size();
  return {with_rows(flowfiles, std::move(picked)), with_rows(flowfiles, std::move(rest))};
}

Selection::Division<Batch> Selection::divide(const Batch& batch) {
  Division<Batch> division;
  for (const Siblings& group : batch.groups()) {
    auto [picked, rest] = divide(group);
    division.picked.append(std::move(picked));
    division.rest.append(std::move(rest));
  }
  return division;
}

std::string parse_uuid(std::string_view text) {
  std::string uuid(trim(text));
  std::string form;
  for (char& c : uuid) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    form += std::isxdigit(static_cast<unsigned char>(c)) != 0 ? '0' : c;
  }
  if (form != "00000000-0000-0000-0000-000000000000") {
    throw Error("{} is not a uuid: give all its 36 characters, as a listing prints them", quote(text));
  }
  return uuid;
}

}  // namespace sluice::admin
