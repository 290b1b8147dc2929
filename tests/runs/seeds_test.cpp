// Several seeds of one setting in the table and the verdict, and the table in other forms.
#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "core/numeric/random.hpp"
#include "core/runs/run_json.hpp"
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

TEST(Seeds, AreComparedInPairs) {
  std::vector<double> fp32;
  std::vector<double> bf16;
  for (int seed = 0; seed < 30; ++seed) {
    fp32.push_back(75 + seed % 10);
    bf16.push_back(fp32.back() - 1.8 + 0.1 * (seed % 3 - 1));
  }
  EXPECT_THAT(verdict(with_accuracies(fp32, bf16)),
              AllOf(HasSubstr("worse than FP32 (-1.8 points over 30 paired seeds"),
                    Not(HasSubstr("one seed")), Not(HasSubstr("More seeds"))));
}

TEST(Seeds, AreTheSameOnlyWithinTheMarginAndElseCannotTellYet) {
  EXPECT_THAT(verdict(with_accuracies({80, 82, 84}, {80.1, 81.8, 84})),
              HasSubstr("the same as FP32 to within a point"));
  const std::vector<RunRecord> open = with_accuracies({80, 82, 84}, {79, 80, 81});
  EXPECT_THAT(verdict(open), AllOf(HasSubstr("cannot tell yet"), HasSubstr("-4.5 to +0.5"),
                                   HasSubstr("(--seeds 4)")));
  const Experiment more = more_seeds(open, compare_runs(open)).value_or(Experiment{});
  EXPECT_EQ(more.settings.seed, 3);
  EXPECT_EQ(more.seeds, 1);
  EXPECT_THAT(more.precisions, ElementsAre("fp32", "bf16"));
}

TEST(Seeds, TwoThatAgreeOnAFewExamplesTellNothing) {
  std::vector<RunRecord> runs = with_accuracies({75, 87.5}, {75, 87.5});
  for (RunRecord& run : runs) run.summary.quality.examples = 8;
  EXPECT_THAT(verdict(runs), HasSubstr("cannot tell yet"));
}

TEST(Seeds, TheSummaryHasTheDifferenceInTheUnitsOfItsAccuracy) {
  const auto summaries =
      nlohmann::json::parse(summaries_to_json(with_accuracies({80, 82, 84}, {79, 80, 81})));
  EXPECT_FALSE(summaries.at(0).contains("difference_from_fp32"));
  const auto& difference = summaries.at(1).at("difference_from_fp32");
  EXPECT_NEAR(difference.at("mean").get<double>(), -0.02, 1e-12);
  // Student's t for two degrees of freedom is 4.30265.
  EXPECT_NEAR(difference.at("low").get<double>(), -0.02 - 0.0430265 / std::sqrt(3), 1e-7);
  EXPECT_NEAR(difference.at("high").get<double>(), -0.02 + 0.0430265 / std::sqrt(3), 1e-7);
  EXPECT_EQ(difference.at("conclusion"), "cannot_tell_yet");
}

TEST(PairedDifferences, CoverTheTruthNineteenTimesInTwenty) {
  constexpr int trials = 4000;
  constexpr double truth = -0.7;
  for (const Index pairs : {2, 3, 5, 10, 30}) {
    const RandomStream random(pairs, Draw::Noise, 0);
    std::vector<double> differences(pairs);
    Index drawn = 0;
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
      for (double& difference : differences) difference = truth + 2 * random.normal(drawn++);
      const PairedDifference found = paired_difference(differences, 1);
      covered += found.low <= truth && truth <= found.high ? 1 : 0;
    }
    // Three standard errors of the simulation.
    EXPECT_NEAR(static_cast<double>(covered) / trials, 0.95, 0.0104) << pairs;
  }
}

TEST(PairedDifferences, ConcludeNothingFromNaN) {
  EXPECT_EQ(paired_difference(std::array{0.0, not_a_number, 0.0}, 1).conclusion(),
            Conclusion::CannotTell);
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
