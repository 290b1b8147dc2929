// The commands that repeat runs, as a shell reads them.
#include <fmt/core.h>

#include <random>

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/experiments/repeat_command.hpp"
#include "core/experiments/shell_command.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

void expect_fit_for_print(const std::string& command) {
  for (const std::string_view line : split(command, '\n')) {
    EXPECT_LE(line.size(), command_columns) << line;
    EXPECT_EQ(line, trimmed(line));
    EXPECT_TRUE(survives_printing(line.substr(0, command_columns - 2))) << line;
  }
}

TEST(RepeatCommand, AnyTextPassesThroughTheShellUnchanged) {
  const std::vector<std::string> pieces{"$HOME", "`ls`", "\\", "\"",   "'",    " ",     "   ",
                                        "\n",    "END",  "é",  "\x7f", "\x1b", "\\u00", ","};
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  json::Json texts = json::Json::array();
  for (int count = 0; count < 100; ++count) {
    std::string text;
    for (int piece = 0; piece < count; ++piece) text += pieces[random() % pieces.size()];
    texts.push_back(text);
  }
  const std::string command = command_with_input("cat", texts.dump(-1, ' ', true));
  expect_fit_for_print(command);
  const TempFolder folder;
  write_file(folder / "a.sh", command + "\n");
  for (const std::string program : {"sh", "bash"})
    EXPECT_EQ(json::Json::parse(shell(folder.path(), program + " a.sh").out), texts) << program;
}

TEST(RepeatCommand, WhatOptionsCannotPrintGoesInAFile) {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16", "bf16", "fp16-pure", "tf32"});
  experiment.settings.data = "/data/my images";
  EXPECT_THAT(command_for("run", experiment), HasSubstr("--data '/data/my images'"));
  expect_fit_for_print(command_for("run", experiment));
  for (const std::string& data : {std::string("/two  spaces"), std::string("/données"),
                                  std::string("/a\nb"), std::string(200, 'x')}) {
    experiment.settings.data = data;
    EXPECT_THAT(command_for("run", experiment), HasSubstr("/dev/stdin"));
    expect_fit_for_print(command_for("run", experiment));
  }
}

TEST(RepeatCommand, OnlyAnUnchangedBuiltInLessonGoesByItsName) {
  const Lesson lesson = find_lesson("1");
  const std::string by_name = "mantissa-cli lesson " + lesson.name;
  EXPECT_EQ(commands_for(lesson, {}), by_name);
  std::vector<RunRecord> runs{made_up_run("fp32", {1})};
  runs[0].folder = fs::path("/lesson") / lesson.sweep.cells.front().name;
  runs[0].device.threads = 5;
  EXPECT_EQ(commands_for(with_options(lesson, {.seed = 7, .gpu = "t4"}), runs),
            by_name + " --seed 7 --threads 5 --gpu t4");
  EXPECT_EQ(commands_for(with_options(lesson, {.cpu_bf16 = "emulated"}), {}),
            by_name + " --cpu-bf16 emulated");
  Lesson edited = lesson;
  edited.source.insert(edited.source.find(lesson.title), "My ");
  EXPECT_THAT(commands_for(edited, runs), HasSubstr("lesson /dev/stdin"));
}

TEST(RepeatCommand, CoversRunsThatWereAddedToASweep) {
  Results results = made_up_sweep(40);
  const Sweep sweep = results.sweep.value_or(Sweep{});
  EXPECT_THAT(commands_for(sweep, results.runs),
              AllOf(HasSubstr("--threads 1"), Not(HasSubstr("mantissa-cli run"))));
  results.runs.push_back(made_up_run("fp64", {1}));
  EXPECT_THAT(commands_for(sweep, results.runs),
              HasSubstr("\nmantissa-cli run --model cnn --precision fp64"));
}

TEST(RepeatCommand, TwoRecipesOfOneNameGetACommandEach) {
  std::vector<RunRecord> runs{made_up_run("fp16", {1}), made_up_run("bf16", {1})};
  for (RunRecord& run : runs) run.recipe.name = "own";
  EXPECT_THAT(commands_for(runs), AllOf(HasSubstr("\"fp16\""), HasSubstr("\"bf16\"")));
}

}  // namespace
}  // namespace mantissa::test
