// What a user meets: choosing a GPU, the doctor, and a GPU that is full or fails.
#include <nlohmann/json.hpp>

#include <regex>

#include "core/backend/self_test/device_check.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

using Json = nlohmann::json;

constexpr const char* short_run =
    "mantissa-cli run --model tiny --steps 30 --eval-images 0 --precision fp32 --json --out out ";

class Devices : public ::testing::Test {
 protected:
  ProcessResult call(const std::string& command) const { return shell(folder.path(), command); }

  StandInGpus gpus;
  TempFolder folder;
};

TEST_F(Devices, AutoTakesAGpuThatWorks) {
  const ProcessResult outcome = call(short_run);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(Json::parse(outcome.out).at(0).at("device"), "cuda:0");
  EXPECT_THAT(call("mantissa-cli run --model tiny --steps 2 --eval-images 0").out,
              HasSubstr("300 MiB for the CUDA context"));
}

TEST_F(Devices, AGpuThatFailsItsFirstCheckIsPassedOverOnlyByAuto) {
  const std::string faulty = "XDG_CACHE_HOME=$PWD MANTISSA_STAND_IN=swapped-strides ";
  const ProcessResult automatic = call(faulty + short_run);
  EXPECT_EQ(automatic.status, 0);
  EXPECT_EQ(Json::parse(automatic.out).at(0).at("device"), "cpu");
  EXPECT_THAT(automatic.err, AllOf(HasSubstr("The CPU is used"), HasSubstr("at convolution")));
  EXPECT_THAT(open_runs(folder / "out").front().device_note, HasSubstr("failed its check"));

  const ProcessResult insisted = call(faulty + short_run + "--device cuda");
  EXPECT_EQ(insisted.status, 1);
  EXPECT_THAT(insisted.err, HasSubstr("mantissa-cli doctor"));
  EXPECT_EQ(open_runs(folder / "out").size(), 1);
}

TEST_F(Devices, AGpuThatIsAbsentOrTooOldIsRefusedWithTheRemedy) {
  EXPECT_THAT(refusal_of([] { open_device({.device = "cuda:9"}); }),
              HasSubstr("cuda:1 (Stand-in for a T4)"));
  EXPECT_THAT(refusal_of([] { open_device({.device = "cuda:4"}); }), HasSubstr("needs CUDA 12"));
  EXPECT_THAT(refusal_of([] { open_device({.device = "cuda:x"}); }), HasSubstr("cuda:N"));
  const ScopedVariable chosen("MANTISSA_CUDA_MODULE", folder / "other.so");
  EXPECT_THAT(open_device({}).note, HasSubstr("other.so, which is not there"));
  write_file(folder / "other.so", "It does not load, as one whose libraries are missing.");
  EXPECT_THAT(open_device({}).note, HasSubstr("Install the CUDA Toolkit"));
}

TEST_F(Devices, LibrariesOrKernelsThatDoNotMatchLeaveTheCpuAndARemedy) {
  for (const char* part : {"graph", "engines_precompiled", "heuristic"})
    put_file(folder / part / ("libcudnn_" + std::string(part) + ".so.9"), "It does not load.");
  for (const auto& [setting, remedy] :
       {std::pair("MANTISSA_STAND_IN=other-cuda", "is built for CUDA"),
        {"MANTISSA_STAND_IN=no-kernel-image", "-DCMAKE_CUDA_ARCHITECTURES=native"},
        {"LD_LIBRARY_PATH=$PWD/graph:$LD_LIBRARY_PATH", "cudnn9-cuda-1"},
        {"LD_LIBRARY_PATH=$PWD/engines_precompiled:$LD_LIBRARY_PATH", "cudnn9-cuda-1"},
        {"LD_LIBRARY_PATH=$PWD/heuristic:$LD_LIBRARY_PATH", "cudnn9-cuda-1"}}) {
    const ProcessResult outcome =
        call("XDG_CACHE_HOME=$PWD " + std::string(setting) + " " + short_run);
    ASSERT_EQ(outcome.status, 0) << setting << outcome.err;
    EXPECT_EQ(Json::parse(outcome.out).at(0).at("device"), "cpu") << setting;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("The CPU is used"), HasSubstr(remedy)));
  }
}

