#include "ui/report/table_export.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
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
  // A paper's caption says that once. Emulated and estimated values keep their labels.
  constexpr std::string_view measured = " (measured)";
  for (std::size_t row = 1; row < table.size(); ++row) {
    std::string& name = table[row].front();
    if (name.ends_with(measured)) name.resize(name.size() - measured.size());
    rename(name);
  }
  return table;
}

TextTable shown_runs(const RunSet& runs, const ChartOptions& options, const TableRequest& request) {
  TextTable all = table_to_paste(runs.records(), runs.comparisons(), request.columns);
  TextTable shown{all.front()};
  const auto test = std::ranges::find(shown.front(), "Test") - shown.front().begin();
  const bool has_state = std::ranges::count(shown.front(), "State") > 0;
  std::size_t row = 0;
  for (const int run : runs.listed()) {
    std::vector<std::string>& cells = all[++row];
    if (!is_shown(runs, options, run)) continue;
    if (test < std::ssize(cells)) {
      std::string& cell = cells[test];
      if (!request.has_differences) cell = cell.substr(0, cell.find(" ("));
      // Or nothing in the table would say why the value is missing.
      if (!has_state && over_seeds(runs.comparisons()[run].seeds, quality_of).count == 0)
        cell = to_text(runs[run].summary.status);
    }
    shown.push_back(std::move(cells));
  }
  return shown;
}

TextTable table_of(const RunSet& runs, const ChartOptions& options, const TableRequest& request) {
  return request.is_grid ? grid_of(runs, options) : shown_runs(runs, options, request);
}

}  // namespace

TableRequest TableRequest::from(const OptionTexts& saved) {
  OptionTexts options = saved;
  return {options["columns"], options["grid"] == "true", options["booktabs"] == "true",
          options["no-differences"] != "true"};
}

OptionTexts TableRequest::saved() const {
  return {{"columns", columns},
          {"grid", is_grid ? "true" : "false"},
          {"booktabs", uses_booktabs ? "true" : "false"},
          {"no-differences", has_differences ? "false" : "true"}};
}

std::string table_text(const RunSet& runs, const ChartOptions& options, const TableRequest& request,
                       std::string_view suffix) {
  const TextTable table = table_of(runs, options, request);
  if (suffix == "tex") return request.uses_booktabs ? to_booktabs(table) : to_latex(table);
  return suffix == "md" ? to_markdown(table) : to_csv(table);
}

double table_inches(const RunSet& runs, const ChartOptions& options, const TableRequest& request) {
  constexpr double points_a_character = 4.7;
  constexpr double points_a_column = 12;
  constexpr double points_an_inch = 72.27;
  const TextTable table = table_of(runs, options, request);
  double points = 0;
  for (std::size_t column = 0; column < table.front().size(); ++column) {
    std::size_t longest = 0;
    for (const auto& row : table) longest = std::max<std::size_t>(longest, characters(row[column]));
    points += points_a_column + points_a_character * static_cast<double>(longest);
  }
  return points / points_an_inch;
}

}  // namespace mantissa::ui
