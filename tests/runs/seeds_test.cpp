// Several seeds of one setting in the table and the verdict, and the table in other forms.
#include <string>
#include <vector>

#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

std::vector<RunRecord> with_accuracies(const std::vector<double>& fp32,
                                       const std::vector<double>& bf16) {
  std::vector<RunRecord> runs;
  for (std::size_t seed = 0; seed < fp32.size(); ++seed) {
    for (const auto& [name, percent] : {std::pair("fp32", fp32[seed]), {"bf16", bf16[seed]}}) {
      RunRecord& run = runs.emplace_back(made_up_run(name, {1, 1}));
      run.settings.seed = static_cast<Index>(seed);
      run.summary.quality.accuracy = percent / 100;
    }
  }
  return runs;
}

std::string verdict(const std::vector<RunRecord>& runs) {
  return verdict_on(runs, compare_runs(runs));
}

TEST(Seeds, ShareARowWithTheirMeanAndSpread) {
  std::vector<RunRecord> runs = with_accuracies({80, 82, 84}, {79, 80, 81});
  const TextTable table = run_table(runs, compare_runs(runs));
  ASSERT_EQ(table.size(), 3U);
  EXPECT_THAT(table[1], ::testing::IsSupersetOf({"FP32", "3 seeds finished", "82.0 ± 2.0%"}));
  EXPECT_THAT(table[2], ::testing::Contains("80.0 ± 1.0% (-2.0)"));
  runs.push_back(runs.front());  // The same seed again tells nothing of the spread.
  EXPECT_EQ(run_table(runs, compare_runs(runs)).size(), 4U);
}

TEST(Seeds, ADifferenceCountsOnlyBeyondTheirSpread) {
  EXPECT_THAT(verdict(with_accuracies({80, 82, 84}, {79, 80, 81})),
              AllOf(HasSubstr("no difference beyond noise"), Not(HasSubstr("one seed"))));
  EXPECT_THAT(verdict(with_accuracies({80, 82, 84}, {70, 71, 72})),
              AllOf(HasSubstr("worse than FP32"), Not(HasSubstr("beyond noise"))));
}

TEST(Seeds, TwoThatAgreeByChanceMakeNoSmallDifferenceReal) {
  std::vector<RunRecord> runs = with_accuracies({80.5, 80.5}, {80.3, 80.3});
  for (RunRecord& run : runs) run.summary.quality.examples = 2000;
  EXPECT_THAT(verdict(runs), HasSubstr("no difference beyond noise"));
}

TEST(Seeds, OneThatDivergesIsNotAveragedAway) {
  std::vector<RunRecord> runs = with_accuracies({80, 82, 84}, {80, not_a_number, 84});
  runs[3].summary.status = Status::Diverged;
  EXPECT_THAT(verdict(runs), HasSubstr("diverged at step 2, on 1 of 3 seeds"));
  EXPECT_THAT(run_table(runs, compare_runs(runs))[2],
              ::testing::Contains("2 finished, 1 diverged"));
}

TEST(TextTables, NamesStayText) {
  const TextTable table{{"Run", "x"}, {"=a|<b>\\input{c}_&%", "1.0×"}};
  EXPECT_EQ(to_markdown(table),
            "| Run | x |\n|:--|--:|\n| =a\\|\\<b\\>\\\\input{c}\\_\\&% | 1.0× |\n");
  EXPECT_THAT(
      to_latex(table),
      HasSubstr(
          R"(=a\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{c\}\_\&\% & 1.0$\times$ \\)"));
  EXPECT_THAT(to_html(table), HasSubstr("=a|&lt;b&gt;\\input{c}_&amp;%"));
  EXPECT_THAT(to_csv(table), HasSubstr("'=a"));
}

}  // namespace

}  // namespace mantissa::test
