#include "core/train/evaluation.hpp"

#include <cstring>
#include <numeric>

namespace mantissa {
namespace {

const Shape& batch_shape(const TrainState& train_state) {
  const BoundProgram& step = train_state.compiled().step;
  return step.program[step.inputs].shape;
}

template <class T>
T target_of(const Batch& batch, Index row) {
  T target{};
  std::memcpy(&target, &batch.targets[row * sizeof target], sizeof target);
  return target;
}

double score(TrainState& train_state, Index row) {
  const std::vector<double> values = train_state.prediction(row);
  if (train_state.compiled().model.task == Task::Regression) {
    return std::pow(values.front() - target_of<double>(train_state.batch(), row), 2);
  }
  if (std::any_of(values.begin(), values.end(), [](double v) { return std::isnan(v); })) return 0;
  const Index chosen = std::max_element(values.begin(), values.end()) - values.begin();
  return chosen == target_of<std::int32_t>(train_state.batch(), row) ? 1 : 0;
}

/// Data with neither one channel nor three shows its first ones.
void paint(Image& grid, Index left, Index top, const Shape& shape,
           std::span<const std::uint8_t> pixels) {
  for (Index y = 0; y < shape.h; ++y) {
    for (Index x = 0; x < shape.w; ++x) {
      std::copy_n(&pixels[(y * shape.w + x) * shape.c], grid.channels,
                  &grid.pixels[((top + y) * grid.width + left + x) * grid.channels]);
    }
  }
}

}  // namespace

void load_examples(TrainState& train_state, const Dataset& data, Split split,
                   std::span<const Index> examples) {
  Batch& batch = train_state.batch();
  read_examples(data, split, examples, batch_shape(train_state).n, batch.inputs, batch.targets);
}

void load_noise(TrainState& train_state, const RandomStream& random, Index first) {
  std::vector<std::byte>& noise = train_state.batch().noise;
  for (std::size_t offset = 0; offset < noise.size(); offset += sizeof(float)) {
    const auto value = static_cast<float>(random.normal(first++));
    std::memcpy(&noise[offset], &value, sizeof value);
  }
}

std::optional<double> evaluate(TrainState& train_state, const Dataset& data, Index examples,
                               const Gate& gate) {
  const Index batch = batch_shape(train_state).n;
  double total = 0;
  for (Index first = 0; first < examples; first += batch) {
    std::vector<Index> rows(std::min(batch, examples - first));
    std::iota(rows.begin(), rows.end(), first);
    load_examples(train_state, data, Split::Test, rows);
    if (!train_state.infer(gate)) return std::nullopt;
    for (Index row = 0; row < std::ssize(rows); ++row) total += score(train_state, row);
  }
  return total / static_cast<double>(examples);
}

bool generate(TrainState& train_state, Index count, const Gate& gate,
              const std::function<void(std::span<const std::uint8_t>)>& use) {
  const CompiledModel& compiled = train_state.compiled();
  const Shape shape = batch_shape(train_state);
  const PixelScale scale = scale_of(compiled.options.pixel_range);
  const Index latent = compiled.model.networks[Model::generator].input.c;
  std::vector<std::uint8_t> pixels;
  for (Index image = 0; image < count; ++image) {
    if (image % shape.n == 0) {
      load_noise(train_state, RandomStream(compiled.options.seed, Draw::SampleNoise, 0),
                 image * latent);
      if (!train_state.infer(gate)) return false;
    }
    pixels.clear();
    for (const double value : train_state.prediction(image % shape.n)) {
      const double level = (value - scale.offset) * scale.divisor;
      pixels.push_back(
          static_cast<std::uint8_t>(level > 0 ? std::lround(std::min(level, 255.0)) : 0));
    }
    use(pixels);
  }
  return true;
}

std::optional<Image> draw_samples(TrainState& train_state, const Gate& gate) {
  const Shape shape = batch_shape(train_state);
  const Index columns = std::clamp<Index>(256 / shape.w, 1, 4);
  Image grid{columns * shape.w, 2 * columns * shape.h, shape.c >= 3 ? 3 : 1, {}};
  grid.pixels.resize(grid.width * grid.height * grid.channels);
  Index place = 0;
  const bool whole =
      generate(train_state, 2 * columns * columns, gate, [&](std::span<const std::uint8_t> pixels) {
        paint(grid, place % columns * shape.w, place / columns * shape.h, shape, pixels);
        ++place;
      });
  return whole ? std::optional(std::move(grid)) : std::nullopt;
}

std::string corrupt_statistic(const TrainState& train_state) {
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].role != Role::Statistic) continue;
    const std::vector<double> values = train_state.read_parameter(index, {0, 1});
    if (!std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }))
      return parameters[index].name;
  }
  return {};
}

}  // namespace mantissa
