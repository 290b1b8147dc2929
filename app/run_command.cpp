// mantissa-cli run and resume: a comparison on a terminal.
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_json.hpp"

namespace mantissa {
namespace {

int show(const JobResult& result, const std::filesystem::path& folder, bool as_json) {
  if (result.runs.empty()) return 1;
  as_json ? fmt::print("{}", summaries_to_json(result.runs)) : print_runs(result.runs);
  return std::max(status_of(result.runs, folder), result.is_done ? 0 : 1);
}

}  // namespace

int execute(const RunCommand& command) {
  const std::filesystem::path folder = folder_for(command.out, command.experiment.settings.model);
  return show(perform_on_terminal({JobKind::Comparison, command.experiment, folder}), folder,
              command.json);
}

int execute(const ResumeCommand& command) {
  const std::filesystem::path& folder = command.folder;
  if (const std::optional<Lesson> lesson = read_lesson_in(folder); lesson && !command.json)
    introduce(*lesson);
  const JobRequest request{JobKind::Resume, {command.machine}, folder};
  JobResult result = perform_on_terminal(request);
  if (result.lesson) return show_lesson(*result.lesson, result, folder, command.json);
  if (result.sweep) return show_sweep(*result.sweep, result, folder, command.json);
  if (result.tuning) return show_tuning(*result.tuning, folder, command.json);
  // Another machine's runs go first, and the folder may hold some of this one too.
  if (result.is_done && std::ranges::all_of(result.runs, &RunRecord::has_ended) &&
      run_folders_in(folder).size() > result.runs.size())
    result = perform_on_terminal(request);
  return show(result, folder, command.json);
}

}  // namespace mantissa
