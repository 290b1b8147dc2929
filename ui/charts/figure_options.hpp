// One row for each choice that makes a figure. `mantissa export`, view.json and the slides of
// lessons all name these rows.
#pragma once

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

struct FigureOption {
  std::string_view key;
  std::string value;  ///< As the help shows it. Empty for a flag, whose text is `true`.
  std::string_view help;
  /// Returns false for a text that it does not take, unless it throws `InputError` with a reason.
  std::function<bool(const std::string&, ExportRequest&, const RunSet&)> parse;
  /// Empty while it has its default.
  std::function<std::optional<std::string>(const ExportRequest&, const RunSet&)> text;
};

const std::vector<FigureOption>& figure_options();

/// Runs and layers are looked up only if there are runs. Throws `InputError`.
ExportRequest request_from(const OptionTexts& options, const RunSet& runs);
OptionTexts options_of(const ExportRequest& request, const RunSet& runs);

/// The value of `--chart`, under which a figure is saved.
std::string key_of(const std::vector<ChartId>& charts);

/// The `mantissa export` or `mantissa report` command that makes a file again from its folder.
std::string command_line(std::string_view command, const OptionTexts& options, const RunSet& runs,
                         const std::string& file);

}  // namespace mantissa::ui
