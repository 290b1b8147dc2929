#include "core/runs/device_text.hpp"

#include <fmt/core.h>

#include "core/backend/self_test/device_check.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// It starts with a space, unless it is empty.
std::string unused_sentence(const DeviceInfo& device) {
  if (device.unused_arithmetic.empty()) return {};
  return fmt::format(" This CPU has {}, which Mantissa does not use here.",
                     join(device.unused_arithmetic, ", "));
}

}  // namespace

std::string formats_text(const DeviceInfo& device) {
  std::vector<std::string> native;
  std::vector<std::string> emulated;
  for (const Format format : checked_formats) {
    (device.is_native(format) ? native : emulated).push_back(info(format).title());
  }
  const std::string text = fmt::format("Native: {}.", join(native, ", "));
  return (emulated.empty() ? text : fmt::format("{} Emulated: {}.", text, join(emulated, ", "))) +
         unused_sentence(device);
}

std::string emulation_note(const DeviceInfo& device) {
  return "Emulated: the format's rounding and memory are real, but some or all of its matmuls run "
         "in a wider format here, so its speed says nothing of hardware that has the format." +
         unused_sentence(device);
}

std::string to_text(const GpuMemory& memory) {
  return fmt::format("{} of {} free; the CUDA context and other programs take {}.",
                     bytes_text(memory.free), bytes_text(memory.total), bytes_text(memory.context));
}

std::string gpu_note(const RunSummary& summary) {
  if (!summary.gpu) return {};
  const std::string examples =
      summary.resident_bytes > 0
          ? fmt::format(", and {} of training examples", bytes_text(summary.resident_bytes))
          : "";
  return fmt::format(
      "Apart from the runs, the GPU held {} for the CUDA context and other programs{}; {} of {} "
      "was free (measured).",
      bytes_text(summary.gpu->context), examples, bytes_text(summary.gpu->free),
      bytes_text(summary.gpu->total));
}

}  // namespace mantissa
