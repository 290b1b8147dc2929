#include "core/planner/gpu_names.hpp"

#include <set>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

using NameWords = std::set<std::string>;

constexpr std::string_view name_digits = "0123456789";
constexpr std::string_view name_separators = " \t-_,./()";

/// `NVIDIA A100-SXM4-40GB` has a100, sxm and 40, and `rtx2080ti` has rtx, 2080 and ti.
NameWords words_in(std::string_view name) {
  static const NameWords meaningless{"nvidia", "geforce", "tesla", "gpu", "gb", "gib", "hbm", ""};
  const std::string lower = lower_case(name);
  NameWords words;
  for (std::string_view rest = lower; !rest.empty();) {
    const std::size_t letters = std::min(
        {rest.find_first_of(name_digits), rest.find_first_of(name_separators), rest.size()});
    const std::size_t with_digits =
        std::min(rest.find_first_not_of(name_digits, letters), rest.size());
    // One letter and its digits are a model, such as t4.
    const std::string word(rest.substr(0, letters > 1 ? letters : with_digits));
    const bool has_generation = word == "sxm" || word == "hbm";
    rest.remove_prefix(std::max<std::size_t>(1, has_generation ? with_digits : word.size()));
    if (!meaningless.contains(word)) words.insert(word);
  }
  return words;
}

bool has_all(const NameWords& words, const NameWords& wanted) {
  return std::includes(words.begin(), words.end(), wanted.begin(), wanted.end());
}

/// A word with a digit, other than the size of its memory.
bool names_model(const NameWords& wanted, const NameWords& own, const std::string& memory) {
  return std::any_of(wanted.begin(), wanted.end(), [&](const std::string& word) {
    return word != memory && own.contains(word) &&
           word.find_first_of(name_digits) != std::string::npos;
  });
}

bool omits_variant(const NameWords& wanted, const NameWords& own) {
  return (own.contains("ti") && !wanted.contains("ti")) ||
         (own.contains("super") && !wanted.contains("super"));
}

}  // namespace

GpuMatch match_gpu(std::string_view name, std::span<const GpuSpec> gpus) {
  const std::string exact = lower_case(trimmed(name));
  for (const auto text : {&GpuSpec::name, &GpuSpec::title}) {
    for (const GpuSpec& gpu : gpus) {
      if (lower_case(gpu.*text) == exact) return {gpu};
    }
  }
  const NameWords wanted = words_in(name);
  if (wanted.empty()) return {};
  std::vector<GpuSpec> fitting;
  std::vector<GpuSpec> related;
  for (const GpuSpec& gpu : gpus) {
    const std::string memory = exact_text(gpu.memory_gib);
    const NameWords own = words_in(gpu.name + " " + gpu.title + " " + memory);
    const bool is_model = names_model(wanted, own, memory);
    const bool is_spelt_out = wanted == words_in(gpu.name) || wanted == words_in(gpu.title);
    if (is_spelt_out || (is_model && has_all(own, wanted) && !omits_variant(wanted, own)))
      fitting.push_back(gpu);
    if (is_model || has_all(own, wanted)) related.push_back(gpu);
  }
  if (fitting.size() == 1) return {fitting.front()};
  return {std::nullopt, fitting.empty() ? related : fitting};
}

}  // namespace mantissa
