// Speeds that were measured on a GPU elsewhere. Those here are made up.
#include "core/runs/measured_speed.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

constexpr const char* speeds_header =
    "gpu,model,parameters,resolution,batch,optimizer,precision,images_per_second\n";

class Measured : public ::testing::Test {
 protected:
  void store(const std::string& text) const {
    put_file(folder / "mantissa/measured_speeds.csv", text);
  }

  static SpeedCase small(const std::string& precision) {
    return {{.model = "cnn", .resolution = 32, .batch = 64}, 1000, find_recipe(precision)};
  }

  TempFolder folder;
  ScopedVariable config{"XDG_CONFIG_HOME", folder.path()};
};

TEST_F(Measured, OnlyTheVeryCaseIsFound) {
  store(speeds_header + std::string("Test GPU,cnn,1000,32,64,adam,fp32,5000\n"
                                    "Test GPU,cnn,1000,32,64,adam,fp16,9000\n"));
  const MeasuredSpeeds speeds;
  EXPECT_EQ(speeds.find(small("fp16")), 9000);
  EXPECT_EQ(speeds.find(small("bf16")), std::nullopt);
  for (const auto field : {&SpeedCase::parameters, &SpeedCase::resolution, &SpeedCase::batch}) {
    SpeedCase other = small("fp16");
    other.*field *= 2;
    EXPECT_EQ(speeds.find(other), std::nullopt);
  }
  SpeedCase changed = small("fp16");
  changed.recipe.layers = {{"0", Format::FP32}};
  EXPECT_EQ(speeds.find(changed), std::nullopt);
  EXPECT_THAT(speeds.note_on(std::array{small("fp32"), small("bf16"), small("fp32")}),
              AllOf(HasSubstr("Measured on Test GPU"),
                    ::testing::EndsWith("cnn at 32 px and batch 64: 5000 in FP32.")));
  EXPECT_EQ(speeds.note_on(std::array{small("bf16")}), "");
}

TEST_F(Measured, AFileFromASpreadsheetReadsAlike) {
  store(
      "\xEF\xBB\xBFGPU;Model;parameters;resolution;batch;optimizer;precision;images_per_second\r\n"
      "Test GPU;CNN;1000;32;64;Adam;FP16;9000,5\r\n\r\n");
  EXPECT_EQ(MeasuredSpeeds().find(small("fp16")), 9000.5);
}

TEST_F(Measured, ADamagedFileIsNamedAndNoneOfItIsUsed) {
  const std::string good = speeds_header + std::string("Test GPU,cnn,1000,32,64,adam,fp16,9000\n");
  for (const auto& [text, cause] :
       {std::pair(good + "Test GPU,cnn,1000,32,64,adam,fp32,nan\n", "images_per_second"),
        {good + "Test GPU,cnn,1000,32,64.5,adam,fp32,1\n", "whole number"},
        {good + "Other GPU,cnn,1000,32,64,adam,fp32,1\n", "one GPU's name"},
        {good + "Test GPU,cnn,1000,32,64,adam,fp17,1\n", "fp17"},
        {good + "Test GPU,cnn.,1000,32,64,adam,fp32,1\n", "built-in model"},
        {"gpu,speed\nTest GPU,1\n", "no column"}}) {
    store(text);
    const MeasuredSpeeds speeds;
    EXPECT_EQ(speeds.find(small("fp16")), std::nullopt);
    EXPECT_THAT(speeds.note_on({}), AllOf(HasSubstr("measured_speeds.csv"), HasSubstr(cause)));
  }
}

TEST_F(Measured, TheyStandBesideARunAPlanAndALessonsEstimates) {
  store(speeds_header + std::string("Test GPU,tiny,489,0,64,adam,fp32,123456\n"));
  for (const char* command :
       {"run --model tiny --steps 3", "plan --model tiny --gpu t4", "lesson lesson.json --json"}) {
    write_file(folder / "lesson.json", R"({"title": "T", "question": "Q", "experiment": {"settings":
      {"model": "tiny", "steps": 3, "gpu": "t4"}}, "conclusion": [{"say": "{fp32.card_speed}"}]})");
    const ProcessResult outcome = shell(folder.path(), std::string("mantissa-cli ") + command);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("Measured on Test GPU"), HasSubstr("123456 in FP32")))
        << outcome.err;
  }
  const auto plan =
      nlohmann::json::parse(shell(folder.path(), "mantissa-cli plan --model tiny --json").out);
  EXPECT_EQ(plan.at(0).at("measured").at("images_per_second"), 123456);
  EXPECT_FALSE(plan.at(1).contains("measured"));
}

TEST(BuiltInSpeeds, ReadWithoutAFault) {
  EXPECT_EQ(MeasuredSpeeds().note_on({}), "");
}

}  // namespace
}  // namespace mantissa::test
