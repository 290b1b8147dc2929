// mantissa-cli run: a comparison on a terminal.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/analysis/run_table.hpp"
#include "core/analysis/verdict.hpp"
#include "core/base/text.hpp"
#include "core/store/run_folder.hpp"
#include "core/store/run_json.hpp"
#include "core/train/comparison.hpp"

namespace mantissa {
namespace {

void print_table(const std::vector<RunRecord>& runs) {
  const std::vector<Standing> standings = compare_runs(runs);
  std::vector<std::vector<std::string>> columns;
  std::vector<bool> figures;
  for (const TableColumn& column : table_columns()) {
    figures.push_back(column.is_figure);
    auto& cells = columns.emplace_back(1, std::string(column.title));
    for (std::size_t run = 0; run < runs.size(); ++run) {
      cells.push_back(column.text(runs[run], standings[run]));
    }
  }
  print_columns(columns, figures);
  fmt::print("\n{}\n", verdict_on(runs, standings));
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    for (const Finding& finding : summary.findings)
      fmt::print("\n{}: {}\n", standings[run].label, finding.text);
    if (!summary.probe_note.empty())
      fmt::print("\n{}: {}\n", standings[run].label, summary.probe_note);
  }

  std::vector<const RunRecord*> all;
  all.reserve(runs.size());
  for (const RunRecord& run : runs) all.push_back(&run);
  fmt::print("\n{}\n", caption_for(all));
  for (const std::string& note : table_notes(runs, standings)) fmt::print("{}\n", printable(note));
  fmt::print("Saved in {}\n", runs.front().folder.parent_path().string());
}

}  // namespace

int execute(const RunCommand& command) {
  const std::filesystem::path folder =
      command.out.empty() ? dated_folder("mantissa-runs", command.experiment.settings.model)
                          : command.out;
  ProgressBar bar;
  const std::vector<RunRecord> runs =
      train_comparison(command.experiment, folder, interruptible_control(), bar);
  bar.erase();
  if (command.json) {
    fmt::print("{}", summaries_to_json(runs));
  } else {
    print_table(runs);
  }

  int status = 0;
  for (const RunRecord& run : runs) {
    if (run.summary.status == Status::Failed) {
      fmt::print(stderr, "mantissa-cli: {} failed. {}\n", run.recipe.name, run.summary.reason);
    }
    if (run.summary.status == Status::Failed || run.summary.status == Status::Stopped) status = 1;
  }
  return status;
}

}  // namespace mantissa
