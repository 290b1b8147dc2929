#include "core/train/evaluator.hpp"

#include "core/data/example_order.hpp"
#include "core/data/resize.hpp"
#include "core/train/evaluation.hpp"

namespace mantissa {
namespace {

class FeatureMaker {
 public:
  explicit FeatureMaker(const Shape& image)
      : features(image.c),
        resizer_({image.h, image.w, image.c}, ImageFeatures::side),
        small_(ImageFeatures::side * ImageFeatures::side * image.c) {}

  void add(std::span<const std::uint8_t> pixels) {
    resizer_.resize(pixels.data(), small_.data());
    features.add(small_);
  }

  ImageFeatures features;

 private:
  Resizer resizer_;
  std::vector<std::uint8_t> small_;
};

ImageFeatures features_of(const Dataset& data, Split split, const Shape& image,
                          std::span<const Index> examples) {
  FeatureMaker maker(image);
  std::vector<std::uint8_t> pixels(image.per_item());
  std::array<std::byte, sizeof(double)> label{};
  for (const Index example : examples) {
    data.read(split, example, std::as_writable_bytes(std::span(pixels)), label);
    maker.add(pixels);
  }
  return std::move(maker.features);
}

}  // namespace

void Evaluator::prepare(const Model& model, Index examples) {
  if (model.task == Task::Generation && examples >= 2)
    real_images(model.networks[Model::discriminator].input, examples);
}

std::optional<Quality> Evaluator::evaluate(TrainState& train_state, Index examples,
                                           const Gate& gate) {
  const CompiledModel& compiled = train_state.compiled();
  Quality quality{.examples = examples};
  if (compiled.model.task != Task::Generation) {
    const std::optional<double> score = mantissa::evaluate(train_state, data_, examples, gate);
    if (!score) return std::nullopt;
    (compiled.model.task == Task::Regression ? quality.test_error : quality.accuracy) = *score;
    return quality;
  }
  if (examples < 2) return std::nullopt;
  const Shape& image = compiled.model.networks[Model::discriminator].input;
  FeatureMaker drawn(image);
  if (!generate(train_state, examples, gate,
                [&](std::span<const std::uint8_t> pixels) { drawn.add(pixels); })) {
    return std::nullopt;
  }
  const RealImages& real = real_images(image, examples);
  quality.scores = real.test.score(drawn.features);
  quality.floor = real.floor;
  return quality;
}

const Evaluator::RealImages& Evaluator::real_images(const Shape& image, Index examples) {
  if (!real_.contains(examples)) {
    GanJudge test(features_of(data_, Split::Test, image, fixed_order(examples, false)));
    const std::vector<Index> order = fixed_order(info_.train_examples, info_.is_sorted);
    const GanScores floor =
        test.score(features_of(data_, Split::Train, image, std::span(order).first(examples)));
    real_.emplace(examples, RealImages{std::move(test), floor});
  }
  return real_.at(examples);
}

}  // namespace mantissa
