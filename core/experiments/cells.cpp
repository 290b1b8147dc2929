#include "core/experiments/cells.hpp"

#include <fmt/core.h>

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

/// One value of an axis.
struct Choice {
  std::string text;
  std::string suffix;  ///< For a folder's name.
  std::function<void(Cell&)> apply;
};

template <class Value>
std::vector<Choice> choices_of(
    // NOLINTNEXTLINE(performance-unnecessary-value-param): numbers are sorted, though names are not
    std::vector<Value> values, std::string_view prefix, Value Settings::*field) {
  if constexpr (std::is_arithmetic_v<Value>) {
    for (const Value value : values) {
      if (!(value > 0))
        throw InputError(
            fmt::format("A sweep cannot take {} for {}. Use positive numbers.", value, prefix));
    }
    std::sort(values.begin(), values.end());
  }
  std::vector<Choice> choices;
  for (const Value& value : values) {
    const std::string text = fmt::format("{}", value);
    choices.push_back(
        {text, std::string(prefix) + text, [=](Cell& cell) { cell.settings.*field = value; }});
  }
  return choices;
}

std::vector<Choice> pipelines_of(const Experiment& experiment) {
  std::vector<std::string> names = experiment.grid.pipelines;
  if (names.empty()) {
    for (const std::string_view name : split(experiment.settings.pipeline, ','))
      names.emplace_back(name);
  }
  return choices_of(checked_pipelines(join(names, ",")), "", &Settings::pipeline);
}

std::vector<Choice> lengths_of(const Experiment& experiment) {
  const Grid& grid = experiment.grid;
  const Settings& given = experiment.settings;
  if (grid.images < 0)
    throw InputError("A sweep cannot take fewer than no images. Use a positive number.");
  const auto steps = static_cast<double>(given.steps > 0 ? given.steps : Settings::default_steps);
  const double images =
      grid.images > 0 ? static_cast<double>(grid.images) : steps * static_cast<double>(given.batch);
  const bool epochs_do_it = grid.images == 0 && given.epochs > 0;
  const Choice same_steps{"equal steps", "steps", [](Cell&) {}};
  const Choice same_images{
      "equal images", "images", [=](Cell& cell) {
        if (epochs_do_it) return;
        const double share = std::round(
            images / static_cast<double>(std::max<Index>(1, cell.settings.step_examples())));
        cell.settings.steps = static_cast<Index>(std::clamp(share, 1.0, 1e18));
        cell.settings.epochs = 0;
      }};
  if (grid.equal == Equal::Both) return {same_images, same_steps};
  return {grid.equal == Equal::Images || grid.images > 0 ? same_images : same_steps};
}

std::vector<Choice> seeds_of(const Experiment& experiment) {
  check_seeds(experiment.settings.seed, experiment.seeds);
  std::vector<Choice> choices;
  for (Index seed = experiment.settings.seed; seed < experiment.settings.seed + experiment.seeds;
       ++seed)
    choices.push_back({std::to_string(seed), fmt::format("seed{}", seed),
                       [=](Cell& cell) { cell.settings.seed = seed; }});
  return choices;
}

std::vector<Choice> recipes_of(const Experiment& experiment) {
  std::vector<Choice> choices;
  for (const Recipe& recipe : recipes_in(experiment)) {
    choices.push_back({recipe.name, "", [=](Cell& cell) {
                         cell.recipe = recipe;
                         cell.name.insert(0, recipe.name);
                       }});
  }
  return choices;
}

/// Each cell becomes one for each choice.
void spread_over(std::vector<Cell>& cells, Axis axis, std::vector<Choice> choices) {
  std::set<std::string> seen;
  std::erase_if(choices, [&](const Choice& choice) { return !seen.insert(choice.text).second; });
  if (choices.empty()) return;
  if (std::ssize(cells) * std::ssize(choices) > Sweep::max_cells) {
    throw InputError(fmt::format("The sweep has over {} cells. Vary fewer settings, or split it.",
                                 Sweep::max_cells));
  }
  for (const Cell& cell : std::exchange(cells, {})) {
    for (const Choice& choice : choices) {
      Cell& made = cells.emplace_back(cell);
      choice.apply(made);
      if (choices.size() == 1) continue;
      made.place.at(static_cast<std::size_t>(axis)) = choice.text;
      if (!choice.suffix.empty()) made.name += "_" + choice.suffix;
    }
  }
}

}  // namespace

std::vector<Cell> cells_of(const Experiment& experiment) {
  const Grid& grid = experiment.grid;
  if (!experiment.changes.empty())
    throw InputError("A sweep cannot replay live changes. Leave them out, or use run.");
  std::vector<Cell> cells{{experiment.settings}};
  spread_over(cells, Axis::Seed, seeds_of(experiment));
  spread_over(cells, Axis::Batch, choices_of(grid.batches, "batch", &Settings::batch));
  spread_over(cells, Axis::Resolution,
              choices_of(grid.resolutions, "resolution", &Settings::resolution));
  spread_over(cells, Axis::Width, choices_of(grid.widths, "width", &Settings::width));
  spread_over(cells, Axis::LearningRate,
              choices_of(grid.learning_rates, "lr", &Settings::learning_rate));
  spread_over(cells, Axis::Pipeline, pipelines_of(experiment));
  spread_over(cells, Axis::Length, lengths_of(experiment));
  spread_over(cells, Axis::Recipe, recipes_of(experiment));
  return cells;
}

std::vector<Range> groups_of(std::span<const Cell> cells) {
  std::vector<Range> groups;
  for (Index cell = 0; cell < std::ssize(cells); ++cell) {
    if (cell == 0 || cells[cell].settings != cells[cell - 1].settings)
      groups.push_back({cell, cell});
    ++groups.back().end;
  }
  return groups;
}

std::vector<bool> Shard::takes(std::span<const Cell> cells) const {
  const std::vector<Range> groups = groups_of(cells);
  std::vector<bool> taken;
  for (Index group = 0; group < std::ssize(groups); ++group) {
    for (Index cell = groups[group].begin; cell < groups[group].end; ++cell)
      taken.push_back(((std::ssize(groups) >= count ? group : cell) + 1) % count == number % count);
  }
  return taken;
}

}  // namespace mantissa
