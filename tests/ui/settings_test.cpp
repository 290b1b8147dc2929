// The window's controls hold whatever the settings allow.
#include <QLineEdit>
#include <fmt/core.h>

#include "core/models/catalogue.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/settings_table.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/process.hpp"
#include "tests/ui/window_fixture.hpp"

namespace mantissa::test {
namespace {

/// Every choice, or else the ends of its range.
std::vector<std::string> extremes_of(const Setting& setting) {
  const Setting::Limits& limits = setting.limits;
  if (setting.is_real()) return {fmt::format("{}", limits.min), fmt::format("{}", limits.max)};
  if (setting.is<bool>()) return {"true", "false"};
  if (setting.is<Index>()) {
    // The last is odd, and beyond what a double holds.
    const Index max = limits.max < 0x1p62 ? static_cast<Index>(limits.max) : (Index{1} << 60) + 1;
    const Index min = setting.key == "resolution" ? 1 : static_cast<Index>(limits.min);
    return {std::to_string(min), std::to_string(max)};
  }
  if (setting.kind == Setting::Kind::File || setting.kind == Setting::Kind::Folder)
    return {"/absent/caf\xe9", "/absent/a\nb "};
  const Names names = setting.choices();
  return {names.begin(), names.end()};
}

TEST_F(Window, ItsControlsHoldTheExtremesOfEverySetting) {
  for (const Setting& setting : all_settings()) {
    for (const std::string& value : extremes_of(setting)) {
      Experiment given{{.model = "mlp", .data = "/absent", .steps = 5}};
      Settings& settings = given.settings;
      if (setting.key == "heads" || setting.key == "context" || setting.key == "attention")
        settings.model = "gpt";
      if (setting.key == "patch") settings.model = "vit";
      if (setting.key == "discriminator") {
        settings.model = archive_path("generator");
        settings.model_text = find_model(settings.model, archive_path("discriminator")).text;
      }
      if (setting.key == "epochs") settings.steps = 0;
      settings.optimizer = setting.optimizer.value_or(settings.optimizer);
      setting.parse(value, settings, setting.key);
      window->set_experiment(given);
      EXPECT_EQ(setting.text_in(window->experiment().settings), setting.text_in(settings))
          << setting.key;
    }
  }
}

TEST_F(Window, ItsSummaryCountsOneEpochInTheSingular) {
  window->set_experiment({{.model = "mlp", .data = "shapes", .epochs = 1}});
  EXPECT_THAT(window->setup().summary(), ::testing::Contains("1 epoch"));
}

TEST_F(Window, ATableWhoseNameIsNotUtf8KeepsItsSettings) {
  const std::string table = folder / "caf\xe9.csv";
  write_file(table, "a,b,label\n1,2,x\n3,4,y\n");
  Experiment given{{.model = "mlp", .data = table, .steps = 5}};
  given.settings.ignore = "a";
  window->set_experiment(given);
  EXPECT_EQ(window->experiment().settings, given.settings);
}

TEST_F(Window, ALargeSeedCanBeTypedAndAValueOutOfRangeIsRefused) {
  type(find("seed"), "5000000000");
  EXPECT_EQ(window->experiment().settings.seed, 5'000'000'000);
  EXPECT_THAT(refusal_of([&] { window->set_experiment({{.threads = 5000}}); }),
              HasSubstr("threads cannot be 5000"));
  EXPECT_EQ(window->experiment().settings.seed, 5'000'000'000);
}

TEST_F(Window, AnOpenedRunKeepsItsModelAfterTheFileChanged) {
  const std::string model = folder / "model.json";
  const std::string text = read_file(every_layer_model);
  const Experiment saved{{.model = model, .model_text = text}};
  write_file(model, text);
  window->set_experiment(saved);
  EXPECT_EQ(window->experiment().settings.model_text, "");  // So that later edits count.
  write_file(model, "{}");
  window->set_experiment(saved);
  EXPECT_EQ(window->experiment().settings.model_text, text);
  EXPECT_THAT(find<QComboBox>("model").currentText().toStdString(), HasSubstr("(as saved)"));
}

TEST(WindowOptions, AreKeptOrRefused) {
  const TempFolder folder;
  const std::string command =
      "mantissa --start --model tiny --steps 5 --precision fp32 --screenshot a.png --out runs ";
  EXPECT_EQ(shell(folder.path(), command + "--seed 5000000000").status, 0);
  EXPECT_EQ(open_runs(folder / "runs").at(0).settings.seed, 5'000'000'000);
  const ProcessResult refused = shell(folder.path(), command + "--seeds 101");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("seeds cannot be 101"));
}

}  // namespace
}  // namespace mantissa::test
