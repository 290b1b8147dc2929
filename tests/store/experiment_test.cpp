// Experiment files, as Mantissa and as people write them.
#include "core/runs/experiment_file.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

class ExperimentFile : public ::testing::Test {
 protected:
  Experiment read(const std::string& text) const {
    write_file(folder / "e.json", text);
    return read_experiment(folder / "e.json");
  }
  std::string refusal(const std::string& text) const {
    return refusal_of([&] { read(text); });
  }

  TempFolder folder;
};

TEST_F(ExperimentFile, KeepsEveryField) {
  Experiment experiment = small_experiment("mlp", {"fp32"});
  experiment.settings.rounding = Rounding::Stochastic;
  experiment.add({"own",
                  "<b>Ünï \"x\"</b>",
                  parse_format("e5m6"),
                  true,
                  Format::E4M3,
                  Format::FP16,
                  Format::BF16,
                  parse_format("e7m9"),
                  {ScaleMode::Dynamic, 8, 17},
                  Format::BF16,
                  true,
                  Rounding::Stochastic,
                  {{"3", Format::TF32}}});
  write_experiment(folder / "e.json", experiment);
  const Experiment again = read_experiment(folder / "e.json");
  EXPECT_EQ(again.settings, experiment.settings);
  EXPECT_EQ(again.precisions, experiment.precisions);
  EXPECT_EQ(again.recipes, experiment.recipes);
}

TEST_F(ExperimentFile, MayBeShortAndHaveAMarkCommentsAndWindowsLines) {
  const Experiment experiment = read(
      "\xEF\xBB\xBF{ // mine\r\n \"settings\": {\"steps\": 1e2, \"loss_scale\": 1024, "
      "\"memory_limit\": \"1GiB\"},\r\n"
      " \"recipes\": [{\"name\": \"Mine\", \"base\": \"BF16\", \"operands\": \"E4M3\"}]}\r\n");
  EXPECT_EQ(experiment.settings.steps, 100);
  EXPECT_EQ(experiment.settings.memory_limit, 1 << 30);
  EXPECT_THAT(experiment.precisions, ElementsAre("Mine"));
  EXPECT_EQ(experiment.recipes.at(0).activations, Format::BF16);
  EXPECT_EQ(experiment.recipes.at(0).gradient_compute_format, Format::E5M2);
}

TEST_F(ExperimentFile, AMistakeIsNamed) {
  EXPECT_THAT(refusal(R"({"settings": {"btach": 8}})"),
              AllOf(HasSubstr("no key \"btach\""), HasSubstr("batch")));
  EXPECT_THAT(refusal(R"({"settings": {"batch": 8.5}})"),
              HasSubstr("at \"batch\", 8.5 stands where a whole number"));
  EXPECT_THAT(refusal(R"({"recipes": [{"name": "../x"}]})"), HasSubstr("cannot be named"));
  EXPECT_THAT(refusal(R"({"recipes": [{"name": "O1"}]})"), HasSubstr("built-in"));
  EXPECT_THAT(refusal(R"({"recipes": [{"name": "a"}, {"name": "A"}]})"), HasSubstr("two recipes"));
  EXPECT_THAT(refusal(R"({"recipes": [{"name": "a", "weights": "fp12"}]})"),
              HasSubstr("no format \"fp12\""));
  EXPECT_THAT(refusal(R"({"format_version": 2, "new": 1})"), HasSubstr("format version 2"));
  EXPECT_THAT(refusal("{\n\"precisions\": [,]}"), HasSubstr("line 2"));
}

TEST_F(ExperimentFile, RunTakesItsRecipesAndOptionsChangeIt) {
  read(
      R"({"settings": {"model": "tiny", "epochs": 3, "batch": 8}, "recipes": [{"name": "a", "weights": "e5m4"}, {"name": "b"}]})");
  const ProcessResult outcome =
      shell(folder.path(), "mantissa-cli run --precision A,o1 e.json --steps 2 --out out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::vector<RunRecord> runs = open_runs(folder / "out");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].recipe.weights, parse_format("e5m4"));
  EXPECT_TRUE(runs[0].emulated);
  EXPECT_EQ(runs[0].steps.size(), 2);
  EXPECT_EQ(runs[1].settings.batch, 8);
  EXPECT_THAT(
      shell(folder.path(), "mantissa-cli snippet e.json --precision a,o1 --framework keras").out,
      AllOf(HasSubstr("Keras has no equivalent of a"), HasSubstr("\"mixed_float16\"")));
}

}  // namespace
}  // namespace mantissa::test
