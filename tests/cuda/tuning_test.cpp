// How engines are timed, and their choices stored.
#include "core/base/locks.hpp"
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/process.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

TEST(EngineChoices, AreReusedByLaterProcessesAndSurviveDamage) {
  const StandInGpus gpus;
  const TempFolder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", folder.path());
  const auto record = [&] {
    fs::remove_all(folder / "out");
    const ProcessResult outcome =
        shell(folder.path(),
              "mantissa-cli run --device cuda --model tiny --batch 8 --steps 2 "
              "--eval-images 0 --precision fp16 --out out");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_file(folder / "out/fp16/run.json");
  };
  EXPECT_THAT(record(), HasSubstr("cuBLASLt algo1_"));

  // A slower engine that is on record is taken, so the choice was not timed again.
  const fs::path choices = *fs::directory_iterator(folder / "mantissa/engines");
  ASSERT_EQ(shell(folder.path(), "sed -i s/algo1_/algo2_/ '" + choices.string() + "'").status, 0);
  EXPECT_THAT(record(), AllOf(HasSubstr("cuBLASLt algo2_"), Not(HasSubstr("cuBLASLt algo1_"))));

  // One that a recipe forbids is not.
  ASSERT_EQ(shell(folder.path(), "sed -i s/algo2_/algo0_/ '" + choices.string() + "'").status, 0);
  EXPECT_THAT(record(), AllOf(HasSubstr("cuBLASLt algo1_"), Not(HasSubstr("cuBLASLt algo0_"))));
  write_file(choices, std::string("\0\t\xff\n\t\t", 6));
  EXPECT_THAT(record(), HasSubstr("cuBLASLt algo1_"));
}

class Tuning : public ::testing::Test {
 protected:
  static std::vector<EngineChoice> engines_on(Backend& gpu, const char* model = "cnn") {
    return SmallRun(small_experiment(model, {"fp16"}), gpu).train_state.engines();
  }

  fs::path choices() const { return fs::directory_iterator(cache / "mantissa/engines")->path(); }

  StandInGpus gpus;
  TempFolder cache;
  ScopedVariable fresh{"XDG_CACHE_HOME", cache.path()};
};

TEST_F(Tuning, StoredChoicesAreReadWhileAnotherProcessHoldsTheLock) {
  engines_on(*StandInGpus::open(Ampere));
  const std::string stored = read_file(choices());
  ASSERT_THAT(stored, HasSubstr("cuDNN eng"));
  const FileLock other(choices());
  ASSERT_TRUE(other.is_held());
  engines_on(*StandInGpus::open(Ampere));
  EXPECT_EQ(read_file(choices()), stored);
}

TEST_F(Tuning, AChoiceThatAnotherProcessStoresMeanwhileStands) {
  const auto uses = [](const std::vector<EngineChoice>& engines, const char* name) {
    return std::count_if(engines.begin(), engines.end(), [&](const EngineChoice& choice) {
      return choice.engine.starts_with(name);
    });
  };
  const auto matmuls = uses(engines_on(*StandInGpus::open(Ampere), "mlp"), "cuBLASLt algo1_");
  ASSERT_GT(matmuls, 0);
  const std::string slower =
      shell(cache.path(), "grep matmul '" + choices().string() + "' | sed s/algo1_/algo2_/").out;

  // The tuner asks whether to stop between its look at the file and its own choice.
  const TempFolder empty;
  const ScopedVariable other("XDG_CACHE_HOME", empty.path());
  const fs::path file = empty / "mantissa/engines" / choices().filename();
  const auto gpu = StandInGpus::open(Ampere);
  gpu->stop_tuning_when([&] {
    OutputFile(file, OutputFile::Earlier::Keep).write(slower);
    return false;
  });
  EXPECT_EQ(uses(engines_on(*gpu, "mlp"), "cuBLASLt algo2_"), matmuls);
}

TEST_F(Tuning, EndsAtAStopAndStoresNothing) {
  const auto gpu = StandInGpus::open(Ampere);
  gpu->stop_tuning_when([] { return true; });
  EXPECT_FALSE(engines_on(*gpu).empty());
  EXPECT_EQ(read_file(choices()), "");
}

TEST_F(Tuning, ANaiveEngineIsTheLastResortAndIsNoted) {
  const ScopedVariable failing("MANTISSA_STAND_IN", "only-naive");
  const EngineChoice first = engines_on(*StandInGpus::open(Ampere)).at(0);
  EXPECT_THAT(first.engine, ::testing::StartsWith("cuDNN eng0"));
  EXPECT_EQ(first.notes, "naive");
}

TEST_F(Tuning, APassingLackOfMemoryStoresNoSlowerEngine) {
  const auto gpu = StandInGpus::open(Ampere);
  const mantissa::Setup setup = plan_experiment(small_experiment("cnn", {"fp16"}), *gpu);
  {
    const ScopedVariable lacking("MANTISSA_STAND_IN", "no-tensor-cores full");
    EXPECT_THROW(TrainState(setup.compiled.front(), *gpu, 0), std::bad_alloc);
  }
  EXPECT_TRUE(fs::exists(choices())) << "It ran out before any engine was tried.";
  EXPECT_THAT(engines_on(*gpu),
              ::testing::Each(::testing::Field(&EngineChoice::tensor_cores, true)));
}

}  // namespace
}  // namespace mantissa::test
