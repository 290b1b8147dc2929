// What a back end reports of a device and its work, as plain values that a run's record keeps.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/backend/phase.hpp"
#include "core/base/index.hpp"
#include "core/numeric/format.hpp"

namespace mantissa {

/// How a CPU multiplies BF16 matrices.
enum class CpuBf16 : std::uint8_t {
  Auto,      ///< With AVX512-BF16 if it has that, and otherwise emulated.
  Emulated,  ///< Widened to FP32.
  Modelled   ///< With a slow, portable model of that instruction, for tests.
};

struct DeviceInfo {
  std::string id;  ///< As `--device` takes it.
  std::string name;
  std::string instruction_set;
  std::string libraries;
  int threads = 0;                     ///< Zero for a GPU.
  std::vector<Format> native_formats;  ///< Any other is emulated.
  /// A CPU's instructions for narrow formats that are not used, such as `AMX-BF16`.
  std::vector<std::string> unused_arithmetic;

  bool is_gpu() const { return id.starts_with("cuda"); }
  bool is_native(Format format) const {
    return std::count(native_formats.begin(), native_formats.end(), format) > 0;
  }
  bool is_cpu_without_bf16() const { return !is_gpu() && !is_native(Format::BF16); }
};

/// A GPU's memory as its driver reports it.
struct GpuMemory {
  Index total = 0;
  Index free = 0;
  /// In use, but by none of our buffers: the driver, libraries, other programs.
  Index context = 0;
};

/// A step's time, by what was done in it.
struct StepParts {
  double upload_ms = 0;
  std::array<double, 3> phase_ms{};  ///< By `Phase`.

  double& operator[](Phase phase) { return phase_ms.at(static_cast<std::size_t>(phase)); }
  double total() const { return upload_ms + phase_ms[0] + phase_ms[1] + phase_ms[2]; }
};

/// How a library was told to carry out an op, where it had several ways.
struct EngineChoice {
  std::string op;
  std::string engine;
  std::string notes;
  Format format = Format::FP32;  ///< The op's compute format.
  double flops = 0;
  bool tensor_cores = false;
  Index parts = 1;  ///< That its batch is split into, to fit the workspace.
};

}  // namespace mantissa
