// A toolkit that does not work here must leave the CPU build alone, and say what to do.
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

class Configuration : public ::testing::Test {
 protected:
  /// What CMake said, as one line.
  std::string configure(const std::string& options) const {
    const ProcessResult outcome =
        shell(folder.path(), "'" MANTISSA_CMAKE "' -G Ninja -S '" MANTISSA_TESTS
                             "/..' -B build -DMANTISSA_WINDOW=OFF -DMANTISSA_TESTS=ON "
                             "-DCUDNN_LIBRARY='" MANTISSA_CUDNN
                             "' -DCUDNN_INCLUDE_DIR='" MANTISSA_CUDNN_INCLUDE "' " +
                                 options + " >log 2>&1 && tr -s '\\n ' ' ' <log");
    EXPECT_EQ(outcome.status, 0) << read_file(folder / "log");
    const std::string rules = read_file(folder / "build/build.ninja");
    EXPECT_THAT(rules, AllOf(HasSubstr("bin/mantissa-cli"), Not(HasSubstr("cuda.so"))));
    return outcome.out;
  }

  std::string script(const std::string& name, const std::string& body) const {
    write_file(folder / name, "#!/bin/sh\n" + body + "\n");
    fs::permissions(folder / name, fs::perms::owner_all);
    return folder / name;
  }

  TempFolder folder;
};

TEST_F(Configuration, GoesOnForTheCpuWithAnyToolkitThatDoesNotWork) {
  const std::string old = script("old-nvcc", "echo Cuda compilation tools, release 11.8, V11.8.89");
  EXPECT_THAT(configure("-DCMAKE_CUDA_COMPILER=" + old), HasSubstr("CUDA 12 or later"));

  const std::string real = "-DCMAKE_CUDA_COMPILER='" MANTISSA_NVCC "' ";
  EXPECT_THAT(configure(real + "-DCMAKE_CUDA_ARCHITECTURES=35"),
              HasSubstr("Unsupported gpu architecture"));

  const std::string future = script("future-g++", R"(exec g++ -U__GNUC__ -D__GNUC__=99 "$@")");
  EXPECT_THAT(configure("-DCMAKE_CUDA_ARCHITECTURES=80 -DCMAKE_CUDA_HOST_COMPILER=" + future),
              AllOf(HasSubstr("unsupported GNU version"), HasSubstr("set CUDAHOSTCXX")));
}

}  // namespace
}  // namespace mantissa::test
