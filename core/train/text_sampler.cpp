#include "core/train/text_sampler.hpp"

#include "core/base/json.hpp"

namespace mantissa {
namespace {

constexpr Index generated_bytes = 160;
constexpr double temperature = 0.8;

/// A model that has diverged writes question marks.
std::int32_t drawn_byte(std::vector<double> logits, double chance) {
  logits.resize(std::min<std::size_t>(logits.size(), 256));
  const double top = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  for (double& logit : logits) logit = total += std::exp((logit - top) / temperature);
  if (!std::isfinite(total)) return '?';
  return static_cast<std::int32_t>(std::lower_bound(logits.begin(), logits.end(), chance * total) -
                                   logits.begin());
}

}  // namespace

std::optional<std::string> generate_text(TrainState& train_state, const Dataset& data,
                                         const Gate& gate) {
  const CompiledModel& compiled = train_state.compiled();
  std::vector<std::int32_t> window(compiled.model.input()[1]);
  std::vector<std::int32_t> unused = window;
  data.read(Split::Train, 0, std::as_writable_bytes(std::span(window)),
            std::as_writable_bytes(std::span(unused)));
  const RandomStream random(compiled.options.seed, Draw::Text, -1);
  std::string text;
  for (Index place = 0; place < generated_bytes; ++place) {
    std::vector<double> logits = train_state.next_logits(window, gate);
    if (logits.empty()) return std::nullopt;
    std::shift_left(window.begin(), window.end(), 1);
    window.back() = drawn_byte(std::move(logits), random.uniform(place));
    text += static_cast<char>(window.back());
  }
  // A young model writes broken UTF-8, which JSON's writer replaces.
  return printable(json::Json::parse(json::text_of(text)).get<std::string>());
}

}  // namespace mantissa
