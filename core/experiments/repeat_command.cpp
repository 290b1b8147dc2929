#include "core/experiments/repeat_command.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/base/files.hpp"
#include "core/base/json.hpp"
#include "core/base/resources.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/experiments/shell_command.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_comparison.hpp"
#include "core/runs/settings_table.hpp"
#include "core/runs/stored_path.hpp"

namespace mantissa {
namespace {

using json::Json;

template <class Value>
std::string option_text(std::string_view name, const Value& value) {
  return fmt::format("{} {}", name, shell_word(fmt::format("{}", value)));
}

/// The values that the grid has for it, or else its own unless that is the default.
std::string option_for(const Setting& setting, const Settings& settings, const Grid& grid) {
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
  if (setting.is<bool>()) return setting.option_name();
  return option_text(setting.option_name(), setting.text_in(settings));
}

std::vector<std::string> options_of(const Experiment& experiment) {
  const Grid& grid = experiment.grid;
  Settings settings = experiment.settings;
  if (settings.epochs > 0) settings.steps = 0;  // The two options exclude each other.
  std::vector<std::string> options{option_text("--model", settings.model),
                                   option_text("--precision", join(experiment.precisions, ","))};
  for (const Setting& setting : all_settings()) {
    if (setting.key != "model") options.push_back(option_for(setting, settings, grid));
  }
  if (experiment.seeds > 1) options.push_back(option_text("--seeds", experiment.seeds));
  if (grid.equal == Equal::Both) options.push_back(option_text("--equal", "both"));
  if (grid.equal != Equal::Steps || grid.images > 0) {
    const Index steps = settings.steps > 0 ? settings.steps : Settings::default_steps;
    if (grid.images > 0 || settings.epochs == 0)
      options.push_back(option_text(
          "--images", grid.images > 0 ? grid.images : steps * settings.step_examples()));
  }
  std::erase(options, "");
  return options;
}

std::string command_reading(std::string_view command, const Json& file) {
  return command_with_input(fmt::format("mantissa-cli {}", command),
                            file.dump(-1, ' ', true, Json::error_handler_t::replace));
}

/// The same model, without its file's comments and indents.
std::string compact_model(const std::string& text) {
  try {
    return std::string(trimmed(json::text_of(json::parse_object(text), -1)));
  } catch (const std::exception&) {
    return text;  // The command will say what is wrong with it.
  }
}

/// Without what has its default.
Json short_file_of(Experiment experiment) {
  Settings& settings = experiment.settings;
  if (!settings.model_text.empty()) settings.model_text = compact_model(settings.model_text);
  Json file = Json::parse(experiment_to_json(experiment));
  for (const Setting& setting : all_settings()) {
    if (setting.has_default(settings)) file["settings"].erase(std::string(setting.key));
  }
  if (experiment.recipes.empty()) file.erase("recipes");
  if (experiment.changes.empty()) file.erase("changes");
  if (experiment.grid == Grid{}) file.erase("sweep");
  return file;
}

/// The bits depend on the number of threads.
Index threads_to_repeat(const RunRecord& run) {
  return run.device.is_gpu() ? run.settings.threads : run.device.threads;
}

/// For runs that one experiment holds.
std::string command_of(const std::vector<RunRecord>& runs) {
  Experiment experiment = experiment_of(runs);
  experiment.changes = runs.back().changes;
  experiment.settings.threads = threads_to_repeat(runs.back());
  return command_for("run", experiment);
}

/// With only what a command needs.
RunRecord without_history(const RunRecord& run) {
  return {
      .settings = run.settings, .recipe = run.recipe, .changes = run.changes, .device = run.device};
}

/// The runs that differ in nothing but the recipe and the seed, and have the same seeds.
std::vector<std::vector<RunRecord>> groups_to_repeat(std::span<const RunRecord> runs) {
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  std::vector<std::vector<RunRecord>> groups;
  std::map<std::vector<std::string>, std::size_t> group_at;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (!comparisons[run].is_first(runs[run])) continue;
    std::vector<std::string> key;
    for (const RunRecord* seed : comparisons[run].seeds) {
      for (const Setting& setting : all_settings()) key.push_back(setting.text_in(seed->settings));
      key.push_back(std::to_string(threads_to_repeat(*seed)));
      // An experiment's changes are for all its runs.
      if (!seed->changes.empty()) key.push_back(std::to_string(run));
    }
    std::size_t& group = group_at.try_emplace(key, groups.size()).first->second;
    // In an experiment, a name stands for one recipe.
    const auto is_namesake = [&](const RunRecord& other) {
      return other.recipe.name == runs[run].recipe.name && other.recipe != runs[run].recipe;
    };
    if (group < groups.size() && std::ranges::any_of(groups[group], is_namesake))
      group = groups.size();
    if (group == groups.size()) groups.emplace_back();
    for (const RunRecord* seed : comparisons[run].seeds)
      groups[group].push_back(without_history(*seed));
  }
  return groups;
}

/// The runs of a sweep or a lesson, and those that were added beside them.
struct StudyRuns {
  StudyRuns(const Sweep& sweep, std::span<const RunRecord> runs) {
    const std::vector<const RunRecord*> own = runs_of(sweep.cells, runs);
    for (std::size_t cell = 0; cell < own.size(); ++cell) {
      if (own[cell] == nullptr) continue;
      if (first == nullptr) first = own[cell];
      if (const std::string& text = own[cell]->settings.model_text; !text.empty())
        model_texts.try_emplace(sweep.cells[cell].settings.model, text);
    }
    const std::set<const RunRecord*> known(own.begin(), own.end());
    for (const RunRecord& run : runs) {
      if (!known.contains(&run)) others.push_back(without_history(run));
    }
  }

