// Reports and exports of any runs, under any names, and the commands in them.
#include "ui/report/report.hpp"

#include <QXmlStreamReader>
#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

using namespace ui;

class Report : public ::testing::Test {
 protected:
  std::string written(const RunSet& runs, const std::string& name) const {
    write_report(runs, {}, folder / name);
    return name.ends_with(".pdf") ? output_of("pdftotext " + name + " -")
                                  : read_file(folder / name);
  }

  std::string output_of(const std::string& command) const {
    const ProcessResult result = shell(folder.path(), command);
    EXPECT_EQ(result.status, 0) << command << "\n" << result.err;
    return result.out;
  }

  /// The runs in the folder `first` must train again from the text of their report's PDF, although
  /// `model.json` has changed and `first` has gone.
  void expect_repeated_from_the_pdf() const {
    const auto losses_by_name = [](const fs::path& path) {
      std::map<std::string, std::vector<double>> losses;
      for (const RunRecord& run : open_runs(path)) losses[run.folder.filename()] = losses_of(run);
      return losses;
    };
    const auto first = losses_by_name(folder / "first");
    output_of("sed -i s/relu/tanh/ model.json && mantissa report first -o r.pdf && rm -r first");
    for (const char* way : {"", "-raw", "-layout"}) {
      const std::string text = output_of(fmt::format("pdftotext {} r.pdf -", way));
      const std::size_t from = text.rfind("mantissa-cli");
      const std::string command = text.substr(from, text.rfind("On the same device") - from);
      const TempFolder elsewhere;
      write_file(elsewhere / "again.sh", command);
      ASSERT_EQ(shell(elsewhere.path(), "sh -e again.sh").status, 0) << command;
      EXPECT_EQ(losses_by_name(fs::directory_iterator(elsewhere / "mantissa-runs")->path()), first)
          << command;
    }
  }

  void SetUp() override {
    write_file(folder / "model.json", R"({
      // A comment, with $signs and `quotes`.
      "title": "Ünï  fi $(date) \\ \"x\"", "takes": "tables",
      "layers": [{"type": "linear", "out": 8}, "relu", {"type": "linear", "out": "classes"}]})");
  }

  TempFolder folder;
};

TEST_F(Report, IsWrittenForAnyNumberAndKindOfRuns) {
  RunRecord diverged = made_up_run("fp16-pure", {not_a_number});
  diverged.summary.status = Status::Diverged;
  RunRecord unstarted = made_up_run("bf16", {});
  unstarted.summary.status = Status::Stopped;
  RunRecord gan = made_up_run("fp32", {1, 2});
  gan.task = Task::Generation;
  gan.samples = {4, 4, 1, std::vector<std::uint8_t>(16, 99)};
  for (const RunRecord& run : {made_up_run("fp32", {2, 1}), diverged, unstarted, gan}) {
    const RunSet runs({run});
    for (const char* name : {"r.pdf", "r.html", "r.md"})
      EXPECT_THAT(written(runs, name), HasSubstr(run.recipe.title.substr(0, 4))) << name;
  }
  for (const char* command : {"run", "sweep"}) {
    output_of(
        fmt::format("mantissa-cli {0} --model tiny --steps 5 --precision fp32 --out {0} && "
                    "mantissa report {0} -o {0}.html",
                    command));
    EXPECT_THAT(read_file(folder / fmt::format("{}.html", command)),
                AllOf(HasSubstr("Loss stability"), HasSubstr("Throughput")));
  }
}

TEST_F(Report, NamesARunThatCannotBeOpenedAndHasTheOthers) {
  train(small_experiment("cnn", {"fp32", "bf16"}), folder / "runs");
  write_file(folder / "runs/bf16/run.json", "{");
  for (const std::string command : {"export runs -o a.csv", "report runs -o a.html"})
    EXPECT_THAT(output_of("mantissa " + command + " 2>&1"), HasSubstr("bf16/run.json"));
  EXPECT_THAT(read_file(folder / "a.html"), AllOf(HasSubstr("bf16/run.json"), HasSubstr("FP32")));
}

TEST_F(Report, AFullDiskKeepsTheOldFileOfEveryFormat) {
  train(small_experiment("cnn", {"fp32"}), folder / "runs");
  for (const std::string command :
       {"export runs -o a.png", "export runs -o a.svg", "export runs -o a.pdf",
        "export runs --chart speed -o a.csv", "report runs -o a.pdf", "report runs -o a.html",
        "report runs -o a.md", "report runs -o a.tex", "report runs -o a.csv",
        "runs --screenshot a.png"}) {
    const std::string name = command.substr(command.rfind(' ') + 1);
    write_file(folder / name, "old");
    // The limit on the size of files does not hold for a pipe.
    EXPECT_THAT(output_of("(ulimit -f 0; mantissa " + command + "; echo status $?) 2>&1 | cat"),
                AllOf(HasSubstr("Cannot write"), HasSubstr(name), HasSubstr("status 1")));
    EXPECT_EQ(read_file(folder / name), "old") << command;
  }
  EXPECT_THAT(output_of("ls"), Not(HasSubstr("partial")));
}

