// mantissa-cli doctor: the devices, and whether each computes what the CPU does.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/cli_commands.hpp"
#include "core/analysis/device_text.hpp"
#include "core/base/text.hpp"
#include "core/check/device_check.hpp"
#include "core/train/device_choice.hpp"

namespace mantissa {
namespace {

struct Examined {
  DeviceOffer offer;
  std::optional<CardMemory> memory;
  std::vector<OpVerdict> verdicts;

  bool is_sound() const {
    return offer.obstacle.empty() &&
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

void print_text(const std::vector<Examined>& devices, const std::string& no_card) {
  for (const Examined& device : devices) {
    const DeviceInfo& about = device.offer.info;
    fmt::print("{}: {} ({}; {})\n  {}\n", about.id, about.name, about.instruction_set,
               about.libraries,
               device.offer.obstacle.empty() ? formats_text(about) : device.offer.obstacle);
    if (device.memory) fmt::print("  {}\n", to_text(*device.memory));
    if (device.verdicts.empty()) continue;
    print_verdicts(device.verdicts);
    fmt::print("  {}\n", device.is_sound() ? "Every op agrees with the CPU."
                                           : "Do not trust this device. Update its driver and "
                                             "cuDNN, or use the device cpu.");
  }
  if (!no_card.empty()) fmt::print("No GPU: {}\n", no_card);
}

void print_json(const std::vector<Examined>& devices, const std::string& no_card) {
  using Json = nlohmann::ordered_json;
  Json report{{"devices", Json::array()}, {"no_gpu", no_card}};
  for (const Examined& device : devices) {
    const DeviceInfo& about = device.offer.info;
    Json entry{{"device", about.id},
               {"name", about.name},
               {"instruction_set", about.instruction_set},
               {"libraries", about.libraries},
               {"native_formats", Json::array()},
               {"obstacle", device.offer.obstacle},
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
  const std::optional<std::size_t> chosen = card_number(command.device);
  const Thoroughness thoroughness = command.quick ? Thoroughness::Quick : Thoroughness::Full;
  std::vector<std::string> names;
  for (const auto name : split(command.ops, ',')) {
    if (!trimmed(name).empty()) names.emplace_back(trimmed(name));
  }
  const std::vector<OpFamily> ops = families_named(names);
  const std::unique_ptr<Backend> cpu = open_cpu(0);
  std::vector<Examined> devices{{{cpu->info()}}};
  const auto examine = [&](Backend& card) {
    devices.push_back(
        {{card.info()}, card.card_memory(), check_device(card, *cpu, thoroughness, ops)});
  };

  const Cards cards = command.device == "cpu" ? Cards{} : find_cards();
  if (command.device == "cpu") {
    devices.front().verdicts = check_device(*cpu, *open_cpu(1), thoroughness, ops);
  } else if (chosen) {
    examine(*open_card(cards, *chosen));
  } else {
    for (std::size_t number = 0; number < cards.offers.size(); ++number) {
      try {
        examine(*open_card(cards, number));
      } catch (const std::exception& error) {
        devices.push_back({{cards.offers[number].info, error.what()}});
      }
    }
  }
  (command.json ? print_json : print_text)(devices, cards.obstacle);
  return std::all_of(devices.begin(), devices.end(), std::mem_fn(&Examined::is_sound)) ? 0 : 1;
}

}  // namespace mantissa
