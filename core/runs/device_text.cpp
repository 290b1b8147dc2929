#include "core/runs/device_text.hpp"

#include <fmt/core.h>

#include "core/backend/self_test/device_check.hpp"
#include "core/base/text.hpp"

namespace mantissa {

std::string formats_text(const DeviceInfo& device) {
  std::vector<std::string> native;
  std::vector<std::string> emulated;
  for (const Format format : checked_formats) {
    (device.is_native(format) ? native : emulated).push_back(info(format).title());
  }
  const std::string text = fmt::format("Native: {}.", join(native, ", "));
  return emulated.empty() ? text : fmt::format("{} Emulated: {}.", text, join(emulated, ", "));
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
