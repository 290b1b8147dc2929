#include "core/experiments/repeat_command.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_comparison.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

template <class Value>
std::string option_text(std::string_view name, const Value& value) {
  return fmt::format(" {} {}", name, shell_word(fmt::format("{}", value)));
}

/// The values that the grid has for it, or else its own unless that is the default.
std::string option_for(const Setting& setting, const Settings& settings, const Grid& grid = {}) {
  const std::string swept = std::visit(
      [&]<class List>(const List& list) {
        if constexpr (std::is_same_v<List, std::monostate>) {
          return std::string();
        } else {
          return fmt::format("{}", fmt::join(grid.*list, ","));
        }
      },
      setting.swept);
  if (!swept.empty()) return option_text(setting.option_name(), swept);
  if (setting.has_default(settings) || setting.kind == Setting::Kind::Internal) return {};
  if (setting.is<bool>()) return " " + setting.option_name();
  return option_text(setting.option_name(), setting.text_in(settings));
}

std::string options_of(const Experiment& experiment, bool is_sweep) {
  const Grid grid = is_sweep ? experiment.grid : Grid{};
  Settings settings = experiment.settings;
  if (settings.epochs > 0) settings.steps = 0;  // The two options exclude each other.
  std::string line = option_text("--model", settings.model) +
                     option_text("--precision", join(experiment.precisions, ","));
  for (const Setting& setting : all_settings()) {
    if (setting.key != "model") line += option_for(setting, settings, grid);
  }
  if (experiment.seeds > 1) line += option_text("--seeds", experiment.seeds);
  if (grid.equal == Equal::Both) line += option_text("--equal", "both");
  if (grid.equal != Equal::Steps || grid.images > 0) {
    const Index steps = settings.steps > 0 ? settings.steps : Settings::default_steps;
    if (grid.images > 0 || settings.epochs == 0)
      line += option_text("--images", grid.images > 0 ? grid.images : steps * settings.batch);
  }
  return line;
}

/// For runs that one experiment holds.
std::string command_of(const std::vector<RunRecord>& runs) {
  Experiment experiment = experiment_of(runs);
  experiment.changes = runs.back().changes;
  // The bits depend on the number of threads.
  if (!runs.back().device.is_gpu()) experiment.settings.threads = runs.back().device.threads;
  return command_for("run", experiment);
}

}  // namespace

std::string command_for(std::string_view command, const Experiment& experiment) {
  const bool has_own =
      std::any_of(experiment.recipes.begin(), experiment.recipes.end(), [&](const Recipe& recipe) {
        return std::count(experiment.precisions.begin(), experiment.precisions.end(), recipe.name) >
               0;
      });
  if (!has_own && experiment.changes.empty())
    return fmt::format("mantissa-cli {}{}", command, options_of(experiment, command == "sweep"));
  std::string json;
  const std::string whole = experiment_to_json(experiment);
  for (const std::string_view line : split(whole, '\n')) json.append(trimmed(line)).push_back(' ');
  return fmt::format("mantissa-cli {} /dev/stdin <<'END'\n{}\nEND", command, trimmed(json));
}

std::string command_for(const Lesson& lesson) {
  std::string command = "mantissa-cli lesson " + shell_word(lesson.name);
  for (const char* key : {"seed", "threads", "device", "data"})
    command += option_for(setting_named(key), lesson.sweep.experiment.settings);
  return command;
}

std::string commands_for(std::span<const RunRecord> runs) {
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  std::vector<std::vector<RunRecord>> groups;
  std::vector<const RunComparison*> firsts;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunComparison& comparison = comparisons[run];
    if (!comparison.is_first(runs[run])) continue;
    const auto joins = [&](const RunComparison* first) {
      return std::equal(first->seeds.begin(), first->seeds.end(), comparison.seeds.begin(),
                        comparison.seeds.end(), [](const RunRecord* a, const RunRecord* b) {
                          return a->settings == b->settings && a->changes.empty() &&
                                 b->changes.empty();
                        });
    };
    const auto group = static_cast<std::size_t>(std::find_if(firsts.begin(), firsts.end(), joins) -
                                                firsts.begin());
    if (group == firsts.size()) firsts.push_back(&comparison);
    groups.resize(firsts.size());
    for (const RunRecord* seed : comparison.seeds)
      groups[group].push_back({.settings = seed->settings,
                               .recipe = seed->recipe,
                               .changes = seed->changes,
                               .device = seed->device});
  }
  std::vector<std::string> commands;
  for (std::vector<RunRecord>& group : groups) {
    // A command takes seeds that follow each other.
    std::stable_sort(group.begin(), group.end(), [](const RunRecord& a, const RunRecord& b) {
      return a.settings.seed < b.settings.seed;
    });
    for (auto first = group.begin(), last = first; last != group.end(); ++last) {
      const bool goes_on = last + 1 != group.end() &&
                           (last + 1)->settings.seed <= last->settings.seed + 1 &&
                           last->forked_at() == 0;
      if (!goes_on) commands.push_back(command_of({std::exchange(first, last + 1), last + 1}));
    }
  }
  return join(commands, "\n");
}

}  // namespace mantissa
