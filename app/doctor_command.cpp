// mantissa-cli doctor: the devices, and whether each computes what the CPU does.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/cli_commands.hpp"
#include "core/backend/self_test/device_check.hpp"
#include "core/base/text.hpp"
#include "core/runs/device_choice.hpp"
#include "core/runs/device_text.hpp"

namespace mantissa {
namespace {

struct CheckedDevice {
  DeviceOffer offer;
  std::optional<GpuMemory> memory;
  std::vector<OpVerdict> verdicts;

  bool is_sound() const {
    return offer.unavailable_reason.empty() &&
           std::all_of(verdicts.begin(), verdicts.end(),
                       [](const OpVerdict& verdict) { return verdict.fault.empty(); });
  }
};

void print_verdicts(const std::vector<OpVerdict>& verdicts) {
  fmt::print("  Largest difference from the CPU, as a share of the largest value (measured):\n");
  fmt::print("  {:12}", "");
  for (const Format format : checked_formats) fmt::print("{:>9}", info(format).name);
  for (const OpVerdict& verdict : verdicts) {
    if (verdict.format == checked_formats.front()) fmt::print("\n  {:12}", verdict.op);
    fmt::print("{:>9}", verdict.fault.empty() ? fmt::format("{:.1e}", verdict.error) : "FAILED");
  }
  fmt::print("\n");
  for (const OpVerdict& verdict : verdicts) {
    if (verdict.fault.empty()) continue;
    fmt::print("  {} in {}: {}\n", verdict.op, info(verdict.format).name, verdict.fault);
  }
}

void print_text(const std::vector<CheckedDevice>& devices, const std::string& no_gpu) {
  for (const CheckedDevice& device : devices) {
    const DeviceInfo& about = device.offer.info;
    fmt::print("{}: {} ({}; {})\n  {}\n", about.id, about.name, about.instruction_set,
               about.libraries,
               device.offer.unavailable_reason.empty() ? formats_text(about)
                                                       : device.offer.unavailable_reason);
    if (device.memory) fmt::print("  {}\n", to_text(*device.memory));
    if (device.verdicts.empty()) continue;
    print_verdicts(device.verdicts);
    fmt::print("  {}\n", device.is_sound() ? "Every op agrees with the CPU."
                                           : "Do not trust this device. Update its driver and "
                                             "cuDNN, or use the device cpu.");
  }
  if (!no_gpu.empty()) fmt::print("No GPU: {}\n", no_gpu);
}

void print_json(const std::vector<CheckedDevice>& devices, const std::string& no_gpu) {
  using Json = nlohmann::ordered_json;
  Json report{{"devices", Json::array()}, {"no_gpu", no_gpu}};
  for (const CheckedDevice& device : devices) {
    const DeviceInfo& about = device.offer.info;
    Json entry{{"device", about.id},
               {"name", about.name},
               {"instruction_set", about.instruction_set},
               {"libraries", about.libraries},
               {"native_formats", Json::array()},
               {"unused_arithmetic", about.unused_arithmetic},
               {"obstacle", device.offer.unavailable_reason},
               {"ok", device.is_sound()},
               {"checks", Json::array()}};
    for (const Format format : about.native_formats) {
      entry["native_formats"].push_back(info(format).name);
    }
    for (const OpVerdict& verdict : device.verdicts) {
      entry["checks"].push_back({{"op", verdict.op},
                                 {"format", info(verdict.format).name},
                                 {"error", verdict.error},
                                 {"fault", verdict.fault}});
    }
    report["devices"].push_back(entry);
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

int execute(const DoctorCommand& command) {
  const std::optional<std::size_t> chosen = gpu_number(command.device);
  const Thoroughness thoroughness = command.quick ? Thoroughness::Quick : Thoroughness::Full;
  std::vector<std::string> names;
  for (const auto name : split(command.ops, ',')) {
    if (!trimmed(name).empty()) names.emplace_back(trimmed(name));
  }
  const std::vector<OpFamily> ops = families_named(names);
  const std::unique_ptr<Backend> cpu = open_cpu(0);
  std::vector<CheckedDevice> devices{{{cpu->info()}}};
  const auto evaluate = [&](Backend& gpu) {
    devices.push_back({{gpu.info()}, gpu.gpu_memory(), check_device(gpu, *cpu, thoroughness, ops)});
  };

  const GpuModule gpus = command.device == "cpu" ? GpuModule{} : find_gpus();
  if (command.device == "cpu") {
    devices.front().verdicts = check_device(*cpu, *open_cpu(1), thoroughness, ops);
  } else if (chosen) {
    evaluate(*open_gpu(gpus, *chosen));
  } else {
    for (std::size_t number = 0; number < gpus.offers.size(); ++number) {
      try {
        evaluate(*open_gpu(gpus, number));
      } catch (const std::exception& error) {
        devices.push_back({{gpus.offers[number].info, error.what()}});
      }
    }
  }
  (command.json ? print_json : print_text)(devices, gpus.unavailable_reason);
  return std::all_of(devices.begin(), devices.end(), std::mem_fn(&CheckedDevice::is_sound)) ? 0 : 1;
}

}  // namespace mantissa