  std::string after(const std::string& command) const {
    return others.empty() ? command : command + "\n" + commands_for(others);
  }

  const RunRecord* first = nullptr;
  std::map<std::string, std::string> model_texts;  ///< By file.
  std::vector<RunRecord> others;
};

/// Those that `mantissa-cli lesson` has options for.
constexpr std::array lesson_option_keys{"seed", "threads", "device", "cpu_bf16", "gpu", "data"};

/// The lesson that its name stands for wherever Mantissa is installed, if there is one.
std::optional<Lesson> built_in_lesson(const std::string& name) {
  if (is_there(user_lessons_folder() / (name + ".json"))) return std::nullopt;
  std::vector<Lesson> lessons = all_lessons().lessons;
  for (Lesson& lesson : std::span(lessons).first(resources_in("lessons/").size())) {
    if (lesson.name == name) return std::move(lesson);
  }
  return std::nullopt;
}

/// Empty unless options make `file` out of a built-in lesson.
std::vector<std::string> short_command_for(const std::string& name, Json file) {
  const std::optional<Lesson> built_in = built_in_lesson(name);
  if (!built_in) return {};
  Json original = Json::parse(built_in->source);
  Json& given = file["experiment"]["settings"];
  Json& usual = original["experiment"]["settings"];
  std::vector<std::string> parts{"mantissa-cli lesson " + name};
  for (const char* key : lesson_option_keys) {
    if (!given.contains(key)) continue;
    if (const Json& value = given[key]; value != usual[key])
      parts.push_back(option_text(
          setting_named(key).option_name(),
          value.is_string() ? path_from_stored(value.get<std::string>()) : value.dump()));
    given.erase(key);
    usual.erase(key);
  }
  if (file != original || !std::ranges::all_of(parts, survives_printing)) return {};
  return parts;
}

/// Gives the lesson's experiment, and each variant and plan that names a model, that model's text.
void include_models(Json& file, const std::map<std::string, std::string>& texts) {
  std::vector<Json*> parts{&file["experiment"]};
  for (const char* key : {"variants", "plans"}) {
    if (!file.contains(key)) continue;
    for (Json& part : file[key]) parts.push_back(&part);
  }
  for (Json* part : parts) {
    if (!part->contains("settings") || !(*part)["settings"].contains("model")) continue;
    Json& settings = (*part)["settings"];
    const auto saved = texts.find(path_from_stored(settings["model"].get<std::string>()));
    // Without an empty one, a variant would take the experiment's.
    settings["model_text"] = saved != texts.end() ? compact_model(saved->second)
                                                  : settings.value("model_text", std::string());
  }
}

}  // namespace

std::string command_for(std::string_view command, const Experiment& experiment) {
  Experiment used = experiment;
  if (command != "sweep") used.grid = {};
  std::erase_if(used.recipes, [&](const Recipe& recipe) {
    return std::ranges::count(used.precisions, recipe.name) == 0;
  });
  std::vector<std::string> parts = options_of(used);
  parts.insert(parts.begin(), fmt::format("mantissa-cli {}", command));
  const bool needs_file = !used.recipes.empty() || !used.changes.empty() ||
                          !used.settings.model_text.empty() ||
                          !std::ranges::all_of(parts, survives_printing);
  return needs_file ? command_reading(command, short_file_of(used)) : wrapped_command(parts);
}

std::string commands_for(std::span<const RunRecord> runs) {
  std::vector<std::string> commands;
  for (std::vector<RunRecord>& group : groups_to_repeat(runs)) {
    // A command takes seeds that follow each other.
    std::stable_sort(group.begin(), group.end(), [](const RunRecord& a, const RunRecord& b) {
      return a.settings.seed < b.settings.seed;
    });
    for (auto first = group.begin(), last = first; last != group.end(); ++last) {
      const bool goes_on = last + 1 != group.end() &&
                           (last + 1)->settings.seed - 1 <= last->settings.seed &&
                           last->forked_at() == 0;
      if (!goes_on) commands.push_back(command_of({std::exchange(first, last + 1), last + 1}));
    }
  }
  return join(commands, "\n");
}

std::string commands_for(const Sweep& sweep, std::span<const RunRecord> runs) {
  const StudyRuns study(sweep, runs);
  Experiment experiment = sweep.experiment;
  if (const RunRecord* run = study.first) {
    experiment.settings.model_text = run->settings.model_text;
    experiment.settings.data = run->settings.data;  // The default depends on what is installed.
    experiment.settings.threads = threads_to_repeat(*run);
  }
  return study.after(command_for("sweep", experiment));
}

std::string commands_for(const Lesson& lesson, std::span<const RunRecord> runs) {
  const StudyRuns study(lesson.sweep, runs);
  Json file = Json::parse(lesson.source);
  if (study.first != nullptr && threads_to_repeat(*study.first) > 0)
    file["experiment"]["settings"]["threads"] = threads_to_repeat(*study.first);
  if (const auto parts = short_command_for(lesson.name, file); !parts.empty())
    return study.after(wrapped_command(parts));
  if (!study.model_texts.empty()) include_models(file, study.model_texts);
  return study.after(command_reading("lesson", file));
}

}  // namespace mantissa
