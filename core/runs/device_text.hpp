// A device in words, the same in the window and on a terminal.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// `Native: FP64, FP32. Emulated: TF32, FP16, BF16.`, and any arithmetic that goes unused.
std::string formats_text(const DeviceInfo& device);

/// What it means that a run on this device is emulated.
std::string emulation_note(const DeviceInfo& device);

std::string to_text(const GpuMemory& memory);

/// What a GPU holds besides its runs. Empty for a run on the CPU.
std::string gpu_note(const RunSummary& summary);

}  // namespace mantissa
