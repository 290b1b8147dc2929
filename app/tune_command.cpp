// mantissa-cli tune and snippet: choosing a recipe, and exporting it as code.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/remote/engine.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

void print_trials(const Tuning& tuning) {
  const bool is_estimated = !tuning.estimated_on.empty();
  TextTable rows{{"Recipe", "Memory", is_estimated ? "Images/s, estimated" : "Images/s",
                  std::string(tuning.metric().title), "Outcome"}};
  for (const Trial& trial : tuning.trials) {
    rows.push_back(
        {trial.recipe.title, bytes_text(trial.bytes),
         trial.emulated && !is_estimated ? "emulated" : rate_text(trial.images_per_second),
         std::isnan(trial.quality) ? "–" : fmt::format("{:#.3g}", trial.quality),
         trial.outcome_text()});
  }
  print_table(rows, {0, 4});
  fmt::print("\n{}\n", printable(tuning.conclusion));
}

}  // namespace

int show_tuning(const Tuning& tuning, const std::filesystem::path& folder, bool as_json) {
  if (as_json) {
    fmt::print("{}", tuning_to_json(tuning));
  } else {
    print_trials(tuning);
    if (tuning.choice)
      fmt::print("Train it with: mantissa-cli run {}\n", path_argument(folder / chosen_file));
  }
  if (!tuning.has_ended()) print_resume_hint(folder);
  return tuning.choice ? 0 : 1;
}

int execute(const TuneCommand& command) {
  const RunCommand& run = command.run;
  const std::filesystem::path folder = folder_for(run.out, run.experiment.settings.model, "-tune");
  const std::optional<Tuning> tuning = perform_on_terminal({.kind = JobKind::Tuning,
                                                            .experiment = run.experiment,
                                                            .folder = folder,
                                                            .tune = command.options})
                                           .tuning;
  return tuning ? show_tuning(*tuning, folder, run.json) : 1;
}

int execute(const SnippetCommand& command) {
  JobRequest request{
      .kind = JobKind::Code, .experiment = command.experiment, .framework = command.framework};
  request.experiment.recipes = recipes_in(command.experiment);
  Control control;
  Observer observer;
  fmt::print("{}",
             perform(request, control, observer).answer.printed.value_or(ProgramOutput{}).output);
  return 0;
}

}  // namespace mantissa
