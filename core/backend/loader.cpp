#include "core/backend/loader.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// The levels that this processor can run, best first.
std::vector<std::string> cpu_levels() {
  std::vector<std::string> levels{"baseline"};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    levels.insert(levels.begin(), "x86-64-v3");
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
      levels.insert(levels.begin(), "x86-64-v4");
  }
#endif
  const std::string chosen = environment("MANTISSA_CPU_LEVEL");
  if (chosen.empty()) return levels;
  if (std::find(levels.begin(), levels.end(), chosen) != levels.end()) return {chosen};
  throw InputError(fmt::format("MANTISSA_CPU_LEVEL cannot be \"{}\" on this processor. Use {}.",
                               chosen, join(levels, ", ")));
}

/// Found from the program's own place, never from the working directory.
fs::path module_folder() {
  return own_executable().parent_path().parent_path() / "lib/mantissa";
}

const Devices& open_module(const fs::path& file, std::string_view remedy) {
  SharedLibrary module(file);
  void* symbol = module.symbol("mantissa_devices");
  if (symbol == nullptr) {
    throw std::runtime_error(
        fmt::format("A back end did not load: {}. {}", module.fault(), remedy));
  }
  const Devices* devices = reinterpret_cast<ModuleEntry*>(symbol)(backend_interface_version);
  if (devices == nullptr) {
    throw std::runtime_error(
        fmt::format("{} is from another version of Mantissa. Build it again.", file.string()));
  }
  return *devices;
}

}  // namespace

std::unique_ptr<Backend> open_cpu(int threads, CpuBf16 bf16) {
  for (const std::string& level : cpu_levels()) {
    const fs::path file = module_folder() / ("cpu-" + level + ".so");
    if (!fs::exists(file)) continue;
    return open_module(file, "Build Mantissa again.")
        .open(0, {threads > 0 ? threads : usable_cores(), bf16});
  }
  if (const std::string chosen = environment("MANTISSA_CPU_LEVEL"); !chosen.empty()) {
    throw InputError(
        fmt::format("MANTISSA_CPU_LEVEL is {}, but {} has no such back end. Unset it, or build "
                    "with -DMANTISSA_CPU_LEVELS=all.",
                    chosen, module_folder().string()));
  }
  throw std::runtime_error(
      fmt::format("{} holds no back end for this processor. Build Mantissa on this machine, or "
                  "with -DMANTISSA_CPU_LEVELS=baseline.",
                  module_folder().string()));
}

GpuModule find_gpus() {
  const std::string chosen = environment("MANTISSA_CUDA_MODULE");
  if (chosen == "none") return {.unavailable_reason = "MANTISSA_CUDA_MODULE is set to none."};
  GpuModule gpus{.has_driver = !chosen.empty() || SharedLibrary("libcuda.so.1").is_loaded(),
                 .module = chosen.empty() ? module_folder() / "cuda.so" : fs::path(chosen)};
  if (!gpus.has_driver) {
    gpus.unavailable_reason =
        "No NVIDIA driver was found. If this machine has an NVIDIA GPU, install one.";
  } else if (!chosen.empty() && !fs::exists(gpus.module)) {
    gpus.unavailable_reason = fmt::format(
        "MANTISSA_CUDA_MODULE names {}, which is not there. Correct it, or unset it.", chosen);
  } else if (!fs::exists(gpus.module)) {
    gpus.unavailable_reason =
        "There is an NVIDIA driver, but Mantissa was built without CUDA. Install the CUDA Toolkit "
        "12 or 13 and cuDNN 9, and build it again.";
  } else {
    try {
      gpus.devices = &open_module(
          gpus.module,
          "Install the CUDA Toolkit and cuDNN 9 that Mantissa was built with, or add their folders "
          "to LD_LIBRARY_PATH.");
      gpus.offers = gpus.devices->offers();
    } catch (const std::exception& error) {
      gpus.unavailable_reason = error.what();
    }
  }
  return gpus;
}

}  // namespace mantissa
