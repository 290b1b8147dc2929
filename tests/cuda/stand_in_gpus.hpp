// Makes the stand-in's GPUs the ones that this process and its children find.
#pragma once

#include "core/runs/device_choice.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// In the order of tests/cuda/stand_in/runtime.cpp.
enum StandInGpu : std::uint8_t {
  SmallGpu,
  Turing,
  Ampere,
  Hopper,
  Pascal,
  A100,
  Ada,
  Blackwell,
  Volta
};

/// 19 for a device whose libraries include cuDNN 9.19.
inline int cudnn_minor(const std::string& libraries) {
  constexpr std::string_view name = "cuDNN 9.";
  return std::stoi(libraries.substr(libraries.find(name)).substr(name.size()));
}

class StandInGpus {
 public:
  /// `mode` is as in stand_in.hpp.
  explicit StandInGpus(const std::string& mode = "") : mode_("MANTISSA_STAND_IN", mode) {}

  static std::unique_ptr<Backend> open(StandInGpu gpu) { return open_gpu(find_gpus(), gpu); }

 private:
  ScopedVariable mode_;
  ScopedVariable module_{"MANTISSA_CUDA_MODULE", MANTISSA_STAND_IN_MODULE};
  /// Shared by the tests, so that a GPU's first check is made once a build.
  ScopedVariable cache_{"XDG_CACHE_HOME", MANTISSA_STAND_IN_MODULE ".cache"};
};

}  // namespace mantissa::test
