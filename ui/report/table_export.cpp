#include "ui/report/table_export.hpp"

#include "core/base/error.hpp"
#include "core/runs/run_table.hpp"

namespace mantissa::ui {
namespace {

TextTable grid_of(const RunSet& runs, const ChartOptions& options) {
  if (!runs.sweep) throw InputError("Only a sweep has a grid. Export the table of runs instead.");
  TextTable table =
      SweepTable(*runs.sweep, runs.records(), options.across, options.gpu).as_text(options.measure);
  std::map<std::string, std::string> names;
  for (const int run : runs.listed()) {
    if (!runs.look(run).name.empty()) names[runs[run].recipe.title] = runs.look(run).name;
  }
  // Of two titles that both begin a cell, the longer is the one that it names.
  const auto rename = [&](std::string& cell) {
    const auto found = std::find_if(names.rbegin(), names.rend(),
                                    [&](const auto& name) { return cell.starts_with(name.first); });
    if (found != names.rend()) cell.replace(0, found->first.size(), found->second);
  };
  std::for_each(table.front().begin() + 1, table.front().end(), rename);
  for (std::size_t row = 1; row < table.size(); ++row) rename(table[row].front());
  return table;
}

TextTable shown_runs(const RunSet& runs, const ChartOptions& options, const std::string& columns) {
  TextTable all = table_to_paste(runs.records(), runs.comparisons(), columns);
  TextTable shown{all.front()};
  std::size_t row = 0;
  for (const int run : runs.listed()) {
    ++row;
    if (is_shown(runs, options, run)) shown.push_back(std::move(all[row]));
  }
  return shown;
}

}  // namespace

TableRequest TableRequest::from(const OptionTexts& saved) {
  OptionTexts options = saved;
  return {options["columns"], options["grid"] == "true", options["booktabs"] == "true"};
}

OptionTexts TableRequest::saved() const {
  return {{"columns", columns},
          {"grid", is_grid ? "true" : "false"},
          {"booktabs", uses_booktabs ? "true" : "false"}};
}

std::string table_text(const RunSet& runs, const ChartOptions& options, const TableRequest& request,
                       std::string_view suffix) {
  const TextTable table =
      request.is_grid ? grid_of(runs, options) : shown_runs(runs, options, request.columns);
  if (suffix == "tex") return request.uses_booktabs ? to_booktabs(table) : to_latex(table);
  return suffix == "md" ? to_markdown(table) : to_csv(table);
}

}  // namespace mantissa::ui
