// What must hold of every setting, so that a new row needs no test of its plumbing.
#include "core/runs/settings_table.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/experiments/repeat_command.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_comparison.hpp"
#include "core/runs/run_json.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

/// The defaults, but for this setting.
Settings with_other(const Setting& setting) {
  std::string text = "other";
  if (setting.is<Index>()) text = "7";
  if (setting.is_real()) text = "0.25";
  if (setting.is<bool>()) text = setting.text_in({}) == "true" ? "false" : "true";
  if (setting.is<std::optional<LossScale>>()) text = "128";
  if (!setting.choices().empty()) text = setting.choices()[1];
  Settings settings;
  setting.parse(text, settings, setting.key);
  return settings;
}

TEST(SettingsTable, EachRowHasAMemberOfItsOwn) {
  for (const Setting& setting : all_settings()) {
    for (const Setting& other : all_settings())
      EXPECT_EQ(other.has_default(with_other(setting)), other.key != setting.key) << setting.key;
  }
}

TEST(SettingsTable, EachSettingSurvivesAFileAndIsInTheRepeatCommand) {
  for (const Setting& setting : all_settings()) {
    const Experiment experiment{with_other(setting)};
    EXPECT_TRUE(experiment_from_json(experiment_to_json(experiment), "/absent").settings ==
                experiment.settings)
        << setting.key;
    if (setting.kind == Setting::Kind::Internal) continue;
    const std::string value = setting.is<bool>() ? "" : " " + setting.text_in(experiment.settings);
    EXPECT_THAT(command_for("run", experiment), HasSubstr(setting.option_name() + value));
  }
}

TEST(SettingsTable, RunsThatDifferInOneAreNotAveragedAsSeeds) {
  std::vector<std::string_view> averaged;
  for (const Setting& setting : all_settings()) {
    std::vector<RunRecord> runs(2, {.recipe = find_recipe("fp32"), .pipeline = Pipeline::CacheRam});
    runs[1].settings = with_other(setting);
    runs[1].settings.seed = 7;
    if (runs[1].settings.target_kind == TargetKind::Number) runs[1].task = Task::Regression;
    if (compare_runs(runs).front().seeds.size() == 2) averaged.push_back(setting.key);
  }
  EXPECT_THAT(averaged, ElementsAre("cache_dir", "epochs", "eval_images", "seed", "probe_every",
                                    "device", "remote", "remote_command", "gpu", "threads",
                                    "cpu_bf16", "memory_limit"));
}

TEST(SettingsTable, ARunThatWasSavedWithoutASettingTakesItsDefault) {
  const TempFolder folder;
  auto json = nlohmann::json::parse(
      run_to_json({.settings = {.batch = 5, .weight_decay = 0.5}, .recipe = find_recipe("fp32")}));
  ASSERT_EQ(json["settings"].erase("weight_decay"), 1U);
  write_file(folder / "run.json", json.dump());
  EXPECT_TRUE(read_run_json(folder / "run.json").settings == Settings{.batch = 5});
}

TEST(SettingsTable, NumbersPastTheirLimitsAreRefusedAsTextAndAsValues) {
  for (const Setting& setting : all_settings()) {
    if (!setting.is<Index>() && !setting.is<double>()) continue;
    Settings settings;
    for (const char* bad : {"-2", "nan", "inf", "1e999", "", "two"})
      EXPECT_THAT(refusal_of([&] { setting.parse(bad, settings, "It"); }),
                  HasSubstr("It cannot be"));
    if (const auto* integer = std::get_if<Index Settings::*>(&setting.member))
      settings.** integer = -2;
    if (const auto* number = std::get_if<double Settings::*>(&setting.member))
      settings.** number = not_a_number;
    EXPECT_THAT(refusal_of([&] { setting.check(settings); }), HasSubstr(" cannot be "))
        << setting.key;
  }
}

TEST(SettingsTable, TheManualHasEveryRow) {
  const std::string manual = read_file(MANTISSA_TESTS "/../docs/commands.md");
  for (const Setting& setting : all_settings()) {
    if (setting.kind == Setting::Kind::Internal) continue;
    std::string option;
    for (const char letter : setting.option_name() + " " + setting.value_text())
      option += letter == '|' ? R"(\|)" : std::string(1, letter);
    const std::string row =
        fmt::format("| `{}` | `{}` | {} |", trimmed(option), setting.key, setting.help);
    EXPECT_NE(manual.find(row), std::string::npos) << "Add this to docs/commands.md:\n" << row;
  }
}

}  // namespace
}  // namespace mantissa::test
