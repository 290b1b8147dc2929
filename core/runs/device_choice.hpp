// Which device a comparison trains on.
#pragma once

#include "core/backend/loader.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

struct ChosenDevice {
  std::unique_ptr<Backend> backend;
  std::string note;  ///< Why `auto` took the CPU on a machine that has a driver.
};

/// The number in `cuda` or `cuda:N`. Empty for `auto` and `cpu`; `InputError` for anything else.
std::optional<std::size_t> gpu_number(std::string_view device);

/// Opens a GPU without checking it. Throws, with the cause and the remedy, if it is not there.
std::unique_ptr<Backend> open_gpu(const GpuModule& gpus, std::size_t number);

/// If any of those runs began where BF16 could not be native, or before it could, the runs that go
/// with them emulate it too.
void keep_arithmetic(Settings& settings, std::span<const RunRecord> earlier);

/// A GPU is checked against the CPU before its first use. Only `auto` ever falls back.
ChosenDevice open_device(const Settings& settings);

}  // namespace mantissa
