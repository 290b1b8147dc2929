#include "core/runs/device_choice.hpp"

#include <fmt/core.h>

#include <fstream>

#include "core/backend/self_test/device_check.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// A file whose presence says that this GPU passed with these libraries and this build.
fs::path pass_mark(const GpuModule& gpus, const DeviceInfo& gpu) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return {};
  const std::string identity =
      fmt::format("{} {} {} {} {}", gpu.id, gpu.name, gpu.libraries, gpus.module.string(),
                  fs::last_write_time(gpus.module).time_since_epoch().count());
  return folder / "checked" / fmt::format("{:016x}", std::hash<std::string>{}(identity));
}

std::unique_ptr<Backend> open_checked(const GpuModule& gpus, std::size_t number) {
  std::unique_ptr<Backend> gpu = open_gpu(gpus, number);
  const DeviceInfo info = gpu->info();
  const fs::path mark = pass_mark(gpus, info);
  if (is_there(mark)) return gpu;
  for (const OpVerdict& verdict : check_device(*gpu, *open_cpu(0), Thoroughness::Quick)) {
    if (verdict.fault.empty()) continue;
    throw std::runtime_error(fmt::format(
        "{} failed its check against the CPU, at {} in {}: {} Run mantissa-cli doctor for more.",
        info.name, verdict.op, mantissa::info(verdict.format).name, verdict.fault));
  }
  // If the mark cannot be left, the check only runs again.
  std::error_code ignored;
  fs::create_directories(mark.parent_path(), ignored);
  std::ofstream(mark) << info.name << '\n';
  return gpu;
}

}  // namespace

std::optional<std::size_t> gpu_number(std::string_view device) {
  constexpr std::string_view prefix = "cuda:";
  if (device == "auto" || device == "cpu") return std::nullopt;
  if (device == "cuda") return 0;
  const Index number =
      device.starts_with(prefix) ? parse_integer(device.substr(prefix.size())).value_or(-1) : -1;
  if (number >= 0) return number;
  throw InputError(
      fmt::format("There is no device \"{}\". Use auto, cpu, cuda or cuda:N.", device));
}

std::unique_ptr<Backend> open_gpu(const GpuModule& gpus, std::size_t number) {
  if (gpus.offers.empty()) {
    throw InputError(
        fmt::format("There is no GPU to use. {} Or use the device cpu.", gpus.unavailable_reason));
  }
  if (number >= gpus.offers.size()) {
    std::vector<std::string> known;
    known.reserve(gpus.offers.size());
    for (const DeviceOffer& offer : gpus.offers) {
      known.push_back(fmt::format("{} ({})", offer.info.id, offer.info.name));
    }
    throw InputError(
        fmt::format("There is no device cuda:{}. Use cpu or {}.", number, join(known, " or ")));
  }
  if (!gpus.offers[number].unavailable_reason.empty())
    throw InputError(gpus.offers[number].unavailable_reason);
  try {
    return gpus.devices->open(number, {});
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(fmt::format("{} has no memory free. Close the programs that use it.",
                                         gpus.offers[number].info.name));
  }
}

void keep_arithmetic(Settings& settings, std::span<const RunRecord> earlier) {
  if (std::ranges::any_of(earlier,
                          [](const RunRecord& run) {
                            return run.device.is_cpu_without_bf16() &&
                                   run.settings.cpu_bf16 == CpuBf16::Auto;
                          }) &&
      !open_cpu(1)->info().is_cpu_without_bf16())
    settings.cpu_bf16 = CpuBf16::Emulated;
}

ChosenDevice open_device(const Settings& settings) {
  setting_named("threads").check(settings);
  if (const auto number = gpu_number(settings.device)) return {open_checked(find_gpus(), *number)};
  std::string unavailable_reason;
  if (settings.device == "auto") {
    const GpuModule gpus = find_gpus();
    if (gpus.has_driver) unavailable_reason = gpus.unavailable_reason;
    for (std::size_t number = 0; number < gpus.offers.size(); ++number) {
      try {
        return {open_checked(gpus, number)};
      } catch (const std::exception& error) {
        if (unavailable_reason.empty()) unavailable_reason = error.what();
      }
    }
  }
  return {open_cpu(static_cast<int>(settings.threads), settings.cpu_bf16),
          unavailable_reason.empty() ? "" : "The CPU is used, not a GPU. " + unavailable_reason};
}

}  // namespace mantissa
