// mantissa-cli plan: what a model needs, without training it.
#include <fmt/core.h>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/planner/capacity_json.hpp"
#include "core/planner/capacity_text.hpp"
#include "core/planner/planner.hpp"
#include "core/train/setup.hpp"

namespace mantissa {

int execute(const PlanCommand& command) {
  if (command.shows == PlanCommand::Shows::Source) {
    fmt::print("{}", model_in(command.experiment.settings).text);
    return 0;
  }
  const CapacityPlan plan = Planner(command.experiment, command.options).plan();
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
    fmt::print("\n{}\n", caption_for(plan));
  }
  return 0;
}

}  // namespace mantissa
