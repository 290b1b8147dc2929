#include "core/train/device_choice.hpp"

#include <fmt/core.h>

#include <fstream>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/check/device_check.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// A file whose presence says that this card passed with these libraries and this build.
fs::path pass_mark(const Cards& cards, const DeviceInfo& card) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return {};
  const std::string identity =
      fmt::format("{} {} {} {} {}", card.id, card.name, card.libraries, cards.module.string(),
                  fs::last_write_time(cards.module).time_since_epoch().count());
  return folder / "checked" / fmt::format("{:016x}", std::hash<std::string>{}(identity));
}

std::unique_ptr<Backend> open_checked(const Cards& cards, std::size_t number) {
  std::unique_ptr<Backend> card = open_card(cards, number);
  const DeviceInfo info = card->info();
  const fs::path mark = pass_mark(cards, info);
  if (is_there(mark)) return card;
  for (const OpVerdict& verdict : check_device(*card, *open_cpu(0), Thoroughness::Quick)) {
    if (verdict.fault.empty()) continue;
    throw std::runtime_error(fmt::format(
        "{} failed its check against the CPU, at {} in {}: {} Run mantissa-cli doctor for more.",
        info.name, verdict.op, mantissa::info(verdict.format).name, verdict.fault));
  }
  // If the mark cannot be left, the check only runs again.
  std::error_code ignored;
  fs::create_directories(mark.parent_path(), ignored);
  std::ofstream(mark) << info.name << '\n';
  return card;
}

}  // namespace

std::optional<std::size_t> card_number(std::string_view device) {
  constexpr std::string_view prefix = "cuda:";
  if (device == "auto" || device == "cpu") return std::nullopt;
  if (device == "cuda") return 0;
  const Index number =
      device.starts_with(prefix) ? parse_integer(device.substr(prefix.size())).value_or(-1) : -1;
  if (number >= 0) return number;
  throw InputError(
      fmt::format("There is no device \"{}\". Use auto, cpu, cuda or cuda:N.", device));
}

std::unique_ptr<Backend> open_card(const Cards& cards, std::size_t number) {
  if (cards.offers.empty()) {
    throw InputError(
        fmt::format("There is no GPU to use. {} Or use the device cpu.", cards.obstacle));
  }
  if (number >= cards.offers.size()) {
    std::vector<std::string> known;
    known.reserve(cards.offers.size());
    for (const DeviceOffer& offer : cards.offers) {
      known.push_back(fmt::format("{} ({})", offer.info.id, offer.info.name));
    }
    throw InputError(
        fmt::format("There is no device cuda:{}. Use cpu or {}.", number, join(known, " or ")));
  }
  if (!cards.offers[number].obstacle.empty()) throw InputError(cards.offers[number].obstacle);
  try {
    return cards.devices->open(number, 0);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(fmt::format("{} has no memory free. Close the programs that use it.",
                                         cards.offers[number].info.name));
  }
}

ChosenDevice open_device(const Settings& settings) {
  if (settings.threads < 0 || settings.threads > Settings::most_threads) {
    throw InputError(fmt::format("The number of threads cannot be {}. Use 1 to {}.",
                                 settings.threads, Settings::most_threads));
  }
  if (const auto number = card_number(settings.device))
    return {open_checked(find_cards(), *number)};
  std::string obstacle;
  if (settings.device == "auto") {
    const Cards cards = find_cards();
    if (cards.has_driver) obstacle = cards.obstacle;
    for (std::size_t number = 0; number < cards.offers.size(); ++number) {
      try {
        return {open_checked(cards, number)};
      } catch (const std::exception& error) {
        if (obstacle.empty()) obstacle = error.what();
      }
    }
  }
  return {open_cpu(static_cast<int>(settings.threads)),
          obstacle.empty() ? "" : "The CPU is used, not a GPU. " + obstacle};
}

}  // namespace mantissa