TEST(CudnnVersions, AGpuThatOneDoesNotServeIsRefused) {
  const auto reason = [](const char* mode, StandInGpu gpu) {
    const StandInGpus gpus(mode);
    return find_gpus().offers.at(gpu).unavailable_reason;
  };
  EXPECT_THAT(reason("cudnn-9.11", Volta), HasSubstr("cuDNN 9.10 or older"));
  EXPECT_EQ(reason("cudnn-9.11", Turing), "");
  EXPECT_EQ(reason("cudnn-9.6", Volta), "");
  EXPECT_THAT(reason("cudnn-9.6", Blackwell), HasSubstr("cuDNN 9.7 or later"));
}

TEST_F(Devices, AProfileTimesEveryOpAndNamesItsEngine) {
  const ProcessResult outcome = call(
      "mantissa-cli profile --device cuda --data shapes --width 8 --resolution 8 --batch 4 "
      "--precision bf16 --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json ops = Json::parse(outcome.out).at(0).at("ops");
  ASSERT_GT(ops.size(), 30);
  for (const Json& op : ops) {
    // The stand-in's clock gives a library's engine a millisecond or more, and a kernel far less.
    const bool has_engine = op.at("flops") > 0;
    EXPECT_GT(op.at("ms"), 0) << op;
    EXPECT_EQ(op.at("ms") >= 1, has_engine) << op;
    EXPECT_EQ(op.at("tensor_cores"), has_engine) << op;
    EXPECT_EQ(op.at("engine").get<std::string>().starts_with("cuBLASLt"),
              op.at("family") == "linear")
        << op;
  }
}

TEST_F(Devices, TheRealModuleLoadsAndSaysWhyItHasNoGpu) {
  const ProcessResult outcome = call(
      "CUDA_VISIBLE_DEVICES= MANTISSA_CUDA_MODULE='" MANTISSA_CUDA_MODULE "' mantissa-cli doctor");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("No GPU: The NVIDIA driver"));
}

TEST_F(Devices, TheDoctorNamesFormatsAndFindsAFault) {
  const ProcessResult sound = call("mantissa-cli doctor --quick --device cuda:1");
  EXPECT_EQ(sound.status, 0);
  EXPECT_THAT(sound.out, AllOf(HasSubstr("Native: FP64, FP32, FP16. Emulated: TF32, BF16."),
                               HasSubstr("Every op agrees")));

  const ProcessResult faulty =
      call("MANTISSA_STAND_IN=swapped-strides mantissa-cli doctor --quick --device cuda --json");
  EXPECT_EQ(faulty.status, 1);
  const Json checks = Json::parse(faulty.out).at("devices").at(1).at("checks");
  EXPECT_EQ(checks.size(), op_families().size() * checked_formats.size());
  for (const Json& check : checks) {
    EXPECT_EQ(!check.at("fault").get<std::string>().empty(), check.at("op") == "convolution")
        << check;
  }
}

TEST_F(Devices, MemoryThatRunsOutGivesABatchThatThenTrains) {
  const std::string run = std::string(short_run) + "--steps 2 --width 200 --batch ";
  ASSERT_EQ(call(short_run).status, 0);
  const ProcessResult failed = call("MANTISSA_STAND_IN=crowded " + run + "4000");
  EXPECT_EQ(failed.status, 1);
  std::smatch advice;
  ASSERT_TRUE(std::regex_search(failed.err, advice, std::regex("A batch of (\\d+) fits")))
      << failed.err;
  EXPECT_EQ(call("MANTISSA_STAND_IN=crowded " + run + advice[1].str()).status, 0);
}

TEST_F(Devices, ARunThatFindsNoMemoryDoesNotHarmTheNext) {
  ASSERT_EQ(call(short_run).status, 0);
  const ProcessResult outcome = call("MANTISSA_STAND_IN=crowded " + std::string(short_run) +
                                     "--steps 2 --width 200 --batch 1500 --precision fp64,bf16");
  const Json runs = Json::parse(outcome.out);
  EXPECT_EQ(runs.at(0).at("status"), "failed");
  EXPECT_EQ(runs.at(1).at("status"), "finished");
}

TEST_F(Devices, ALostGpuKeepsWhatWasSaved) {
  const ProcessResult outcome = call("MANTISSA_STAND_IN=lost " + std::string(short_run));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("fell off the bus"), HasSubstr("Start Mantissa again")));
  const RunRecord run = open_runs(folder / "out").front();
  EXPECT_EQ(run.summary.status, Status::Failed);
  EXPECT_GE(run.steps.size(), 3);
  EXPECT_LE(run.steps.size(), 5);
}

}  // namespace
}  // namespace mantissa::test