TEST_F(Report, ItsCommandRepeatsRunsWhoseOptionsTakeSeveralLines) {
  output_of(
      "mantissa-cli run --model mlp --width 8 --depth 1 --data synthetic-table --batch 4 --steps 5 "
      "--precision fp32,fp16-master --optimizer sgd --momentum 0.5 --weight-decay 0.001 "
      "--no-shuffle --seed 5000000000 --threads 1 --out first");
  expect_repeated_from_the_pdf();
}

TEST_F(Report, ItsCommandRepeatsARunAfterTheModelFileChanged) {
  output_of("mantissa-cli run --model model.json --steps 5 --precision bf16 --out first");
  expect_repeated_from_the_pdf();
}

TEST_F(Report, ItsCommandRepeatsASweepAfterTheModelFileChanged) {
  output_of(
      "mantissa-cli sweep --model model.json --steps 5 --precision bf16 --batch 4,8 --out first");
  expect_repeated_from_the_pdf();
}

TEST_F(Report, ItsCommandRepeatsOnesOwnLesson) {
  output_of("mkdir '\xe9' && sed s/8/4/ model.json > '\xe9/n' && ln -s '\xe9/n' narrow.json");
  write_file(folder / "mine.json", R"({"title": "Mine", "question": "Why?",
      "explanation": ")" + std::string(3000, 'f') +
                                       R"(",
      "experiment": {"precisions": ["fp32"], "settings": {"model": "model.json", "steps": 5}},
      "variants": {"fast": {"settings": {"lr": 0.1}}, "narrow": {"settings": {"model": "narrow.json"}}},
      "conclusion": [{"say": "It took {fp32.steps} steps."}]})");
  output_of("mantissa-cli lesson mine.json --seed 3 --out first && rm -r mine.json '\xe9'");
  expect_repeated_from_the_pdf();
}

constexpr std::string_view odd_title = "a\nb\r\x01\x1b[31m\u0085\ufdd0\uffff|<i>*c*&amp;";

TEST_F(Report, ControlCharactersInNamesLeaveEveryFormatSound) {
  Results results = made_up_sweep(40);
  results.runs.resize(4);
  results.runs[1].recipe.title = odd_title;
  for (RunRecord& run : results.runs) run.settings.data = std::string(odd_title) + "\xe9";
  if (results.sweep) results.sweep->cells[1].recipe.title = odd_title;
  const RunSet runs(std::move(results));
  const std::string shown = "a b ??[31m???|<i>*c*&amp;";

  const std::string markdown = written(runs, "r.md");
  EXPECT_THAT(markdown, HasSubstr(R"(| a b ??\[31m???\|\<i\>\*c\*\&amp; |)"));
  EXPECT_EQ(std::ranges::count(markdown, '\n'), 6);
  const std::string html = written(runs, "r.html");
  EXPECT_THAT(html, AllOf(Not(HasSubstr("<i>")), Not(HasSubstr("\x1b")), Not(HasSubstr("\xe9"))));
  EXPECT_THAT(written(runs, "r.pdf"), AllOf(HasSubstr(shown), HasSubstr("To repeat it")));
  for (const ChartId chart : std::vector<ChartId>{"loss", "memory", "speed", "quality", "sweep",
                                                  "sweep_map", "sweep_cost"}) {
    export_file(runs, {{chart}}, folder / "c.svg");
    QXmlStreamReader reader(QByteArray::fromStdString(read_file(folder / "c.svg")));
    reader.readNextStartElement();
    EXPECT_THAT(reader.readElementText(QXmlStreamReader::IncludeChildElements).toStdString(),
                HasSubstr("<i>*c*&amp;"));
    EXPECT_FALSE(reader.hasError()) << chart->key << ": " << reader.errorString().toStdString();
  }
}

TEST_F(Report, ControlCharactersInNamesLeaveTheTerminalSound) {
  write_file(folder / "e.json", R"({"settings": {"model": "tiny", "steps": 5}, "recipes":
      [{"name": "own", "base": "fp16-pure", "title": "one\ntwo\u001b[31m"}]})");
  for (const std::string command : {"run", "sweep --batch 4,8", "plan --gpu t4"}) {
    EXPECT_THAT(output_of("mantissa-cli " + command + " e.json 2>&1"),
                AllOf(HasSubstr("one two?[31m"), Not(HasSubstr("\x1b"))))
        << command;
  }
}

TEST_F(Report, FoldersAndFilesMayHaveSpacesAndLatin1InTheirNames) {
  const std::string name = "caf\xe9 runs";
  output_of(fmt::format(
      "mantissa --start --model tiny --steps 5 --precision fp32 --out '{0}' --screenshot a.png && "
      "mantissa '{0}' --screenshot '{0}/\xe9.png' && mantissa export '{0}' -o '{0}/\xe9.svg' && "
      "cd '{0}' && mantissa report . -o '\xe9 r.pdf'",
      name));
  for (const char* file : {"fp32/run.json", "\xe9.png", "\xe9.svg", "\xe9 r.pdf"})
    EXPECT_TRUE(fs::exists(folder / name / file)) << file;
}

}  // namespace
}  // namespace mantissa::test
