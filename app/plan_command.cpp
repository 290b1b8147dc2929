// mantissa-cli plan: what a model needs, without training it.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/planner/capacity_json.hpp"
#include "core/planner/capacity_text.hpp"
#include "core/planner/planner.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {

int execute(const PlanCommand& command) {
  if (command.shows == PlanCommand::Shows::Source) {
    fmt::print("{}", model_in(command.experiment.settings).text);
    return 0;
  }
  Planner planner(command.experiment, command.options);
  const bool of_graph = command.shows == PlanCommand::Shows::Graph;
  if (of_graph || command.shows == PlanCommand::Shows::Program) {
    if (command.json) throw InputError("--graph and --program print text. Leave out --json.");
    fmt::print("{}", printable(of_graph ? planner.graph_text() : planner.program_text()));
    return 0;
  }
  const CapacityPlan plan = planner.plan();
  const bool of_layers = command.shows == PlanCommand::Shows::Layers;
  if (command.json) {
    fmt::print("{}", of_layers ? layers_to_json(plan) : plan_to_json(plan));
  } else if (of_layers) {
    print_table(layer_table(plan));
  } else {
    print_table(capacity_table(plan));
    fmt::print("\n");
    print_table(breakdown_table(plan));
    for (const std::string& note : notes_on(plan)) fmt::print("\n{}", printable(note));
    fmt::print("\n{}\n", printable(caption_for(plan)));
  }
  return 0;
}

}  // namespace mantissa
