#include "core/backend/loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// The levels that this processor can run, best first.
std::vector<std::string> cpu_levels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return {"x86-64-v3", "baseline"};
  }
#endif
  return {"baseline"};
}

/// Found from the program's own place, never from the working directory.
fs::path module_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/mantissa";
}

std::unique_ptr<Backend> open_module(const fs::path& file, int threads) {
  // Never closed: buffers and exceptions from the module may outlive the back end.
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = module != nullptr ? dlsym(module, "mantissa_backend") : nullptr;
  if (symbol == nullptr) {
    throw std::runtime_error(fmt::format("A back end did not load: {}. Build Mantissa again.",
                                         dlerror()));  // NOLINT(concurrency-mt-unsafe): per thread
  }
  std::unique_ptr<Backend> backend(
      reinterpret_cast<BackendEntry*>(symbol)(backend_interface_version, threads));
  if (!backend) {
    throw std::runtime_error(
        fmt::format("{} is from another version of Mantissa. Build it again.", file.string()));
  }
  return backend;
}

}  // namespace

std::unique_ptr<Backend> open_backend(std::string_view device, int threads) {
  if (device == "cuda" || device.starts_with("cuda:")) {
    throw InputError("This version of Mantissa has no CUDA back end. Use the device cpu or auto.");
  }
  if (device != "auto" && device != "cpu") {
    throw InputError(fmt::format("There is no device \"{}\". Use auto or cpu.", device));
  }
  for (const std::string& level : cpu_levels()) {
    const fs::path file = module_folder() / ("cpu-" + level + ".so");
    if (fs::exists(file)) return open_module(file, threads > 0 ? threads : usable_cores());
  }
  throw std::runtime_error(
      fmt::format("{} holds no back end for this processor. Build Mantissa on this machine, or "
                  "with -DMANTISSA_CPU_LEVELS=baseline.",
                  module_folder().string()));
}

}  // namespace mantissa
