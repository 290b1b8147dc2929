#include "core/experiments/view_file.hpp"

#include "core/runs/json_fields.hpp"

namespace mantissa::json {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): argument-dependent lookup would not see it there
static void fields(Is<SavedView> auto& view, const auto& visit) {
  visit("name", Added(view.name));
  visit("runs", Added(view.runs));
  visit("figures", Added(view.figures));
  visit("exported", Added(view.exported));
  visit("table", Added(view.table));
}

}  // namespace mantissa::json

namespace mantissa {
namespace {

constexpr int view_format_version = 1;

}  // namespace

SavedView read_view(const std::filesystem::path& folder) {
  SavedView view;
  if (is_there(folder / view_file))
    json::read_versioned(folder / view_file, view_format_version, view);
  return view;
}

void write_view(const std::filesystem::path& folder, const SavedView& view) {
  write_file(folder / view_file, json::versioned_text(view_format_version, view));
}

}  // namespace mantissa
