// mantissa-cli tune and snippet: choosing a recipe, and taking it home.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/store/run_folder.hpp"
#include "core/store/tuning_file.hpp"
#include "core/train/setup.hpp"
#include "core/tune/auto_tune.hpp"

namespace mantissa {
namespace {

void print_trials(const Tuning& tuning) {
  std::vector<std::vector<std::string>> columns{
      {"Recipe"},
      {"Memory"},
      {tuning.estimated_on.empty() ? "Images/s" : "Images/s, estimated"},
      {std::string(quality_title(tuning.task))},
      {"Outcome"}};
  for (const Trial& trial : tuning.trials) {
    columns[0].push_back(trial.recipe.title);
    columns[1].push_back(bytes_text(trial.bytes));
    columns[2].push_back(trial.emulated && tuning.estimated_on.empty()
                             ? "emulated"
                             : rate_text(trial.images_per_second));
    columns[3].push_back(std::isnan(trial.quality) ? "–" : fmt::format("{:#.3g}", trial.quality));
    columns[4].push_back(fmt::format("{}{}{}", to_text(trial.outcome),
                                     trial.reason.empty() ? "" : ", ", trial.reason));
  }
  print_columns(columns, {false, true, true, true, false});
  fmt::print("\n{}\n", tuning.conclusion);
}

}  // namespace

int execute(const TuneCommand& command) {
  const RunCommand& run = command.run;
  const std::filesystem::path folder =
      run.out.empty() ? dated_folder("mantissa-runs", run.experiment.settings.model, "-tune")
                      : run.out;
  ProgressBar bar;
  const Tuning tuning =
      auto_tune(run.experiment, command.options, folder, interruptible_control(), bar);
  bar.erase();
  if (run.json) {
    fmt::print("{}", tuning_to_json(tuning));
  } else {
    print_trials(tuning);
    if (tuning.choice)
      fmt::print("Train it with: mantissa-cli run {}\n", (folder / "chosen.json").string());
  }
  return tuning.choice ? 0 : 1;
}

int execute(const SnippetCommand& command) {
  const Settings settings = with_optimizer_defaults(command.experiment.settings);
  std::vector<std::string> snippets;
  for (const std::string& name : command.experiment.precisions) {
    const Recipe recipe = recipe_in(command.experiment, name);
    snippets.push_back(
        fmt::format("# {}\n{}", recipe.name, snippet_for(command.framework, recipe, settings)));
  }
  fmt::print("{}", join(snippets, "\n\n"));
  return 0;
}

}  // namespace mantissa
