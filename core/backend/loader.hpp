// Finds and opens the back-end modules.
#pragma once

#include <filesystem>

#include "core/backend/backend.hpp"

namespace mantissa {

/// Zero threads means all usable cores.
std::unique_ptr<Backend> open_cpu(int threads, CpuBf16 bf16 = CpuBf16::Auto);

struct GpuModule {
  bool has_driver = false;
  std::vector<DeviceOffer> offers;  ///< `cuda:N` is number N.
  std::string unavailable_reason;   ///< Why there is none, and the remedy.
  std::filesystem::path module;
  const Devices* devices = nullptr;
};

/// Loads the CUDA module only where there is a driver, since its libraries take 200 MB.
GpuModule find_gpus();

}  // namespace mantissa
