#include "app/run_options.hpp"

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

/// The setting takes the first of the values, and the grid takes them all if there are several.
template <class Value>
void add_swept(Options& options, const Setting& setting, Settings& settings,
               std::vector<Value>& list) {
  const std::string name = setting.option_name();
  const auto member = std::get<Value Settings::*>(setting.member);
  options.add(name, fmt::format("{0},{0},...", setting.value_text()), std::string(setting.help),
              [=, &setting, &settings, &list](const std::string& given) {
                list.clear();
                for (const std::string_view each : split(given, ',')) {
                  setting.parse(trimmed(each), settings, name);
                  list.push_back(settings.*member);
                }
                settings.*member = list.front();
                if (list.size() == 1) list.clear();
              });
}

void add_setting(Options& options, const Setting& setting, Experiment& experiment, bool sweeps) {
  Settings& settings = experiment.settings;
  const std::string name = setting.option_name();
  const auto* integers = std::get_if<std::vector<Index> Grid::*>(&setting.swept);
  const auto* numbers = std::get_if<std::vector<double> Grid::*>(&setting.swept);
  if (sweeps && integers != nullptr) {
    add_swept(options, setting, settings, experiment.grid.**integers);
  } else if (sweeps && numbers != nullptr) {
    add_swept(options, setting, settings, experiment.grid.**numbers);
  } else if (const auto* flag = std::get_if<bool Settings::*>(&setting.member)) {
    options.flag(name, settings.**flag, !(Settings{}.**flag), std::string(setting.help));
  } else {
    options.add(name, setting.value_text(), std::string(setting.help),
                [=, &setting, &settings](const std::string& given) {
                  setting.parse(given, settings, name);
                });
  }
}

}  // namespace

void add_run_options(Options& options, Experiment& experiment, std::filesystem::path& out,
                     bool sweeps) {
  const auto add_group = [&](Setting::Group group, const char* title) {
    options.group(title);
    for (const Setting& setting : all_settings()) {
      if (setting.group == group && setting.kind != Setting::Kind::Internal)
        add_setting(options, setting, experiment, sweeps);
    }
  };
  add_group(Setting::Group::Model, "What to train");
  options.add(
      "--precision", "A,B,...",
      "One run for each (default fp32,fp16,bf16), from fp64, fp32, tf32, fp16, fp16-master, "
      "fp16-pure, bf16, bf16-pure, bf16-kahan, fp8, fp8-unscaled, fp8-delayed, fp8-rowwise, mxfp8, "
      "mxfp4, nvfp4, o0 to o3, or the experiment file's own",
      [&](const std::string& given) {
        experiment.precisions.clear();
        for (const std::string_view name : split(given, ',')) {
          if (!name.empty()) experiment.precisions.emplace_back(trimmed(name));
        }
      });
  add_group(Setting::Group::Training, "How to train");
  options.exclude("--epochs", "--steps");
  options.integer("--seeds", experiment.seeds, 1,
                  "Repeat each run with this many seeds, from --seed on (default 1; 2 for tune)");
  add_group(Setting::Group::Input, "Data loading");
  add_group(Setting::Group::Device, "Where");
  options.text("--out", "FOLDER", out, "Each run gets a new folder inside this one");
}

void add_machine_options(Options& options, Settings& settings) {
  options.group("Where");
  for (const char* key : {"remote", "remote_command"}) {
    const Setting& setting = setting_named(key);
    options.text(setting.option_name(), setting.value_text(),
                 settings.*std::get<std::string Settings::*>(setting.member),
                 std::string(setting.help));
  }
}

void settle_run_options(const Options& options, Experiment& experiment) {
  Settings& settings = experiment.settings;
  if (options.was_given("--model") || options.was_given("--discriminator"))
    settings.model_text.clear();
  if (options.was_given("--data")) {
    if (!options.was_given("--labels")) settings.labels.clear();
    if (!options.was_given("--target")) settings.target.clear();
  }
  if (options.was_given("--remote-command") && settings.remote.empty())
    throw InputError(
        "--remote-command is for another machine. Add --remote HOST, or leave it out.");
  if (options.was_given("--pipeline")) experiment.grid.pipelines.clear();
  if (options.was_given("--steps")) settings.epochs = 0;
  for (const Setting& setting : all_settings()) {
    if (options.was_given("--optimizer") &&
        setting.optimizer.value_or(settings.optimizer) != settings.optimizer &&
        !options.was_given(setting.option_name()))
      setting.reset(settings);
  }
  for (std::string& name : experiment.precisions) name = find_recipe(name, experiment.recipes).name;
}

}  // namespace mantissa
