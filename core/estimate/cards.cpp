#include "core/estimate/cards.hpp"

#include <fmt/core.h>

#include <array>

#include "core/base/csv.hpp"
#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/resources.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

CardSpec card_in(const CsvTable& table, const CsvRow& row) {
  const auto cell = [&](std::string_view column) {
    const auto place = table.column(column);
    return place ? row.cells[*place] : "";
  };
  const auto require = [&](bool holds, std::string_view column, std::string_view wanted) {
    if (holds) return;
    throw InputError(table.column(column)
                         ? fmt::format("row {} has \"{}\" as its {}, which must be {}", row.line,
                                       cell(column), column, wanted)
                         : fmt::format("its header has no column {}", column));
  };
  CardSpec card{lower_case(cell("name")), cell("card").empty() ? cell("name") : cell("card")};
  require(!card.name.empty(), "name", "some text");
  for (const CardFigure& figure : card_figures()) {
    const std::string given = cell(figure.column);
    const double value = card.*figure.field = given.empty() ? 0 : table.number(given).value_or(-1);
    require((value >= 1e-3 && value <= 1e6) || (value == 0 && !figure.is_needed), figure.column,
            "a number from 0.001 to a million");
  }
  const std::string cores = lower_case(cell("tensor_cores"));
  card.tensor_cores =
      cores.empty() ? card.fp16_tflops > 0 : cores == "yes" || cores == "true" || cores == "1";
  require(card.tensor_cores || cores.empty() || cores == "no" || cores == "false" || cores == "0",
          "tensor_cores", "yes or no");
  card.note = cell("note");
  return card;
}

void add_cards(std::string_view text, std::vector<CardSpec>& cards) {
  const CsvTable table(text);
  for (const CsvRow& row : table.rows()) {
    CardSpec card = card_in(table, row);
    std::erase_if(cards, [&](const CardSpec& other) { return other.name == card.name; });
    cards.push_back(std::move(card));
  }
}

std::string user_text() {
  return is_there(user_cards_file()) ? as_utf8(read_file(user_cards_file())) : "";
}

std::vector<CardSpec> cards_with(std::string_view users) {
  std::vector<CardSpec> cards = built_in_cards();
  try {
    add_cards(users, cards);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} is no list of cards: {}. Correct it; docs/planner.md has its columns.",
                    user_cards_file().string(), error.what()));
  }
  return cards;
}

}  // namespace

double CardSpec::tflops(Format format) const {
  if (format == Format::FP64) return fp64_tflops > 0 ? fp64_tflops : fp32_tflops / 64;
  if (format == Format::FP32) return fp32_tflops;
  // Without tensor cores, 16-bit arithmetic would sum in 16 bits, so the libraries leave it unused.
  if (!tensor_cores) return 0;
  if (format == Format::TF32) return tf32_tflops;
  if (format == Format::FP16) return fp16_tflops;
  return format == Format::BF16 ? bf16_tflops : 0;
}

std::vector<Format> CardSpec::native_formats() const {
  std::vector formats{Format::FP64, Format::FP32, Format::TF32, Format::FP16, Format::BF16};
  std::erase_if(formats, [&](Format format) { return tflops(format) == 0; });
  return formats;
}

std::span<const CardFigure> card_figures() {
  static constexpr std::array figures{
      CardFigure{"memory_gib", "Memory (GiB)", &CardSpec::memory_gib, true},
      CardFigure{"bandwidth_gb_s", "Bandwidth (GB/s)", &CardSpec::bandwidth_gb_s, true},
      CardFigure{"fp64_tflops", "FP64 (TFLOP/s)", &CardSpec::fp64_tflops, false},
      CardFigure{"fp32_tflops", "FP32 (TFLOP/s)", &CardSpec::fp32_tflops, true},
      CardFigure{"tf32_tflops", "TF32 (TFLOP/s)", &CardSpec::tf32_tflops, false},
      CardFigure{"fp16_tflops", "FP16 (TFLOP/s)", &CardSpec::fp16_tflops, false},
      CardFigure{"bf16_tflops", "BF16 (TFLOP/s)", &CardSpec::bf16_tflops, false}};
  return figures;
}

std::vector<CardSpec> built_in_cards() {
  std::vector<CardSpec> cards;
  add_cards(resource("gpus.csv"), cards);
  return cards;
}

fs::path user_cards_file() {
  return config_folder() / "gpus.csv";
}

std::vector<CardSpec> all_cards() {
  return cards_with(user_text());
}

CardSpec find_card(std::string_view name) {
  const std::string wanted = lower_case(trimmed(name));
  std::vector<std::string> names;
  for (const CardSpec& card : all_cards()) {
    if (card.name == wanted || lower_case(card.title) == wanted) return card;
    names.push_back(card.name);
  }
  throw InputError(fmt::format("There is no card \"{}\". Use {}, or add yours to {}.", name,
                               join(names, ", "), user_cards_file().string()));
}

void add_card(const CardSpec& card) {
  const std::string_view built_in = resource("gpus.csv");
  std::string text = user_text();
  cards_with(text);
  if (trimmed(text).empty()) text = built_in.substr(0, built_in.find('\n'));
  const CsvTable table(text);
  std::vector<std::string> cells(table.header().size());
  const auto put = [&](const char* column, const std::string& value, bool is_needed) {
    const auto place = table.column(column);
    if (place) cells[*place] = value;
    if (place || !is_needed) return;
    throw InputError(fmt::format("{} has no column {}. Add it to the header.",
                                 user_cards_file().string(), column));
  };
  put("name", card.name, true);
  put("card", card.title, false);
  put("tensor_cores", card.tensor_cores ? "yes" : "no", false);
  for (const CardFigure& figure : card_figures()) {
    if (card.*figure.field > 0) put(figure.column, exact_text(card.*figure.field), true);
  }
  text += fmt::format("{}{}\n", text.ends_with('\n') ? "" : "\n", table.line_of(cells));
  cards_with(text);
  fs::create_directories(config_folder());
  write_file(user_cards_file(), text);
}

}  // namespace mantissa
