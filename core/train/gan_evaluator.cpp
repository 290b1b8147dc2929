#include "core/train/gan_evaluator.hpp"

#include "core/data/example_order.hpp"
#include "core/train/batches.hpp"

namespace mantissa {
namespace {

class FeatureMaker {
 public:
  explicit FeatureMaker(const ImageSize& image)
      : features(image.channels),
        resizer_(image, ImageFeatures::side),
        small_(ImageFeatures::side * ImageFeatures::side * image.channels) {}

  void add(std::span<const std::uint8_t> pixels) {
    resizer_.resize(pixels.data(), small_.data());
    features.add(small_);
  }

  ImageFeatures features;

 private:
  Resizer resizer_;
  std::vector<std::uint8_t> small_;
};

ImageFeatures features_of(const Dataset& data, Split split, const ImageSize& image,
                          std::span<const Index> examples) {
  FeatureMaker maker(image);
  std::vector<std::uint8_t> pixels(image.height * image.width * image.channels);
  std::array<std::byte, sizeof(double)> label{};
  for (const Index example : examples) {
    data.read(split, example, std::as_writable_bytes(std::span(pixels)), label);
    maker.add(pixels);
  }
  return std::move(maker.features);
}

/// Calls `use` with the bytes of each of the first `count` images, whose noise depends on the seed
/// alone. NaN is drawn black. False if the gate ended it.
bool generate(TrainState& train_state, Index count, const Gate& gate,
              const std::function<void(std::span<const std::uint8_t>)>& use) {
  const StepOptions& options = train_state.compiled().options;
  const BoundProgram& inference = train_state.compiled().inference;
  const std::vector<PixelScale> scales = options.pixel_scales();
  const Index latent = inference.program[inference.noise].shape.elements() / options.batch;
  std::vector<std::uint8_t> pixels;
  for (Index image = 0; image < count; ++image) {
    if (image % options.batch == 0) {
      load_noise(train_state, RandomStream(options.seed, Draw::SampleNoise, 0), image * latent);
      if (!train_state.infer(gate)) return false;
    }
    pixels.clear();
    for (const double value : train_state.prediction(image % options.batch)) {
      const PixelScale& scale = scales[pixels.size() % scales.size()];
      const double level = (value - scale.offset) * scale.divisor;
      pixels.push_back(
          static_cast<std::uint8_t>(level > 0 ? std::lround(std::min(level, 255.0)) : 0));
    }
    use(pixels);
  }
  return true;
}

/// Data with neither one channel nor three shows its first ones.
void paint(Image& grid, Index left, Index top, const ImageSize& shape,
           std::span<const std::uint8_t> pixels) {
  for (Index y = 0; y < shape.height; ++y) {
    for (Index x = 0; x < shape.width; ++x) {
      std::copy_n(&pixels[(y * shape.width + x) * shape.channels], grid.channels,
                  &grid.pixels[((top + y) * grid.width + left + x) * grid.channels]);
    }
  }
}

}  // namespace

std::optional<Quality> GanEvaluator::evaluate(TrainState& train_state, Index examples,
                                              const Gate& gate) {
  FeatureMaker drawn(image_);
  if (examples < 2 || !generate(train_state, examples, gate,
                                [&](std::span<const std::uint8_t> pixels) { drawn.add(pixels); }))
    return std::nullopt;
  const RealImages& real = real_images(examples);
  return Quality{
      .examples = examples, .scores = real.test.score(drawn.features), .floor = real.floor};
}

std::optional<Image> GanEvaluator::sample(TrainState& train_state, const Gate& gate) {
  const Index columns = std::clamp<Index>(256 / image_.width, 1, 4);
  Image grid{columns * image_.width, 2 * columns * image_.height, image_.channels >= 3 ? 3 : 1, {}};
  grid.pixels.resize(grid.width * grid.height * grid.channels);
  Index place = 0;
  const bool whole =
      generate(train_state, 2 * columns * columns, gate, [&](std::span<const std::uint8_t> pixels) {
        paint(grid, place % columns * image_.width, place / columns * image_.height, image_,
              pixels);
        ++place;
      });
  return whole ? std::optional(std::move(grid)) : std::nullopt;
}

const GanEvaluator::RealImages& GanEvaluator::real_images(Index examples) {
  if (!real_.contains(examples)) {
    GanJudge test(features_of(data_, Split::Test, image_, fixed_order(examples, false)));
    const std::vector<Index> order = fixed_order(info_.train_examples, info_.is_sorted);
    const GanScores floor =
        test.score(features_of(data_, Split::Train, image_, std::span(order).first(examples)));
    real_.emplace(examples, RealImages{std::move(test), floor});
  }
  return real_.at(examples);
}

}  // namespace mantissa
