#include "core/experiments/repeat_command.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa {
namespace {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view("+,-./:_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return word + "'";
}

class OptionWriter {
 public:
  explicit OptionWriter(const Settings& settings) : settings_(settings) {}

  template <class Value>
  void always(std::string_view name, const Value& value) {
    line += fmt::format(" --{} {}", name, shell_word(fmt::format("{}", value)));
  }

  /// The `swept` values, or else the setting unless it has its default.
  template <class Value>
  void unless_default(std::string_view name, Value Settings::*field,
                      const std::vector<Value>& swept = {}) {
    if (!swept.empty()) return always(name, fmt::format("{}", fmt::join(swept, ",")));
    if (settings_.*field != Settings{}.*field) always(name, settings_.*field);
  }

  std::string line;

 private:
  const Settings& settings_;
};

void add_choices(OptionWriter& options, const Settings& settings) {
  if (settings.optimizer != Settings{}.optimizer)
    options.always("optimizer", to_text(settings.optimizer));
  if (settings.pixel_range != Settings{}.pixel_range)
    options.always("pixel-range", to_text(settings.pixel_range));
  if (settings.target_kind != TargetKind::Automatic)
    options.always("task",
                   settings.target_kind == TargetKind::Number ? "regression" : "classification");
  if (settings.loss_scale) options.always("loss-scale", to_text(*settings.loss_scale));
  if (settings.rounding) options.always("rounding", to_text(*settings.rounding));
  if (!settings.shuffle) options.line += " --no-shuffle";
}

std::string options_of(const Experiment& experiment, bool is_sweep) {
  const Settings& settings = experiment.settings;
  const Grid grid = is_sweep ? experiment.grid : Grid{};
  OptionWriter options(settings);
  options.always("model", settings.model);
  options.always("precision", join(experiment.precisions, ","));
  for (const auto& [name, field] : {std::pair("data", &Settings::data),
                                    {"labels", &Settings::labels},
                                    {"target", &Settings::target},
                                    {"weights", &Settings::weights},
                                    {"device", &Settings::device},
                                    {"gpu", &Settings::gpu}}) {
    options.unless_default(name, field);
  }
  options.unless_default("resolution", &Settings::resolution, grid.resolutions);
  options.unless_default("batch", &Settings::batch, grid.batches);
  options.unless_default("width", &Settings::width, grid.widths);
  options.unless_default("lr", &Settings::learning_rate, grid.learning_rates);
  options.unless_default("pipeline", &Settings::pipeline, grid.pipelines);
  settings.epochs > 0 ? options.always("epochs", settings.epochs)
                      : options.unless_default("steps", &Settings::steps);
  for (const auto& [name, field] : {std::pair("depth", &Settings::depth),
                                    {"eval-images", &Settings::eval_images},
                                    {"validation", &Settings::validation},
                                    {"seed", &Settings::seed},
                                    {"probes", &Settings::probe_every},
                                    {"threads", &Settings::threads},
                                    {"cache-limit", &Settings::cache_limit},
                                    {"memory-limit", &Settings::memory_limit}}) {
    options.unless_default(name, field);
  }
  for (const auto& [name, field] : {std::pair("momentum", &Settings::momentum),
                                    {"adam-eps", &Settings::adam_epsilon},
                                    {"weight-decay", &Settings::weight_decay}}) {
    options.unless_default(name, field);
  }
  add_choices(options, settings);
  if (experiment.seeds > 1) options.always("seeds", experiment.seeds);
  if (grid.equal == Equal::Both) options.always("equal", "both");
  if (grid.equal != Equal::Steps || grid.images > 0) {
    const Index steps = settings.steps > 0 ? settings.steps : Settings::default_steps;
    if (grid.images > 0 || settings.epochs == 0)
      options.always("images", grid.images > 0 ? grid.images : steps * settings.batch);
  }
  return options.line;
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
  const std::string command = "mantissa-cli lesson " + shell_word(lesson.name);
  const Settings& settings = lesson.sweep.experiment.settings;
  OptionWriter options(settings);
  options.unless_default("seed", &Settings::seed);
  options.unless_default("threads", &Settings::threads);
  options.unless_default("device", &Settings::device);
  options.unless_default("data", &Settings::data);
  return command + options.line;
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
